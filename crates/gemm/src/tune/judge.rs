//! Deciding whether a plan's kernels are right on this device, by comparing with the naive kernel.

use super::workload::Workload;
use crate::describe::{Argument, GemmDesc, Math, Of};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::plan::{Failures, Outline, Plan};
use crate::problem::{BATCH_AXES, K, N, View};
use crate::select::Preferences;

/// The naive kernel is too slow for all of a large C, so both run on a corner of about this many
/// rows and columns. No tile is larger.
const CORNER: u64 = 256;
/// Kernels are compiled for the alignment of M and N, up to this many elements.
const ALIGNMENT: u64 = 32;
/// A post-op such as a comparison turns a difference in rounding into a large one, for an element
/// in this many at most.
const OUTLIER_RARITY: usize = 500;
/// A computed scale that rounds the other way changes all of its group, which is commoner.
const RESCALED_RARITY: usize = 8;

impl Engine {
    /// As [`Self::plan_async`], after running the chosen kernels beside the naive one on random data
    /// in buffers of its own. The engine logs and remembers a kernel that is wrong, and takes the next
    /// algorithm; one that you named is an error.
    ///
    /// Use it where your program will meet drivers that you have not tried. It allocates the
    /// operands once more, and takes about as long again as compiling.
    pub async fn plan_checked_async(
        &self,
        desc: &GemmDesc,
        preferences: &Preferences,
    ) -> Result<Plan> {
        let mut plan = self.plan_async(desc, preferences).await?;
        let workload = Workload::new_async(self.runtime(), desc).await?;
        while self.finds_wrong_kernel(plan.outline(), &workload).await? {
            plan = self.plan_async(desc, preferences).await?;
        }
        Ok(plan)
    }

