//! Bound products and the caller's own dispatches, recorded as one.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use wgemm_kernel::Dispatch;
use wgpu::{ComputePass, WasmNotSendSync};

use super::BoundGemm;
use crate::error::{Error, Result};

/// What a [`Sequence`] can hold: a bound product, a bound launch of your own kernel, another sequence, or a closure
/// that records anything else.
pub trait Record: Any + WasmNotSendSync {
    /// Adds its dispatches to `pass`.
    fn record(&self, pass: &mut ComputePass<'_>);
}

/// Steps that are recorded in the order in which they were pushed: a layer, or a whole model.
///
/// ```
/// use wgemm::{Axis, DType::F32, Engine, GemmArgs, GemmDesc, Matrix, Sequence};
///
/// let engine = Engine::request()?;
/// let runtime = engine.runtime();
/// let column = Matrix::new(F32, [4, 1]);
/// let plan = engine.plan(&GemmDesc::new(column, Matrix::scalar(F32), column).range(Axis::M, 1..=4))?;
/// let (x, two, y) = (runtime.upload(&[1f32; 4])?, runtime.upload(&[2f32])?, runtime.storage(16)?);
///
/// let mut sequence = Sequence::new();
/// sequence.push(plan.bind(&GemmArgs::new(&x, &two, &y).size(Axis::M, 4))?);
/// let second = sequence.push(plan.bind_resizable(&GemmArgs::new(&y, &two, &x).size(Axis::M, 1))?);
///
/// sequence.step(second)?.resize([(Axis::M, 3)])?;
/// let mut encoder = runtime.device().create_command_encoder(&Default::default());
/// sequence.encode(&mut encoder);
/// runtime.queue().submit([encoder.finish()]);
/// assert_eq!(pollster::block_on(runtime.download::<f32>(x.slice(..)))?, [4.0, 4.0, 4.0, 1.0]);
/// # Ok::<(), wgemm::Error>(())
/// ```
pub struct Sequence {
    /// It tells its steps from another sequence's.
    id: u64,
    steps: Vec<Box<dyn Record>>,
}

/// Names a step of a [`Sequence`], so that it can be changed later.
#[derive(Debug)]
pub struct Step<T> {
    sequence: u64,
    index: usize,
    kind: PhantomData<fn() -> T>,
}

impl Sequence {
    /// One with no steps.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), steps: Vec::new() }
    }

    /// Appends a step.
    pub fn push<T: Record>(&mut self, step: T) -> Step<T> {
        self.steps.push(Box::new(step));
        Step { sequence: self.id, index: self.steps.len() - 1, kind: PhantomData }
    }

    /// A step that was pushed, to change its sizes or scalars, or to replace it.
    pub fn step<T: Record>(&mut self, step: Step<T>) -> Result<&mut T> {
        let found = self.steps.get_mut(step.index).filter(|_| step.sequence == self.id);
        found
            .and_then(|found| (&mut **found as &mut dyn Any).downcast_mut())
            .ok_or(Error::UnknownStep)
    }

    /// Records every step. It replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut ComputePass<'_>) {
        self.steps.iter().for_each(|step| step.record(pass));
    }

    /// Records every step, in a compute pass of their own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        self.record(&mut super::bound::begin_pass(encoder));
    }
}

impl Default for Sequence {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a sequence of {} steps", self.steps.len())
    }
}

impl<T> Clone for Step<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Step<T> {}

impl Record for BoundGemm {
    fn record(&self, pass: &mut ComputePass<'_>) {
        self.record(pass);
    }
}

impl Record for Dispatch {
    fn record(&self, pass: &mut ComputePass<'_>) {
        self.record(pass);
    }
}

impl Record for Sequence {
    fn record(&self, pass: &mut ComputePass<'_>) {
        self.record(pass);
    }
}

impl<F: Fn(&mut ComputePass<'_>) + WasmNotSendSync + 'static> Record for F {
    fn record(&self, pass: &mut ComputePass<'_>) {
        self(pass);
    }
}
