#![doc = include_str!("../README.md")]

mod algorithm;
mod catalog;
mod entry;
mod evaluator;
mod fit;
mod problem;
mod rejection;

pub use algorithm::{AlgorithmConfig, AlgorithmDesc, AlgorithmId};
pub use catalog::{Candidate, Catalog, CatalogError, Limits, Ranking};
pub use entry::{Entry, Features, Layouts, Restrictions, Selector, Shape, Types};
pub use evaluator::{Coefficients, Derived, Estimate, Evaluator, Hardware};
pub use fit::Sample;
pub use problem::{Operand, Problem, Route, Sizes, Stages};
pub use rejection::{OwnNames, Rejection};