    /// Blocks on [`Self::plan_checked_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn plan_checked(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Plan> {
        pollster::block_on(self.plan_checked_async(desc, preferences))
    }

    /// Checks each of an outline's cases, and remembers the first kernel that is wrong.
    async fn finds_wrong_kernel(&self, outline: &Outline, workload: &Workload<'_>) -> Result<bool> {
        let judge = Judge::new(self, workload).await?;
        for sizes in outline.sizes_of_cases() {
            let expected = judge.expected(sizes).await?;
            if let Some((output, fault)) = judge.fault(outline, &expected).await?
                && let Some(kernel) = outline.main_kernel(output, sizes)
            {
                self.remember_failure(kernel, Error::Wrong { algorithm: kernel.name(), fault });
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub struct Judge<'a> {
    /// One of its own, which protects the scratch.
    engine: Engine,
    workload: &'a Workload<'a>,
    naive: Plan,
}

/// What the naive kernel made of each output, in a call with these sizes.
pub struct Expected {
    sizes: [u64; 4],
    outputs: Vec<Output>,
}

struct Output {
    argument: Argument,
    before: Vec<f32>,
    after: Vec<f32>,
}

impl<'a> Judge<'a> {
    pub async fn new(parent: &Engine, workload: &'a Workload<'a>) -> Result<Self> {
        let (planner, desc) = (parent.planner(), workload.desc);
        let engine = parent.sibling(planner.clone(), true);
        let naive = Preferences::default().algorithm(planner.naive(desc.matrices[0].shape[5]));
        let in_any_order = GemmDesc { invariant: false, ..desc.clone() };
        let outline = Outline::new(planner, &in_any_order, &naive, &Failures::new())?;
        Ok(Self { naive: corner(&engine, &outline).await?, engine, workload })
    }

    pub async fn expected(&self, sizes: [u64; 4]) -> Result<Expected> {
        self.workload.reset_outputs()?;
        let before = self.read(sizes).await?;
        self.run(&self.naive, sizes).await?;
        let outputs = before.into_iter().zip(self.read(sizes).await?);
        let outputs =
            outputs.map(|((argument, before), (_, after))| Output { argument, before, after });
        Ok(Expected { sizes, outputs: outputs.collect() })
    }

    /// The output that `outline` gets wrong and how, if there is one.
    pub async fn fault(
        &self,
        outline: &Outline,
        expected: &Expected,
    ) -> Result<Option<(Argument, String)>> {
        match self.run(&corner(&self.engine, outline).await?, expected.sizes).await {
            Err(Error::Damage(damage)) => return Ok(Some((Argument::C, damage.to_string()))),
            outcome => outcome?,
        }
        let mut outputs = expected.outputs.iter().zip(self.read(expected.sizes).await?);
        Ok(outputs
            .find_map(|(output, (argument, got))| Some((argument, self.mismatch(output, &got)?))))
    }

    async fn run(&self, plan: &Plan, sizes: [u64; 4]) -> Result<()> {
        let (runtime, layout) = (self.engine.runtime(), plan.scratch_layout());
        let scratch = runtime.storage(layout.size())?;
        self.workload.reset_outputs()?;
        plan.submit_in_parts(&self.workload.sized_args(sizes).scratch(&scratch)).await?;
        Ok(layout.check(&runtime.download::<u8>(scratch.slice(..)).await?)?)
    }

    /// The outputs, as far as the corner reaches into them.
    async fn read(&self, sizes: [u64; 4]) -> Result<Vec<(Argument, Vec<f32>)>> {
        let Outline { product, sums, .. } = self.naive.outline();
        let is_result = |view: &&View| product.writes(view.role) && !view.role.is_grouped();
        let results = product.views.iter().filter(is_result).map(|view| (view.role, view, product));
        let mut outputs = Vec::new();
        for (argument, view, problem) in
            results.chain(sums.iter().map(|it| (Argument::Sums, it.matrix(Of::C), it)))
        {
            let extents = problem.sized(sizes);
            outputs.push((
                argument,
                self.workload.read(argument, view.at(&extents).span(&extents)).await?,
            ));
        }
        Ok(outputs)
    }

    fn mismatch(&self, Output { argument, before, after }: &Output, got: &[f32]) -> Option<String> {
        let desc = self.workload.desc;
        let changed = || after.iter().zip(before).filter(|(after, before)| after != before);
        let finite = || changed().map(|(after, _)| after.abs()).filter(|value| value.is_finite());
        let typical = finite().sum::<f32>() / finite().count().max(1) as f32;
        // Quantized weights may be decoded in f16, and narrow types may round to either side of a tie.
        let rounding = if desc.math == Math::Int8 { 0.05 } else { 0.01 };
        let c = self.workload.dtype(*argument);
        let [least_step, relative_step] = match c.minifloat() {
            Some(it) => [it.fraction_bits(), it.mantissa_bits].map(|bits| 0.5f32.powi(bits as i32)),
            None => [f32::from(c.is_integer()), 0.01],
        };
        let slack = rounding * typical + least_step;
        let agrees = |i: usize| {
            let (got, expected) = (got[i], after[i]);
            (got - expected).abs() <= slack + relative_step * expected.abs()
                || got == expected
                || (got.is_nan() && expected.is_nan())
                // A kernel that fuses `sum_ab` writes only the corner's lines.
                || (*argument == Argument::Sums && got == before[i])
        };
        let outliers = match desc.computes_scales {
            true => changed().count() / RESCALED_RARITY,
            false if desc.post_ops.is_empty() && desc.gating.is_none() => 0,
            false => changed().count() / OUTLIER_RARITY,
        };
        let wrong = (0..got.len()).filter(|&i| !agrees(i)).nth(outliers)?;
        Some(format!("it gave {} for {} in {argument}", got[wrong], after[wrong]))
    }
}

/// The same kernels on a corner of C, with the same alignment and the same ragged edge.
async fn corner(engine: &Engine, outline: &Outline) -> Result<Plan> {
    let mut outline = outline.clone();
    let problem = &mut outline.product;
    // Routes and groups name matrices and rows anywhere, so with those only N is cut.
    let first = if problem.grouping.is_some() { N } else { 0 };
    for axis in (first..K).filter(|&axis| problem.ranged[axis].is_none()) {
        let extent = problem.extents[axis];
        let most = if axis < BATCH_AXES { 2 } else { CORNER + extent % ALIGNMENT };
        problem.extents[axis] = extent.min(most);
    }
    outline.part_us = engine.0.submit_time.as_secs_f32() * 1e6;
    engine.realize_async(outline, true).await
}
