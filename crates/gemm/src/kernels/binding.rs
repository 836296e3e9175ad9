//! A kernel's operands: how each is bound, and the WGSL that reaches it.

use serde::{Deserialize, Serialize};
use wgemm_kernel::{ArgType, Interface};

use super::compose::{Scope, Source};
use super::config::KernelConfig;
use super::format::compose_format;
use super::role::{GATHERED, Role, names};
use crate::describe::Argument;
use crate::format::DType;
use crate::problem::Twin;

/// One operand of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Port {
    pub role: Role,
    pub dtype: DType,
    pub binding: Binding,
    /// How many neighbours along M, N and K share an entry, a row or a block. It is zero along an axis
    /// where it does not vary, and along all in a matrix that needs none.
    pub groups: [u32; 3],
    /// Whether the main loop reads it, and not the epilogue.
    pub in_main_loop: bool,
    /// Whether it is read through the permutation of K.
    pub is_permuted: bool,
    pub twin: Twin<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    Own {
        element: Element,
        access: Access,
        /// Whether a call may put it in one binding with others that are shareable.
        shareable: bool,
    },
    /// Inside the one binding of gathered operands.
    Gathered,
    /// One number in `Params`.
    Immediate,
    /// None, since an entry's place is its value.
    Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    ReadWrite,
}

/// The element type of a binding's array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// One word, from which an operand's elements are picked one by one.
    Word,
    /// This many words, which are one aligned vector of the operand.
    Vector(u32),
    Half,
    Short,
    Atomic,
}

/// A binding that a call may share between operands.
#[derive(Clone, Copy, Debug)]
pub struct Shareable {
    /// Its number in the shader, and the index of its port.
    pub index: usize,
    pub port: usize,
}

impl Port {
    /// The element of its own binding, if it has one.
    pub fn element(&self) -> Option<Element> {
        match self.binding {
            Binding::Own { element, .. } => Some(element),
            Binding::Gathered | Binding::Immediate | Binding::Place => None,
        }
    }

    /// Whether its own binding is `read_write`.
    pub fn is_writable(&self) -> bool {
        matches!(self.binding, Binding::Own { access: Access::ReadWrite, .. })
    }

    pub fn is_shareable(&self) -> bool {
        matches!(self.binding, Binding::Own { shareable: true, .. })
    }
}

impl Element {
    /// A binding of these must be a multiple of this many bytes.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Vector(words) => 4 * u64::from(words),
            Self::Word | Self::Half | Self::Short | Self::Atomic => 4,
        }
    }

    /// Its WGSL type, and its file in `bindings/`.
    fn wgsl(self) -> (&'static str, &'static str) {
        match self {
            Self::Vector(2) => ("vec2u", "bindings/vec2u.wgsl"),
            Self::Vector(4) => ("vec4u", "bindings/vec4u.wgsl"),
            Self::Word | Self::Vector(_) => ("u32", "bindings/u32.wgsl"),
            Self::Half => ("f16", "bindings/f16.wgsl"),
            Self::Short => ("u16", "bindings/u16.wgsl"),
            Self::Atomic => ("atomic<u32>", "bindings/atomic.wgsl"),
        }
    }
}

impl KernelConfig {
    pub fn gathers(&self) -> bool {
        self.ports.iter().any(|port| port.binding == Binding::Gathered)
    }

    /// The shareable bindings, in the order in which they host each other: each can reach its
    /// operand through any binding before it. Narrow elements come first, since a wide one can be
    /// made of them, and atomics before all, since they cannot.
    pub fn shareable(&self) -> Vec<Shareable> {
        let own = (0..self.ports.len()).filter(|&port| self.ports[port].element().is_some());
        let mut bindings =
            Vec::from_iter(own.enumerate().map(|(index, port)| Shareable { index, port }));
        bindings.retain(|binding| self.ports[binding.port].is_shareable());
        bindings.sort_by_key(|binding| {
            let element = self.ports[binding.port].element();
            (element != Some(Element::Atomic), element.map(Element::bytes))
        });
        bindings
    }

    /// Adds the buffers that [`Self::compose_ports`] declares.
    pub(super) fn with_bindings(&self, interface: Interface) -> Interface {
        let own = |port: &Port| Some((names(port.role), port.element()?, port.is_writable()));
        let gathered = self.gathers().then_some((GATHERED, Element::Word, true));
        let bindings = self.ports.iter().filter_map(own).chain(gathered).zip(0..);
        bindings.fold(interface, |interface, ((names, element, writable), index)| {
            let is_16_bit = matches!(element, Element::Half | Element::Short);
            let min_size = if is_16_bit { 2 } else { element.bytes() as u32 };
            interface.buffer(index, names.binding, ArgType::Storage { writable, min_size })
        })
    }

