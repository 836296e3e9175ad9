//! Choosing the algorithms for one span of sizes, around the kernels that have failed.

use std::collections::HashMap;

use wgemm_catalog::{AlgorithmDesc, AlgorithmId, Candidate};
use wgemm_scratch::Registry;

use super::node::Node;
use crate::describe::ScratchKey;
use crate::error::{Error, Result};
use crate::kernels::KernelConfig;
use crate::problem::{Extents, Problem, View, is_empty};
use crate::select::{Planner, Preferences, Route};

/// The share of a product's time that summing lines in its main loop is taken to add. `sum_ab` is
/// fused when a stage of its own would take longer.
const FUSING_COST: f32 = 0.1;

/// The kernels that a device could not build or ran wrongly, each with its error.
pub type Failures = HashMap<KernelConfig, Error>;

pub struct Chooser<'a> {
    pub planner: &'a Planner,
    pub preferences: &'a Preferences,
    pub failures: &'a Failures,
    /// The plan's kernels, which new ones join.
    pub kernels: &'a mut Vec<KernelConfig>,
}

/// An algorithm, as stages and their bookings.
pub struct Chosen {
    pub algorithm: AlgorithmDesc,
    pub node: Node,
    pub bookings: Registry<ScratchKey>,
    writes_sums: bool,
}

impl Chooser<'_> {
    /// The product, and `sum_ab` if that needs stages of its own. Neither is there if it is empty.
    pub fn choose(
        &mut self,
        product: &Problem,
        sums: Option<&Problem>,
        sizes: [u64; 4],
    ) -> Result<[Option<Chosen>; 2]> {
        let (planner, automatic) =
            (self.planner, self.preferences.algorithm(AlgorithmDesc::default()));
        let [product, sums] = [Some(product), sums].map(|problem| {
            problem.map(|it| (it, it.sized(sizes))).filter(|(_, extents)| !is_empty(extents))
        });
        let apart = sums.map(|(sums, extents)| planner.choose(sums, &extents, &automatic, &[]));
        let apart_us = apart.transpose()?.map(|(_, candidate)| candidate.estimate.time_us);
        let fuse = |route: &Route, candidate: &Candidate| {
            apart_us.filter(|&apart_us| apart_us > FUSING_COST * candidate.estimate.time_us)?;
            let (id, bindings) = (candidate.algorithm.id(), planner.capabilities().bindings());
            route.fusible_sums(planner.entry(id).payload, id.slices, bindings)
        };

        let product = product
            .map(|(product, extents)| self.first_sound(product, &extents, self.preferences, fuse))
            .transpose()?;
        let sums = sums
            .filter(|_| !product.as_ref().is_some_and(|product| product.writes_sums))
            .map(|(sums, extents)| self.first_sound(sums, &extents, &automatic, |_, _| None))
            .transpose()?;
        Ok([product, sums])
    }

    /// The best candidate none of whose kernels has failed. `fuse` gives the view of `sum_ab`, if
    /// the candidate is to write that too.
    fn first_sound(
        &mut self,
        problem: &Problem,
        extents: &Extents,
        preferences: &Preferences,
        fuse: impl Fn(&Route, &Candidate) -> Option<View>,
    ) -> Result<Chosen> {
        let (known_kernels, mut avoided) = (self.kernels.len(), Vec::new());
        let mut first_failure: Option<&Error> = None;
        loop {
            let choice = self.planner.choose(problem, extents, preferences, &avoided);
            let (route, candidate) =
                choice.map_err(|error| first_failure.cloned().unwrap_or(error))?;
            let sums = fuse(&route, &candidate);
            let (node, bookings) =
                Node::new(self.planner, route, extents, &candidate, sums, self.kernels)?;

            let algorithm = candidate.algorithm;
            let failure = node.kernels().find_map(|index| self.failures.get(&self.kernels[index]));
            match failure {
                None => {
                    return Ok(Chosen { algorithm, node, bookings, writes_sums: sums.is_some() });
                }
                Some(error) if preferences.id() != AlgorithmId::AUTO => return Err(error.clone()),
                Some(error) => _ = first_failure.get_or_insert(error),
            }
            self.kernels.truncate(known_kernels);
            avoided.push(algorithm.id());
        }
    }
}
