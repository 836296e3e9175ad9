//! Plans: from a choice of algorithm to dispatches.

mod bound;
mod call;
mod choice;
mod context;
mod coverage;
mod launch;
mod node;
mod outline;
mod parts;
mod pool;
mod resize;
mod sequence;
mod sharing;
mod stage;

use std::any::Any;
use std::sync::Arc;

use wgemm_catalog::AlgorithmDesc;
use wgemm_kernel::{Kernel, Runtime};
use wgemm_scratch::{Grantor, Key, Layout, Registrar, Registry};
use wgpu::BufferSlice;

pub use self::bound::BoundGemm;
use self::bound::Span;
use self::call::Reach;
pub(crate) use self::call::first_unit;
pub(crate) use self::choice::Failures;
use self::context::Context;
pub use self::launch::Launch;
use self::launch::{Dispatches, Sink};
pub use self::outline::Outline;
pub use self::parts::Parts;
use self::pool::Lease;
pub(crate) use self::pool::Pool;
use self::resize::Capacity;
pub use self::sequence::{Record, Sequence, Step};
pub(crate) use self::sharing::SPARE_BYTES;
use crate::describe::{Argument, GemmArgs, Scratch, ScratchKey};
use crate::error::{Error, Result};
use crate::problem::Source;

/// What grants the pieces of a plan's scratch.
type Pieces<'a> = Grantor<'a, ScratchKey, BufferSlice<'a>>;

/// A product that is ready to record: its algorithm chosen, its kernels compiled and its scratch
/// reserved. Recording never submits, waits or compiles, and gives the same bits on every run.
///
/// Clones are cheap, and threads may record one plan at once.
#[derive(Clone, Debug)]
pub struct Plan {
    planned: Arc<Planned>,
    /// Its key in a registry of the caller's.
    key: Option<Arc<dyn Any + Send + Sync>>,
}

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
    /// The buffers of the operands that are not the caller's: codebooks, the 1 that `sum_ab` multiplies by, and the grid
    /// of indirect dispatches.
    pub constants: Vec<(Source, wgpu::Buffer)>,
    /// What to bind for operands that are reached through another's binding.
    pub spare: Option<wgpu::Buffer>,
    /// Its claim on the engine's scratch.
    pub lease: Option<Lease>,
}

impl Resources {
    pub fn constant(&self, source: Source) -> Option<&wgpu::Buffer> {
        self.constants.iter().find(|(known, _)| *known == source).map(|(_, buffer)| buffer)
    }
}

impl Plan {
    pub(crate) fn new(outline: Outline, layout: Layout<ScratchKey>, resources: Resources) -> Self {
        Self { planned: Arc::new(Planned { outline, layout, resources }), key: None }
    }

    /// The algorithm, with the scratch that a call needs. With ranges, it is the algorithm for the
    /// largest sizes and the most scratch for any.
    pub fn algorithm(&self) -> AlgorithmDesc {
        let algorithm = self.planned.outline.algorithm();
        AlgorithmDesc::new(algorithm.id(), algorithm.uses_tensor_ops(), self.planned.layout.size())
    }

    /// Its stages and shaders.
    pub fn outline(&self) -> &Outline {
        &self.planned.outline
    }

    /// Its bookings, to nest in a registry of your own.
    pub fn registry(&self) -> &Registry<ScratchKey> {
        &self.planned.outline.registry
    }

    /// Books its scratch in a registry of yours, under `key`. Its calls then take that registry's whole grantor as
    /// their scratch. [`Engine::plan_nested`](crate::Engine::plan_nested) does this as it plans.
    pub fn nest<K: Key>(self, mut registrar: Registrar<'_, K>, key: K) -> Result<Self> {
        registrar.nest(key.clone(), self.registry())?;
        Ok(Self { key: Some(Arc::new(key)), ..self })
    }

    /// How it cuts the scratch that it is given as bytes.
    pub fn scratch_layout(&self) -> &Layout<ScratchKey> {
        &self.planned.layout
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

    /// As [`Self::bind`], for a call whose sizes will [change](BoundGemm::resize) within the plan's ranges. It starts
    /// at those of `args`.
    ///
    /// Its buffers must cover the end of each range. An operand whose strides
    /// [follow the sizes](crate::Matrix::following_sizes) takes all of its slice instead, which must fit one binding.
    pub fn bind_resizable(&self, args: &GemmArgs<'_>) -> Result<BoundGemm> {
        let (outline, engines) = (self.outline(), self.engine_scratch_for(args));
        let (grantor, sizes) = (self.grantor(args, engines.as_ref())?, call::sizes(outline, args)?);
        call::check(outline, args, grantor.map(|grantor| grantor.storage()), Reach::Ranges)?;
        let capacities = Capacity::all(outline, args)?;

        let mut spans = vec![Span::default(); outline.cases.len()];
        for largest in outline.sizes_of_cases() {
            let (mut launches, mut resizers) = (Vec::new(), Vec::new());
            self.add_dispatches(
                args,
                grantor,
                largest,
                Sink::Resizable(&mut launches, &mut resizers),
            )?;
            spans[outline.case_index(largest)] = Span::new(launches, resizers)?;
        }
        BoundGemm::resizable(self.clone(), spans, capacities, sizes)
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
        let Planned { outline, layout, resources } = &*self.planned;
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
        let runtime = &self.planned.resources.runtime;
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
        let (outline, engines) = (self.outline(), self.engine_scratch_for(args));
        let (grantor, sizes) = (self.grantor(args, engines.as_ref())?, call::sizes(outline, args)?);
        call::check(outline, args, grantor.map(|grantor| grantor.storage()), Reach::Sizes(sizes))?;
        self.add_dispatches(args, grantor, sizes, sink)
    }

    /// For a call that has been checked.
    #[inline]
    fn add_dispatches(
        &self,
        args: &GemmArgs<'_>,
        grantor: Option<Pieces<'_>>,
        sizes: [u64; 4],
        sink: Sink<'_>,
    ) -> Result<()> {
        let Planned { outline, layout, resources } = &*self.planned;
        let mut context =
            Context { sink, args, outline, resources, grantor, parent: None, is_of_sums: false };
        // In a registry of the caller's, protection is the caller's too.
        if matches!(args.scratch, None | Some(Scratch::Bytes(_))) {
            context.protect(layout)?;
        }
        context.run(sizes)
    }

    /// What grants a call's scratch, if it needs any. `engines` serves where the call gives none.
    #[inline]
    fn grantor<'a>(
        &'a self,
        args: &GemmArgs<'a>,
        engines: Option<&'a wgpu::Buffer>,
    ) -> Result<Option<Pieces<'a>>> {
        let layout = self.scratch_layout();
        Ok(Some(match args.scratch.or(engines.map(Scratch::from)) {
            _ if layout.size() == 0 => return Ok(None),
            Some(Scratch::Bytes(slice)) => layout.grant(slice)?,
            Some(Scratch::Nested(grantor)) => grantor,
            Some(Scratch::Parent(parent)) => self
                .key
                .as_deref()
                .and_then(|key| parent.0.child(key))
                .ok_or(Error::NotNested)??,
            None => return Err(Error::Missing { argument: Argument::Scratch }),
        }))
    }

    #[inline]
    fn engine_scratch_for(&self, args: &GemmArgs<'_>) -> Option<wgpu::Buffer> {
        if args.scratch.is_none() { self.engine_scratch() } else { None }
    }

    pub(crate) fn engine_scratch(&self) -> Option<wgpu::Buffer> {
        self.planned.resources.lease.as_ref().map(Lease::buffer)
    }
}