    /// Gives each operand a namespace with its `view()`, its `load` and `store`, and its format.
    pub(super) fn compose_ports(&self, source: &mut Source) {
        let shareable = self.shareable();
        let mut bindings = 0;
        for (index, port) in self.ports.iter().enumerate() {
            let name = names(port.role).operand;
            let mut scope = source.namespace(name);
            let view_type = if port.binding == Binding::Immediate { "u32" } else { "View" };
            scope.declare(&format!("fn view() -> {view_type} {{ return params.{name}; }}"));
            compose_format(&mut scope, port.dtype);
            self.compose_placement(&mut scope, port);
            match port.binding {
                Binding::Own { element, access, .. } => {
                    let rank = shareable.iter().position(|binding| binding.port == index);
                    let hosts = shareable[..rank.unwrap_or(0)].iter();
                    let hosts =
                        Vec::from_iter(hosts.map(|it| names(self.ports[it.port].role).operand));
                    compose_binding(&mut scope, bindings, element, access);
                    compose_hosts(&mut scope, name, &hosts);
                    bindings += 1;
                }
                Binding::Gathered => {
                    scope.declare(
                        "fn load_alone(index: u32) -> vec4u { return gathered_load_own(index); }",
                    );
                }
                Binding::Place => {
                    scope.declare("fn load_alone(index: u32) -> vec4u { return vec4u(index); }");
                }
                Binding::Immediate => {}
            }
            scope
                .constant("HAS_TWIN", port.twin != Twin::None)
                .constant("TWIN_IS_APART", port.twin == Twin::Apart(()))
                .declare(&format!("fn twin_distance() -> u32 {{ return params.{name}_twin; }}"))
                .include("bindings/twins.wgsl");
            if let Role::Operand(argument) = port.role
                && argument.is_table()
            {
                compose_table(&mut scope, argument, port);
            }
        }
        if self.gathers() {
            let mut scope = source.namespace(GATHERED.operand);
            compose_binding(&mut scope, bindings, Element::Word, Access::ReadWrite);
        }
    }
}

fn compose_binding(scope: &mut Scope<'_>, index: u32, element: Element, access: Access) {
    let (ty, file) = element.wgsl();
    let mode = if access == Access::Read { "read" } else { "read_write" };
    scope
        .declare(&format!("@group(0) @binding({index}) var<storage, {mode}> binding: array<{ty}>;"))
        .constant("BINDING", index)
        .constant("WRITABLE", access == Access::ReadWrite)
        .include(file);
}

/// Lets a call put the operand `name` inside the binding of any of `hosts`.
fn compose_hosts(scope: &mut Scope<'_>, name: &str, hosts: &[&str]) {
    scope.constant("HAS_HOSTS", !hosts.is_empty());
    scope.include("bindings/access.wgsl").include("bindings/host.wgsl");
    if hosts.is_empty() {
        return;
    }
    let for_each_host = |call: &str, separator: &str| {
        Vec::from_iter(hosts.iter().map(|host| format!("{host}_{call}"))).join(separator)
    };
    let loads = for_each_host("load_for_guest(index, WORDS, host())", " | ");
    let stores = for_each_host("store_for_guest(index, WORDS, host(), words);", " ");
    let masked_stores = for_each_host("store_masked_if(host(), index, mask, bits);", " ");
    scope
        .declare(&format!(
            "fn store_masked_to_host(index: u32, mask: u32, bits: u32) {{ {masked_stores} }}"
        ))
        .declare(&format!("fn host() -> u32 {{ return params.{name}_host_binding; }}"))
        .declare(&format!("fn load_from_host(index: u32) -> vec4u {{ return {loads}; }}"))
        .declare(&format!("fn store_to_host(index: u32, words: vec4u) {{ {stores} }}"));
}

fn compose_table(scope: &mut Scope<'_>, argument: Argument, port: &Port) {
    // As indices into a point (m, n, k).
    let [rows, columns] = [[0, 2], [1, 2], [0, 1]][argument.owner() as usize];
    scope
        .constant("IS_IMMEDIATE", port.binding == Binding::Immediate)
        .constant("ROW_AXIS", rows)
        .constant("ROW_GROUP", port.groups[rows as usize])
        .constant("COLUMN_AXIS", columns)
        .constant("COLUMN_GROUP", port.groups[columns as usize])
        .include("loaders/table.wgsl");
}
