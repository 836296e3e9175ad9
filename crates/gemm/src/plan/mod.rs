//! Plans: from a choice of algorithm to dispatches.

mod bound;
mod call;
mod choice;
mod context;
mod launch;
mod node;
mod outline;
mod pool;
mod sharing;
mod stage;

use std::sync::Arc;

use wgemm_catalog::AlgorithmDesc;
use wgemm_kernel::{Kernel, Runtime};
use wgemm_scratch::{Layout, Registry};

pub use self::bound::{BoundGemm, Parts};
pub(crate) use self::call::first_unit;
pub(crate) use self::choice::Failures;
use self::context::Context;
pub use self::launch::Launch;
use self::launch::{Dispatches, Sink};
pub use self::outline::Outline;
use self::pool::Lease;
pub(crate) use self::pool::Pool;
pub(crate) use self::sharing::SPARE_BYTES;
use crate::describe::{Argument, GemmArgs, Scratch, ScratchKey};
use crate::error::{Error, Result};
use crate::problem::Source;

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
    pub runtime: Runtime,
    /// Parallel to the outline's configurations.
    pub kernels: Vec<Kernel>,
    /// `fill` and `copy`, if the plan protects its scratch or gathers.
    pub words: Option<[Kernel; 2]>,
    /// The buffers of the operands that are not the caller's: codebooks, and the 1 that `sum_ab` multiplies by.
    pub constants: Vec<(Source, wgpu::Buffer)>,
    /// What to bind for operands that are reached through another's binding.
    pub spare: Option<wgpu::Buffer>,
    /// Its claim on the engine's scratch.
    pub lease: Option<Lease>,
}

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
        let mut dispatches = Dispatches::new();
        self.run(args, Sink::Dispatches(&mut dispatches))?;
        bound::record(&dispatches, pass);
        Ok(())
    }

    /// Records one call in a compute pass of its own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, args: &GemmArgs<'_>) -> Result<()> {
        let mut dispatches = Dispatches::new();
        self.run(args, Sink::Dispatches(&mut dispatches))?;
        bound::encode(&dispatches, encoder);
        Ok(())
    }

    /// Checks and binds one call, for a product that runs again and again on the same buffers.
    pub fn bind(&self, args: &GemmArgs<'_>) -> Result<BoundGemm> {
        BoundGemm::new(self.launches(args)?)
    }

    /// Checks one call and cuts it into parts, each estimated at under the time of
    /// [`Preferences::parts_under`](crate::Preferences::parts_under). Give each a submit of its own
    /// to stay clear of a desktop's watchdog. Together they give the same bits as [`Self::record`].
    ///
    /// Other plans may run between the parts. For that, a call of several parts allocates scratch
    /// of its own in place of the engine's. Scratch that you give is in use until the last part, as
    /// the operands are.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use wgemm::{DType::F32, Engine, GemmArgs, GemmDesc, Matrix, Preferences};
    /// # let engine = Engine::request()?;
    /// # let (device, queue) = (engine.runtime().device(), engine.runtime().queue());
    /// # let square = Matrix::new(F32, [128, 128]);
    /// # let desc = GemmDesc::new(square, square, square);
    /// # let [a, b, c] = [0; 3].map(|_| engine.runtime().storage(square.buffer_size()).unwrap());
    /// let preferences = Preferences::default().parts_under(Duration::from_millis(8));
    /// for part in engine.plan_with(&desc, &preferences)?.parts(&GemmArgs::new(&a, &b, &c))? {
    ///     let mut encoder = device.create_command_encoder(&Default::default());
    ///     part?.encode(&mut encoder);
    ///     queue.submit([encoder.finish()]);
    /// }
    /// # Ok::<(), wgemm::Error>(())
    /// ```
    pub fn parts(&self, args: &GemmArgs<'_>) -> Result<Parts> {
        let Planned { outline, layout, resources } = &*self.0;
        let parts = Parts::new(self.launches(args)?, outline.part_us);
        if parts.is_one() || layout.size() == 0 || args.scratch.is_some() {
            return Ok(parts);
        }
        let scratch = resources.runtime.storage(layout.size())?;
        Ok(Parts::new(self.launches(&args.clone().scratch(&scratch))?, outline.part_us))
    }

    /// Submits a call part by part. It waits for each before it binds the next, so that other
    /// programs get the GPU, and bind groups are freed.
    pub(crate) async fn submit_in_parts(&self, args: &GemmArgs<'_>) -> Result<()> {
        let runtime = &self.0.resources.runtime;
        let mut parts = runtime.capture_async(|_| self.parts(args)).await??;
        while !parts.is_done() {
            let submit = |_: &wgpu::Device| {
                runtime.submit(|pass| parts.bind_next().map(|part| part.record(pass)))
            };
            runtime.capture_async(submit).await??;
            if !parts.is_done() {
                runtime.finish().await?;
            }
        }
        Ok(())
    }

    fn launches(&self, args: &GemmArgs<'_>) -> Result<Vec<Launch>> {
        let mut launches = Vec::new();
        self.run(args, Sink::Launches(&mut launches))?;
        Ok(launches)
    }

    fn run(&self, args: &GemmArgs<'_>, sink: Sink<'_>) -> Result<()> {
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

        let mut context = Context { sink, args, outline, resources, grantor, parent: None };
        if !matches!(args.scratch, Some(Scratch::Nested(_))) {
            context.protect(layout)?;
        }
        context.run(sizes)
    }

    pub(crate) fn engine_scratch(&self) -> Option<wgpu::Buffer> {
        self.0.resources.lease.as_ref().map(Lease::buffer)
    }
}
