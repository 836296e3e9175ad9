//! Names for the ways of computing a product.

/// An entry, a split of K and a set of repacks.
///
/// It names the entry by [`Entry::id`](crate::Entry::id), not by position, so it keeps its meaning
/// when entries are added. The default is [`Self::AUTO`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AlgorithmId {
    /// The entry's id.
    pub entry: u16,
    /// How many workgroups share the K of one tile.
    pub slices: u32,
    /// The [`Route::repacks`](crate::Route::repacks) of the route taken.
    pub repacks: u8,
}

impl AlgorithmId {
    /// "Choose for me."
    pub const AUTO: Self = Self { entry: 0, slices: 0, repacks: 0 };
}

/// An algorithm, whether it uses tensor operations, and its scratch size. All three count in
/// equality and hashing. The default is "choose for me".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AlgorithmDesc {
    id: AlgorithmId,
    tensor_ops: bool,
    scratch_size: u64,
}

impl AlgorithmDesc {
    /// A description with these three parts.
    pub const fn new(id: AlgorithmId, tensor_ops: bool, scratch_size: u64) -> Self {
        Self { id, tensor_ops, scratch_size }
    }

    /// Which algorithm it is.
    pub const fn id(&self) -> AlgorithmId {
        self.id
    }

    /// Whether it runs on matrix units.
    pub const fn uses_tensor_ops(&self) -> bool {
        self.tensor_ops
    }

    /// The bytes of scratch that it needs; zero if it needs none.
    pub const fn scratch_size(&self) -> u64 {
        self.scratch_size
    }
}

/// An algorithm, and what to run instead when its scratch cannot be had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AlgorithmConfig {
    /// The first choice.
    pub algorithm: AlgorithmDesc,
    /// One that needs no scratch, where there is one.
    pub fallback: Option<AlgorithmDesc>,
}

impl From<AlgorithmDesc> for AlgorithmConfig {
    fn from(algorithm: AlgorithmDesc) -> Self {
        Self { algorithm, fallback: None }
    }
}

/// For asking for an algorithm, where only its id counts.
impl From<AlgorithmId> for AlgorithmConfig {
    fn from(id: AlgorithmId) -> Self {
        AlgorithmDesc::new(id, false, 0).into()
    }
}
