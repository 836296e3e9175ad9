//! One typed value says all that makes one kernel differ from another, and is its cache key.
//! Sizes, strides, offsets and factors are not in it: they reach the shader as data.

use serde::{Deserialize, Serialize};
use wgpu::{Backend, Features};

use super::binding::Port;
use super::epilogue::Node;
use super::guard::Guard;
use super::loader::Loader;
use super::mainloop::{self, Folding, MainLoop};
use super::role::Role;
use super::sizes::{Count, ReadSize};
use super::stages::{Preparation, Reduction};
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::problem::Scheduler;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KernelConfig {
    pub body: Body,
    pub scheduler: Scheduler,
    pub read_sizes: Vec<ReadSize>,
    /// Its operands, in the order of their bindings.
    pub ports: Vec<Port>,
    /// Empty in a stage that prepares an operand.
    pub epilogue: Vec<Node>,
    /// Whether it has more than one batch axis.
    pub deep_batch: bool,
    /// Whether an input may lie in C.
    pub aliased: bool,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Body {
    Product(Product),
    Reduce(Reduction),
    Prepare(Preparation),
    /// Sorts the rows of a routed product.
    Sort,
    Count(Count),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Product {
    /// The id of its catalog entry.
    pub entry: u16,
    pub threads: u32,
    pub loaders: [Loader; 2],
    pub accumulator: DType,
    /// Only a product of integers has this.
    pub folding: Option<Folding>,
    /// The matrix whose lines it sums for `sum_ab`.
    pub summed: Option<Of>,
    /// Only a product that narrows to f16 what may not fit there has this.
    pub guard: Option<Guard>,
    /// Whether every tile must add up its terms in the same order.
    pub invariant: bool,
}

/// What a kernel's text takes from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub has_f16: bool,
    /// Whether it may call `dot4I8Packed`.
    pub has_packed_dot: bool,
    /// Whether the driver's own conversion to f16 is to nearest even.
    pub rounds_f16: bool,
    /// Whether to unroll and prefetch less, for a small register file or a slow compiler.
    pub compact: bool,
    /// Whether a cooperative matrix may be loaded through a pointer to vectors.
    pub vector_pointers: bool,
    pub subgroup_size_is_fixed: bool,
    pub has_subgroup_barrier: bool,
    pub is_browser: bool,
}

impl Target {
    pub fn of(device: &Capabilities) -> Self {
        Self {
            has_f16: device.features.contains(Features::SHADER_F16),
            has_packed_dot: device.has_packed_dot(),
            rounds_f16: device.rounds_f16(),
            compact: device.wants_compact_kernels(),
            vector_pointers: device.backend == Backend::Vulkan,
            subgroup_size_is_fixed: device.subgroup_sizes[0] == device.subgroup_sizes[1],
            has_subgroup_barrier: device.features.contains(Features::SUBGROUP_BARRIER),
            is_browser: device.backend == Backend::BrowserWebGpu,
        }
    }
}

impl Product {
    pub fn main_loop(&self) -> &'static dyn MainLoop {
        mainloop::by_id(self.entry)
    }
}

impl KernelConfig {
    /// What people call it.
    pub fn name(&self) -> String {
        match &self.body {
            Body::Product(product) => product.main_loop().name(),
            Body::Reduce(_) => "reduce".into(),
            Body::Prepare(preparation) => preparation.name().into(),
            Body::Sort => "sort".into(),
            Body::Count(_) => "count".into(),
        }
    }

    /// The rows and columns of C that a workgroup covers, and its step along K.
    pub fn tile(&self) -> [u32; 3] {
        match &self.body {
            Body::Product(product) => product.main_loop().tile(),
            Body::Reduce(reduction) => reduction.tile(),
            Body::Prepare(preparation) => preparation.tile(),
            // One workgroup sees all the rows.
            Body::Sort => [u32::MAX, u32::MAX, 1],
            Body::Count(count) => count.tile,
        }
    }

    pub fn tiles_per_workgroup(&self) -> u32 {
        match &self.body {
            Body::Product(product) => product.main_loop().tiles_per_workgroup(),
            _ => 1,
        }
    }

    pub fn port(&self, role: impl Into<Role>) -> Option<&Port> {
        let role = role.into();
        self.ports.iter().find(|port| port.role == role)
    }

    pub fn guard(&self) -> Option<&Guard> {
        match &self.body {
            Body::Product(product) => product.guard.as_ref(),
            _ => None,
        }
    }

    pub fn matrix(&self, of: Of) -> &Port {
        self.port(Argument::Matrix(of)).expect("a kernel has the matrices that its body reads")
    }

    /// This scale or zero point, if there is one and the main loop applies it.
    pub fn loop_table(&self, role: Argument) -> Option<&Port> {
        self.port(role).filter(|port| port.in_main_loop)
    }
}
