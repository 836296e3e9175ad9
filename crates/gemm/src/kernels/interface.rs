//! The names and order of a kernel's bindings and scalars, which its launch must follow.

use minijinja::{Value, context};

use super::config::{Access, Binding, Element, KernelConfig, Port, StepKind};
use crate::describe::{Argument, MAX_POST_OPS};

/// The binding that holds the gathered operands.
pub const GATHERED: &str = "gathered";

/// The struct of scalars.
pub const PARAMS: &str = "params";

/// The `f32` scalars that every kernel has, after [`SCALARS`].
const FACTORS: [&str; 3] = ["alpha", "beta", "sums_beta"];

/// The `u32` scalars that every kernel has.
const SCALARS: [&str; 8] =
    ["first_workgroup", "m", "n", "k", "k0", "slices", "batches", "slice_stride"];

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

/// A binding that a call may share between operands.
#[derive(Clone, Copy, Debug)]
pub struct Shareable {
    /// Its number in the shader.
    pub index: usize,
    pub role: Argument,
    pub element: Element,
}

impl KernelConfig {
    pub fn gathers(&self) -> bool {
        self.ports.iter().any(|port| port.binding == Binding::Gathered)
    }

    /// The shareable bindings, in the order in which they host each other: each can reach its
    /// operand through any binding before it. Narrow elements come first, since a wide one can be
    /// made of them, and atomics before all, since they cannot.
    pub fn shareable(&self) -> Vec<Shareable> {
        let own = self.ports.iter().filter(|port| matches!(port.binding, Binding::Own { .. }));
        let shareable = |(index, port): (usize, &Port)| match port.binding {
            Binding::Own { element, shareable: true, .. } => {
                Some(Shareable { index, role: port.role, element })
            }
            _ => None,
        };
        let mut bindings: Vec<_> = own.enumerate().filter_map(shareable).collect();
        bindings.sort_by_key(|it| (it.element != Element::Atomic, it.element.bytes()));
        bindings
    }

    /// The ports' own bindings, then the gathered one.
    pub(super) fn bindings(&self) -> Vec<Value> {
        let own = self.ports.iter().filter_map(|port| match port.binding {
            Binding::Own { element, access, .. } => Some((name(port.role), element, access)),
            _ => None,
        });
        let gathered = self.gathers().then_some((GATHERED, Element::Word, Access::WritableInput));
        let shareable = self.shareable();
        let binding = |(index, (name, element, access)): (usize, (&str, Element, Access))| {
            let value = match element {
                Element::Run(2) => "vec2u",
                Element::Run(4) => "vec4u",
                Element::Word | Element::Run(_) | Element::Atomic => "u32",
                Element::Half => "f16",
            };
            let rank = shareable.iter().position(|binding| binding.index == index).unwrap_or(0);
            context! {
                index,
                name,
                value,
                element => if element == Element::Atomic { "atomic<u32>" } else { value },
                access => if access == Access::Read { "read" } else { "read_write" },
                is_output => access == Access::Output,
                hosts => Vec::from_iter(shareable[..rank].iter().map(|it| host(it, element))),
            }
        };
        own.chain(gathered).enumerate().map(binding).collect()
    }

    /// The members of `Params`, widest first so that nothing is padded.
    pub(super) fn members(&self) -> Vec<Value> {
        let ports = |host: bool| {
            self.ports.iter().filter(move |port| (port.binding == Binding::Host) == host)
        };
        let steps = self.epilogue.iter().flat_map(|epilogue| epilogue.post_ops.iter().enumerate());
        let with_numbers =
            steps.filter(|(_, step)| matches!(step.kind, StepKind::Parametric | StepKind::Sum));
        let hosts = self.shareable().into_iter().map(|binding| {
            context! { name => format!("{}_host", name(binding.role)), type => "u32" }
        });
        (ports(false).map(|port| (name(port.role), "View")))
            .chain(self.deep_batch.then_some(("batch_extents", "vec4u")))
            .chain(with_numbers.map(|(index, _)| (name(Argument::PostOp(index)), "vec2f")))
            .chain(SCALARS.map(|name| (name, "u32")))
            .chain(FACTORS.map(|name| (name, "f32")))
            .chain(ports(true).map(|port| (name(port.role), "u32")))
            .map(|(name, ty)| context! { name, type => ty })
            .chain(hosts)
            .collect()
    }
}

/// A host's binding, and the swizzles that cut a `guest` element into its elements.
fn host(binding: &Shareable, guest: Element) -> Value {
    let parts = match (guest.bytes() / binding.element.bytes(), binding.element.bytes()) {
        (1, _) => vec![""],
        (2, 4) => vec![".x", ".y"],
        (2, _) => vec![".xy", ".zw"],
        _ => vec![".x", ".y", ".z", ".w"],
    };
    let atomic = binding.element == Element::Atomic;
    context! { index => binding.index, name => name(binding.role), atomic, parts }
}
