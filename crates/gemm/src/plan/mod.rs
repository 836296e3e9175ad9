//! Plans: from a choice of algorithm to dispatches.

mod call;
mod context;
mod node;
mod outline;
mod stage;

use std::sync::Arc;

use smallvec::SmallVec;
use wgemm_catalog::AlgorithmDesc;
use wgemm_kernel::{Dispatch, Kernel};
use wgemm_scratch::{Layout, Registry};

pub(crate) use self::call::first_unit;
use self::context::Context;
pub use self::outline::Outline;
use crate::engine::Lease;
use crate::{Argument, Error, GemmArgs, MAX_POST_OPS, Of, Result, Scratch};

/// Three matrices with a scale and a zero point each, the bias, `sum_ab`, the scratch, and post-ops.
/// Recording keeps its lists on the stack.
const MAX_OPERANDS: usize = 3 * 3 + 3 + MAX_POST_OPS;

/// The names of the pieces in a plan's scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScratchKey {
    /// The product, for one of the spans of sizes that a plan with ranges serves.
    Product(usize),
    /// `sum_ab`, likewise.
    Sums(usize),
    /// A repacked or split copy of A or B.
    Packed(Of),
    /// Split math's scale for each row of A or column of B.
    Scales(Of),
    /// The product that reads those copies.
    Child,
    /// The partial sums of split-K.
    Partials,
    /// Side operands past the device's count of bindings.
    Gathered,
}

/// A product that is ready to record: its algorithm chosen, its kernels compiled and its scratch
/// reserved. Recording never submits, waits or compiles, and gives the same bits on every run.
///
/// Clones are cheap, and threads may record one plan at once.
#[derive(Clone, Debug)]
pub struct Plan(Arc<Planned>);

#[derive(Debug)]
struct Planned {
    outline: Outline,
    layout: Layout<ScratchKey>,
    resources: Resources,
}

/// What a plan holds on its device.
#[derive(Debug)]
pub(crate) struct Resources {
    /// Parallel to the outline's configurations.
    pub kernels: Vec<Kernel>,
    /// `fill` and `copy`, if the plan protects its scratch or gathers.
    pub words: Option<[Kernel; 2]>,
    /// A 1, in the type that `sum_ab` multiplies by.
    pub one: Option<wgpu::Buffer>,
    /// Its claim on the engine's scratch.
    pub lease: Option<Lease>,
}

/// A call with its buffers bound, to be recorded any number of times. It keeps them alive.
#[derive(Clone, Debug)]
pub struct BoundGemm(Dispatches);

/// Most calls are one dispatch.
type Dispatches = SmallVec<[Dispatch; 1]>;

impl Plan {
    pub(crate) fn new(outline: Outline, layout: Layout<ScratchKey>, resources: Resources) -> Self {
        Self(Arc::new(Planned { outline, layout, resources }))
    }

    /// The algorithm, with the scratch that a call needs. With ranges, it is the algorithm for the
    /// largest sizes and the most scratch for any.
    pub fn algorithm(&self) -> AlgorithmDesc {
        let algorithm = self.0.outline.algorithm();
        AlgorithmDesc::new(algorithm.id(), algorithm.uses_tensor_ops(), self.0.layout.size())
    }

    /// Its stages and shaders.
    pub fn outline(&self) -> &Outline {
        &self.0.outline
    }

    /// Its bookings, to nest in a registry of your own.
    pub fn registry(&self) -> &Registry<ScratchKey> {
        &self.0.outline.registry
    }

    /// How it cuts the scratch that it is given as bytes.
    pub fn scratch_layout(&self) -> &Layout<ScratchKey> {
        &self.0.layout
    }

    /// Records one call. It replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>, args: &GemmArgs<'_>) -> Result<()> {
        // Not through `bind`: moving its result would show in the time that this takes.
        let mut bound = BoundGemm(Dispatches::new());
        self.add_dispatches(args, &mut bound.0)?;
        bound.record(pass);
        Ok(())
    }

    /// Records one call in a compute pass of its own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, args: &GemmArgs<'_>) -> Result<()> {
        self.bind(args).map(|bound| bound.encode(encoder))
    }

    /// Checks and binds one call, for a product that runs again and again on the same buffers.
    pub fn bind(&self, args: &GemmArgs<'_>) -> Result<BoundGemm> {
        let mut bound = BoundGemm(Dispatches::new());
        self.add_dispatches(args, &mut bound.0)?;
        Ok(bound)
    }

    fn add_dispatches(&self, args: &GemmArgs<'_>, dispatches: &mut Dispatches) -> Result<()> {
        let Planned { outline, layout, resources } = &*self.0;
        let engines =
            resources.lease.as_ref().filter(|_| args.scratch.is_none()).map(Lease::buffer);
        let grantor = match args.scratch.or(engines.as_ref().map(Scratch::from)) {
            _ if layout.size() == 0 => None,
            Some(Scratch::Bytes(slice)) => Some(layout.grant(slice)?),
            Some(Scratch::Nested(grantor)) => Some(grantor),
            None => return Err(Error::Missing { argument: Argument::Scratch }),
        };
        let sizes = call::check(outline, args, grantor.map(|grantor| grantor.storage()))?;

        let mut context = Context { dispatches, args, outline, resources, grantor, parent: None };
        if !matches!(args.scratch, Some(Scratch::Nested(_))) {
            context.protect(layout)?;
        }
        outline.run(&mut context, sizes)
    }

    pub(crate) fn engine_scratch(&self) -> Option<wgpu::Buffer> {
        self.0.resources.lease.as_ref().map(Lease::buffer)
    }
}

impl BoundGemm {
    /// Records the call. It replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        for dispatch in &self.0 {
            dispatch.record(pass);
        }
    }

    /// Records the call in a compute pass of its own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        if !self.0.is_empty() {
            let descriptor =
                wgpu::ComputePassDescriptor { label: Some("wgemm"), timestamp_writes: None };
            self.record(&mut encoder.begin_compute_pass(&descriptor));
        }
    }

    /// How many dispatches it records.
    pub fn dispatches(&self) -> usize {
        self.0.len()
    }
}
