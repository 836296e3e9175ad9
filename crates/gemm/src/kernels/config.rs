//! One typed value says all that makes one kernel differ from another, and is its cache key.
//! Sizes, strides, offsets and factors are not in it: they reach the shader as data.

use serde::{Deserialize, Serialize};

use super::Tiling;
use crate::describe::{Argument, Of};
use crate::format::DType;

/// The lines that a workgroup of a preparing stage covers, and its invocations.
pub const PREPARE_LINES: u32 = 8;
pub const PREPARE_THREADS: u32 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KernelConfig {
    pub body: Body,
    /// Its operands, in the order of their bindings and scalars.
    pub ports: Vec<Port>,
    /// `None` where it writes partial sums or prepares an operand.
    pub epilogue: Option<Epilogue>,
    /// Whether it has more than one batch axis.
    pub deep_batch: bool,
    /// Whether the driver's own conversion to f16 is to nearest even.
    pub rounds_f16: bool,
    /// Whether it unrolls and prefetches less, for a small register file or a slow compiler.
    pub compact: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Body {
    Product(Product),
    /// Adds up partial sums, with `lanes` invocations for each quad. With no port A, it is K = 0.
    Reduce {
        sum: DType,
        lanes: u32,
    },
    /// Copies an operand to scratch; or with `low_terms`, splits it for split math.
    Prepare {
        loader: Loader,
        transposing: bool,
        low_terms: Option<Vec<bool>>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Product {
    pub tiling: Tiling,
    pub threads: u32,
    pub loaders: [Loader; 2],
    pub sum: DType,
    pub integer: Option<Integer>,
    /// The matrix whose lines it sums for `sum_ab`.
    pub summed: Option<Of>,
    /// Cooperative matrices: whether they may load through pointers to vectors, and whether the
    /// driver may choose among subgroup sizes.
    pub vector_pointers: bool,
    pub subgroup_size_varies: bool,
    /// Whether small integers are decoded two at a time, in f16.
    pub decodes_pairs: bool,
    /// Whether it may call `dot4I8Packed`.
    pub packed_dot: bool,
}

/// When an integer product folds its exact parts into the totals. Zero is never.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Integer {
    /// At each multiple of this along K.
    pub group: u32,
    /// Before a part has more terms than this.
    pub exact_run: u32,
}

/// How A or B is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loader {
    /// Whether runs go along K.
    pub k_major: bool,
    /// The elements in a run: a power of two, and at least 4.
    pub run: u32,
    /// Whether a run is one aligned load, or in blocks a few wide ones. If not, any strides will do.
    pub vector: bool,
    /// A run of blocks may be in several pieces along K, which share their bytes.
    pub pieces: u32,
}

/// One operand of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Port {
    pub role: Argument,
    pub dtype: DType,
    pub binding: Binding,
    /// Of a side operand: its group along M, N and K, or zero where it does not vary.
    pub groups: [u32; 3],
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
    /// A scalar.
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// Declared `read_write`, and never written.
    WritableInput,
    Output,
}

/// The element type of a binding's array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// One word, from which elements are picked one by one.
    Word,
    /// This many words, which are one aligned run.
    Run(u32),
    Half,
    Atomic,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epilogue {
    pub beta: bool,
    pub post_ops: Vec<Step>,
}

/// A post-op without its numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// Its function; for a sum, the type that it reads C as.
    pub function: std::borrow::Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Unary,
    Parametric,
    Binary,
    Sum,
}

impl KernelConfig {
    /// What people call it.
    pub fn name(&self) -> String {
        match &self.body {
            Body::Product(product) => product.tiling.name(),
            Body::Reduce { .. } => "reduce".into(),
            Body::Prepare { low_terms: None, .. } => "repack".into(),
            Body::Prepare { .. } => "split-math".into(),
        }
    }

    pub fn port(&self, role: Argument) -> Option<&Port> {
        self.ports.iter().find(|port| port.role == role)
    }

    /// The rows and columns of C that a workgroup covers, and its step along K.
    pub fn tile(&self) -> [u32; 3] {
        match self.body {
            Body::Product(Product { tiling, .. }) => tiling.tile,
            Body::Reduce { lanes: 1, .. } => [4, 64, 1],
            Body::Reduce { .. } => [1, 32, 1],
            Body::Prepare { loader, .. } => {
                [PREPARE_LINES, 1, PREPARE_THREADS / PREPARE_LINES * loader.run]
            }
        }
    }
}

impl Epilogue {
    pub fn sums_c(&self) -> bool {
        self.post_ops.iter().any(|step| step.kind == StepKind::Sum)
    }
}

impl Element {
    /// A binding of these must be a multiple of this many bytes.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Run(words) => 4 * u64::from(words),
            _ => 4,
        }
    }
}
