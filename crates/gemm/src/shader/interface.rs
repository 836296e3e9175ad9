//! The names and order of a kernel's bindings and scalars, which its launch must follow.

use minijinja::{Value, context};

use super::config::{Binding, Element, KernelConfig, StepKind};
use crate::{Argument, MAX_POST_OPS};

/// The binding that holds the gathered operands.
pub const GATHERED: &str = "gathered";

/// The struct of scalars.
pub const PARAMS: &str = "params";

/// The `f32` scalars that every kernel has, after [`SCALARS`].
const FACTORS: [&str; 3] = ["alpha", "beta", "sums_beta"];

/// The `u32` scalars that every kernel has.
const SCALARS: [&str; 7] = ["m", "n", "k", "k0", "slices", "batches", "slice_stride"];

/// An operand's name in WGSL, as a binding and as a member of `Params`.
pub fn name(role: Argument) -> &'static str {
    macro_rules! numbered {
        ($($index:literal)*) => { [$(concat!("post", $index)),*] };
    }
    const POST_OPS: [&str; MAX_POST_OPS] = numbered!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    match role {
        Argument::Matrix(of) => ["a", "b", "c"][of as usize],
        Argument::Scale(of) => ["a_scale", "b_scale", "c_scale"][of as usize],
        Argument::ZeroPoint(of) => ["a_zero", "b_zero", "c_zero"][of as usize],
        Argument::PostOp(index) => POST_OPS[index],
        Argument::Bias => "bias",
        Argument::Sums => "sum_ab",
        Argument::Scratch => "scratch",
    }
}

impl KernelConfig {
    pub fn gathers(&self) -> bool {
        self.ports.iter().any(|port| port.binding == Binding::Gathered)
    }

    /// The ports' own bindings, then the gathered one.
    pub(super) fn bindings(&self) -> Vec<Value> {
        let own = self.ports.iter().filter_map(|port| match port.binding {
            Binding::Own { element, writable } => Some((name(port.role), element, writable)),
            _ => None,
        });
        let binding = |(name, element, writable): (&str, Element, bool)| {
            let element = match element {
                Element::Run(2) => "vec2u",
                Element::Run(4) => "vec4u",
                Element::Word | Element::Run(_) => "u32",
                Element::Half => "f16",
                Element::Atomic => "atomic<u32>",
            };
            context! { name, element, access => if writable { "read_write" } else { "read" } }
        };
        own.chain(self.gathers().then_some((GATHERED, Element::Word, true))).map(binding).collect()
    }

    /// The members of `Params`, widest first so that nothing is padded.
    pub(super) fn members(&self) -> Vec<Value> {
        let ports = |host: bool| {
            self.ports.iter().filter(move |port| (port.binding == Binding::Host) == host)
        };
        let steps = self.epilogue.iter().flat_map(|epilogue| epilogue.post_ops.iter().enumerate());
        let with_numbers =
            steps.filter(|(_, step)| matches!(step.kind, StepKind::Parametric | StepKind::Sum));
        (ports(false).map(|port| (name(port.role), "View")))
            .chain(self.deep_batch.then_some(("batch_extents", "vec4u")))
            .chain(with_numbers.map(|(index, _)| (name(Argument::PostOp(index)), "vec2f")))
            .chain(SCALARS.map(|name| (name, "u32")))
            .chain(FACTORS.map(|name| (name, "f32")))
            .chain(ports(true).map(|port| (name(port.role), "u32")))
            .map(|(name, ty)| context! { name, type => ty })
            .collect()
    }
}
