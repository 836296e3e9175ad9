//! What the catalog knows of one kernel.

use std::ops::RangeInclusive;

use crate::Coefficients;

/// One kernel: what it accepts, its shape and its cost.
#[derive(Clone, Debug)]
pub struct Entry<P> {
    /// Not zero, and never reused for another kernel: saved choices refer to it.
    pub id: u16,
    /// A unique name for people.
    pub name: String,
    /// The kinds of problem and device that it is for.
    pub selector: Selector,
    /// Its limits within those kinds.
    pub restrictions: Restrictions,
    /// Its tile and workgroup.
    pub shape: Shape,
    /// What it costs.
    pub model: Coefficients,
    /// Whatever you need to build the kernel.
    pub payload: P,
}

/// The kinds of problem and device that an entry is for. The default accepts them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The types that it can multiply in.
    pub arithmetic: Types,
    /// The stored types of A and B that it can load.
    pub types: [Types; 2],
    /// The layouts of A and B that it can load.
    pub layouts: [Layouts; 2],
    /// What it needs of the device.
    pub features: Features,
}

impl Default for Selector {
    fn default() -> Self {
        Self {
            arithmetic: Types::all(),
            types: [Types::all(); 2],
            layouts: [Layouts::all(); 2],
            features: Features::empty(),
        }
    }
}

/// An entry's limits. The default has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restrictions {
    /// The alignment in bytes that A and B must have.
    pub alignment: [u32; 2],
    /// The values of M, N and K that it accepts.
    pub sizes: [RangeInclusive<u64>; 3],
    /// The longest K that one workgroup may cover. A longer one is split.
    pub max_k0: u64,
    /// The most slices that K may be split into; 1 if the kernel cannot split it.
    pub max_slices: u32,
}

impl Default for Restrictions {
    fn default() -> Self {
        let sizes = [0..=u64::MAX, 0..=u64::MAX, 0..=u64::MAX];
        Self { alignment: [1; 2], sizes, max_k0: u64::MAX, max_slices: u32::MAX }
    }
}

/// The work and resources of one workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Its rows and columns of C, and the length of one step along K.
    pub tile: [u32; 3],
    /// Its invocations.
    pub threads: u32,
    /// Its workgroup memory.
    pub workgroup_bytes: u32,
}

bitflags::bitflags! {
    /// A set of element types. Add yours with [`Types::own`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Types: u64 {
        /// 32-bit floats.
        const F32 = 1;
        /// IEEE half precision.
        const F16 = 1 << 1;
        /// bfloat16.
        const BF16 = 1 << 2;
        /// 8-bit integers, with exact sums.
        const INT8 = 1 << 3;
        /// Integers of 4 bits or fewer.
        const INT4 = 1 << 4;
        /// Blocks that carry their own scales.
        const BLOCKS = 1 << 5;
        /// Floats of 8 bits or fewer.
        const MINIFLOATS = 1 << 6;

        const _ = OWN;
    }

    /// A set of layouts of A or B, by the axis that is contiguous.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Layouts: u8 {
        /// K is: a row-major A, or a column-major B.
        const K_MAJOR = 1;
        /// M or N is: a column-major A, or a row-major B.
        const MN_MAJOR = 1 << 1;
    }

    /// A set of things that a device can do. Add yours with [`Features::own`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// Shaders have an f16 type.
        const F16 = 1;
        /// Shaders have subgroup operations.
        const SUBGROUPS = 1 << 1;
        /// 8×8×8 cooperative matrices, f16 in and f32 out.
        const MATRIX_8X8 = 1 << 2;
        /// 16×16×16 cooperative matrices, f16 in and f32 out.
        const MATRIX_16X16 = 1 << 3;
        /// Matrix units of another kind. An entry asks for this beside the feature that you gave them.
        const OTHER_MATRICES = 1 << 4;

        const _ = OWN;
    }
}

/// The high half of a set is the caller's.
pub(crate) const FIRST_OWN: u32 = 32;
const OWN: u64 = u64::MAX << FIRST_OWN;

const fn own(index: u32) -> u64 {
    assert!(index < u64::BITS - FIRST_OWN, "a caller has 32 types and 32 features");
    1 << (FIRST_OWN + index)
}

impl Types {
    /// Your own type with this index.
    ///
    /// # Panics
    ///
    /// If `index` is 32 or more.
    pub const fn own(index: u32) -> Self {
        Self::from_bits_retain(own(index))
    }
}

impl Features {
    /// Your own feature with this index.
    ///
    /// # Panics
    ///
    /// If `index` is 32 or more.
    pub const fn own(index: u32) -> Self {
        Self::from_bits_retain(own(index))
    }

    /// The features that count as tensor operations.
    pub const TENSOR_OPS: Self =
        Self::MATRIX_8X8.union(Self::MATRIX_16X16).union(Self::OTHER_MATRICES);
}
