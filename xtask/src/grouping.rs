//! The routes or the groups of a case.

use fastrand::Rng;
use wgemm::{Argument, Axis, DType, GemmDesc};

use crate::case::{Case, shape};

/// How a buffer picks the matrices of a stack.
#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    /// Each token meets `used` experts. With the type of some weights, their results are summed.
    Routed { used: u64, weights: Option<DType> },
    /// Groups cut M or K. Where no sizes are given, they are random.
    Grouped { axis: Axis, sizes: Option<Vec<u64>> },
}

impl Grouping {
    pub fn describe(&self, desc: GemmDesc) -> GemmDesc {
        match *self {
            Self::Routed { used, weights: None } => desc.routed(used),
            Self::Routed { used, weights: Some(dtype) } => desc.routed_and_summed(used, dtype),
            Self::Grouped { axis, .. } => desc.grouped(axis),
        }
    }

    /// The operand that holds its indices.
    pub fn argument(&self) -> Argument {
        match self {
            Self::Routed { .. } => Argument::Routes,
            Self::Grouped { .. } => Argument::GroupEnds,
        }
    }
}

impl Case {
    pub fn cuts_k(&self) -> bool {
        matches!(self.grouping, Some(Grouping::Grouped { axis: Axis::K, .. }))
    }

    /// Whether rows of A meet different matrices of B.
    pub fn picks_matrices(&self) -> bool {
        self.grouping.is_some() && !self.cuts_k()
    }

    pub fn sums_rows(&self) -> bool {
        matches!(self.grouping, Some(Grouping::Routed { weights: Some(_), .. }))
    }

    /// How many experts a token meets.
    pub fn used(&self) -> u64 {
        match self.grouping {
            Some(Grouping::Routed { used, .. }) => used,
            _ => 1,
        }
    }

    /// The rows of C, or of the results that are summed into them.
    pub fn result_rows(&self) -> u64 {
        shape(&self.matrices[2])[4] * if self.sums_rows() { self.used() } else { 1 }
    }

    /// How many experts or groups there are.
    pub fn stack(&self) -> u64 {
        shape(&self.matrices[if self.cuts_k() { 2 } else { 1 }])[3]
    }

    /// Its ordinary routes, or the ends of its groups.
    pub fn indices(&self) -> Vec<i32> {
        let mut random = Rng::with_seed(self.stack());
        let indices = match &self.grouping {
            None => Vec::new(),
            Some(Grouping::Routed { used, .. }) => {
                let mut experts = Vec::from_iter(0..self.stack());
                let of_token = |_| {
                    random.shuffle(&mut experts);
                    Vec::from_iter(experts.iter().copied().cycle().take(*used as usize))
                };
                (0..self.result_rows() / used).flat_map(of_token).collect()
            }
            Some(Grouping::Grouped { sizes: Some(sizes), .. }) => ends_of(sizes),
            Some(Grouping::Grouped { axis, sizes: None }) => {
                let length = self.size(*axis);
                let mut ends = Vec::from_iter((1..self.stack()).map(|_| random.u64(..=length)));
                ends.push(length);
                ends.sort_unstable();
                ends
            }
        };
        indices.into_iter().map(|index| index as i32).collect()
    }

    /// Whether its ordinary indices name each matrix of B.
    pub fn matrices_met(&self) -> Vec<bool> {
        let indices = self.indices();
        let is_met = |matrix: usize| match self.grouping {
            Some(Grouping::Routed { .. }) => indices.contains(&(matrix as i32)),
            _ => indices[matrix] > matrix.checked_sub(1).map_or(0, |before| indices[before]),
        };
        (0..self.stack() as usize).map(is_met).collect()
    }

    /// The share of B that a call reads.
    pub fn share_met(&self) -> f64 {
        match self.picks_matrices() {
            true => {
                self.matrices_met().iter().filter(|&&is_met| is_met).count() as f64
                    / self.stack() as f64
            }
            false => 1.0,
        }
    }

    /// Its ordinary indices, with the matrices renamed. Each turn meets matrices that earlier ones have
    /// not, while there are any.
    pub fn indices_in_turn(&self, turn: usize) -> Vec<i32> {
        let (indices, is_met) = (self.indices(), self.matrices_met());
        let mut order = Vec::from_iter(0..is_met.len());
        order.sort_by_key(|&matrix| !is_met[matrix]);
        let shift = turn * is_met.iter().filter(|&&is_met| is_met).count();
        let mut names = vec![0; order.len()];
        for (place, &matrix) in order.iter().enumerate() {
            names[matrix] = order[(place + shift) % order.len()];
        }

        if let Some(Grouping::Routed { .. }) = self.grouping {
            return indices.iter().map(|&route| names[route as usize] as i32).collect();
        }
        let (mut sizes, mut start) = (vec![0; names.len()], 0);
        for (name, end) in names.into_iter().zip(indices) {
            (sizes[name], start) = ((end - start) as u64, end);
        }
        ends_of(&sizes).into_iter().map(|end| end as i32).collect()
    }
}

fn ends_of(sizes: &[u64]) -> Vec<u64> {
    let add = |end: &mut u64, size: &u64| {
        *end += size;
        Some(*end)
    };
    sizes.iter().scan(0, add).collect()
}
