//! A case's operands on a device, and judging what a call did to them.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use wgemm::{Argument, Engine, GemmArgs, Location, Of, Plan, Table, wgpu};

use crate::oracle::{Method, Oracle};

/// An oracle's operands, and scratch, on a device.
pub struct Placed<'a> {
    engine: &'a Engine,
    oracle: &'a Oracle,
    places: BTreeMap<Argument, (wgpu::Buffer, Range<u64>)>,
}

impl<'a> Placed<'a> {
    pub fn new(engine: &'a Engine, oracle: &'a Oracle, scratch_size: u64) -> Result<Self> {
        let runtime = engine.runtime();
        let sizes =
            oracle.tensors.iter().map(|(&argument, tensor)| (argument, tensor.bytes.len() as u64));
        let sizes: Vec<_> = sizes.chain([(Argument::Scratch, scratch_size)]).collect();
        // In one buffer, each operand starts as soon after the last as the manual allows.
        let (mut ranges, mut end) = (BTreeMap::new(), 0u64);
        for (argument, size) in sizes.into_iter().filter(|&(it, _)| !oracle.case.is_in_place(it)) {
            let start = match argument {
                _ if !oracle.case.one_buffer => 0,
                Argument::Scratch => end.next_multiple_of(256),
                Argument::Matrix(_) | Argument::Up => end.next_multiple_of(16),
                Argument::PostOp(_) if oracle.case.writes(argument) => end.next_multiple_of(16),
                _ => end,
            };
            end = start + size;
            ranges.insert(argument, start..end);
        }

        // wgpu packs buffers tightly, so one of an odd size would move the next off a line of the cache.
        let storage = |size: u64| runtime.storage(size.max(1).next_multiple_of(256));
        let shared = oracle.case.one_buffer.then(|| storage(end)).transpose()?;
        let mut places = BTreeMap::new();
        for (argument, range) in ranges {
            let buffer = shared.clone().map_or_else(|| storage(range.end), Ok)?;
            if let Some(tensor) = oracle.tensors.get(&argument) {
                let write =
                    |_: &_| runtime.queue().write_buffer(&buffer, range.start, &tensor.bytes);
                runtime.capture(write)?;
            }
            places.insert(argument, (buffer, range));
        }
        Ok(Self { engine, oracle, places })
    }

    pub fn slice(&self, argument: Argument) -> wgpu::BufferSlice<'_> {
        let argument = if self.oracle.case.is_in_place(argument) { Argument::C } else { argument };
        let (buffer, range) = &self.places[&argument];
        buffer.slice(range.clone())
    }

    /// The arguments of a call. If no scratch was placed, the engine's serves.
    pub fn args(&self) -> GemmArgs<'_> {
        let Oracle { case, sizes, tensors, alpha, .. } = self.oracle;
        let at = |argument| {
            Location::at(
                self.slice(argument).slice(tensors[&argument].guard as u64..),
                tensors[&argument].offset,
            )
        };
        let args = GemmArgs::new(at(Argument::A), at(Argument::B), at(Argument::C))
            .alpha(*alpha)
            .beta(case.beta);
        let from_host = sizes.iter().filter(|(axis, _)| !case.sizes_in_buffers.contains(axis));
        let args = from_host.fold(args, |args, &(axis, size)| args.size(axis, size));
        let args =
            case.desc().operands().fold(args, |args, (argument, table)| match (argument, table) {
                (Argument::Scale(of), Table::Host(_)) => {
                    args.host_scale(of, tensors[&argument].get([0; 6]) as f32)
                }
                (Argument::ZeroPoint(of), Table::Host(_)) => {
                    args.host_zero_point(of, tensors[&argument].get([0; 6]) as i32)
                }
                (Argument::Sums, _) => args.sums(at(argument), self.oracle.sums_beta()),
                _ => args.operand(argument, at(argument)),
            });
        Some(self.slice(Argument::Scratch))
            .filter(|scratch| scratch.size() > 0)
            .into_iter()
            .fold(args, GemmArgs::scratch)
    }

    pub async fn download(&self, argument: Argument) -> Result<Vec<u8>> {
        Ok(self.engine.runtime().download(self.slice(argument)).await?)
    }

    /// Judges all that one call of `plan` wrote. Gives the relative error of C.
    pub async fn judge(&self, plan: &Plan) -> Result<f64> {
        let read = async |argument| self.download(argument).await;
        if self.slice(Argument::Scratch).size() > 0 {
            plan.scratch_layout().check(&read(Argument::Scratch).await?)?;
        }
        if self.oracle.case.sums.is_some() {
            self.oracle.judge_sums(read(Argument::Sums).await?).map_err(|fault| anyhow!(fault))?;
        }
        // In one buffer, a stray write could land on an input.
        let inputs = self
            .oracle
            .tensors
            .iter()
            .filter(|(_, tensor)| self.oracle.case.one_buffer && tensor.guard == 0);
        for (&argument, tensor) in inputs {
            ensure!(read(argument).await? == tensor.bytes, "{argument} was changed");
        }
        let method = Method { tensor_ops: plan.algorithm().uses_tensor_ops() };
        for index in 0..self.oracle.case.post_ops.len() {
            if self.oracle.case.writes(Argument::PostOp(index)) {
                let stored = read(Argument::PostOp(index)).await?;
                self.oracle.judge_stored(index, stored, method).map_err(|fault| anyhow!(fault))?;
            }
        }
        let c = read(Argument::C).await?;
        let verdict = match self.oracle.case.computes_scales {
            true => self.oracle.judge_with_scales(c, read(Argument::Scale(Of::C)).await?, method),
            false => self.oracle.judge(c, method),
        };
        verdict.map_err(|fault| anyhow!(fault))
    }
}

#[cfg(not(target_family = "wasm"))]
impl Placed<'_> {
    pub fn read(&self, argument: Argument) -> Result<Vec<u8>> {
        pollster::block_on(self.download(argument))
    }

    /// Runs `plan` once, and judges it.
    pub fn verify(&self, plan: &Plan) -> Result<f64> {
        crate::check::submit(self.engine, plan, &self.args())?;
        pollster::block_on(self.judge(plan))
    }
}
