//! What every benchmark does, here and in a browser: sizes that suit the adapter, and calls that are
//! checked before they are timed.

use std::time::Duration;

use anyhow::{Result, anyhow};
use wgemm::wgpu::DeviceType;
use wgemm::{Argument, BoundGemm, Engine, Location, Plan, Preferences, Stopwatch};

use crate::check;
use crate::list::{self, Listed};
use crate::oracle::Oracle;
use crate::placed::Placed;

pub const HEADLINE: &str = include_str!("../../benches/headline.txt");

pub const ROUNDS: usize = 7;
pub const LAP: Duration = Duration::from_millis(3);

/// Copies of B take turns up to this many bytes, which is more than a cache holds.
const ROTATION_BYTES: u64 = 256 << 20;
const MAX_COPIES: u64 = 64;
/// Sizes shrink until a call should take this long, well clear of desktop watchdogs.
const LONGEST_CALL_S: f64 = 0.08;

/// Halves the sizes that this adapter would take too long over, or whose operands have over
/// `most_bytes`. Gives how many problems changed.
pub async fn shrink(
    engine: &Engine,
    stopwatch: &Stopwatch,
    problems: &mut [Listed],
    most_bytes: u64,
) -> Result<usize> {
    stopwatch.warm_async(Duration::MAX).await?;
    let time = async |line: &str| -> Result<_> {
        let case = list::parse(line)?.remove(0).case.map_err(|reason| anyhow!(reason))?;
        let plan = engine.plan_async(&case.desc(), &Preferences::default()).await?;
        let call = plan.bind(&Placed::new(engine, &Oracle::new(&case), 0)?.args())?;
        Ok((case, f64::from(stopwatch.time_async(&[&[call]], LAP, 3).await?[0]) / 1e6))
    };
    let on_cpu = engine.planner().capabilities().device_type == DeviceType::Cpu;
    let (square, square_s) =
        time(if on_cpu { "256x256:256x256" } else { "1024x1024:1024x1024" }).await?;
    let (stream, stream_s) = time("--dt=f16 --wtag=ba 1x2048:2048x2048").await?;

    let most_bytes = most_bytes.min(engine.runtime().limits().max_buffer_size);
    let too_large = |listed: &Listed| {
        listed.case.as_ref().is_ok_and(|case| {
            let arithmetic_s = square_s * case.flops() / square.flops();
            let memory_s = stream_s * case.bytes() / stream.bytes();
            let largest = case.matrices.iter().map(|matrix| matrix.buffer_size() + 1024).max();
            arithmetic_s.max(memory_s) > LONGEST_CALL_S || largest > Some(most_bytes)
        })
    };
    let mut shrunk = 0;
    for listed in problems {
        shrunk += usize::from(too_large(listed));
        while let Some(smaller) = listed.halved().filter(|_| too_large(listed)) {
            *listed = smaller;
        }
    }
    Ok(shrunk)
}

/// Checks a plan's result. Gives its relative error, and calls that read other weights in turn: each copy
/// of B, and where rows pick their matrices, other matrices of it.
pub async fn verified(
    engine: &Engine,
    oracle: &Oracle,
    plan: &Plan,
) -> Result<(f64, Vec<BoundGemm>)> {
    let (placed, runtime) = (Placed::new(engine, oracle, 0)?, engine.runtime());
    check::submit(engine, plan, &placed.args())?;
    let error = placed.judge(plan).await?;

    let (weights, offset) = (placed.slice(Argument::B), oracle.tensors[&Argument::B].offset);
    let copy_of = |matrix: Argument| {
        let (copy, source) = (runtime.storage(weights.size())?, placed.slice(matrix));
        let mut encoder = runtime.device().create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(source.buffer(), source.offset(), &copy, 0, source.size());
        runtime.queue().submit([encoder.finish()]);
        Ok((matrix, copy))
    };
    let matrices =
        [Argument::B, Argument::Up].into_iter().filter(|it| oracle.tensors.contains_key(it));
    let copy_weights = |_| matrices.clone().map(copy_of).collect::<Result<Vec<_>>>();
    let copied = (1..copies(weights.size())).map(copy_weights).collect::<Result<Vec<_>>>()?;

    let case = &oracle.case;
    let bytes_met = (weights.size() as f64 * case.share_met()) as u64;
    let mut calls = Vec::new();
    for turn in 0..copies(bytes_met).div_ceil(copies(weights.size())) as usize {
        let picking = case.grouping.as_ref().filter(|_| turn > 0);
        let indices = picking.map(|_| runtime.upload(&case.indices_in_turn(turn))).transpose()?;
        let args = picking
            .zip(indices.as_ref())
            .into_iter()
            .fold(placed.args(), |args, (grouping, indices)| {
                args.operand(grouping.argument(), indices)
            });
        calls.push(plan.bind(&args)?);
        for copy in &copied {
            let args = copy.iter().fold(args.clone(), |args, (matrix, buffer)| {
                args.operand(*matrix, Location::at(buffer, offset))
            });
            calls.push(plan.bind(&args)?);
        }
    }
    Ok((error, calls))
}

/// How many copies of a B of this size take turns.
pub fn copies(bytes: u64) -> u64 {
    ROTATION_BYTES.div_ceil(bytes.max(1)).min(MAX_COPIES)
}
