//! What the library knows of each element type. A format is one descriptor here, and the file of
//! its name in `shaders/wgsl/formats/`.

use wgemm_catalog::Types;

#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub name: &'static str,
    /// The elements in a block, and the bits that they take. A plain element is a block of one.
    pub block_len: u64,
    pub block_bits: u64,
    /// What the catalog's entries know it as.
    pub class: Types,
    pub kind: Kind,
}

/// What it decodes to. Two integers multiply as integers, and all other pairs as floats.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Float,
    Integer { least: i32, greatest: i32 },
    Blocks(Blocks),
}

/// A format whose blocks carry their own scales. A weight is `code * scale - minimum`.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    /// Each byte range that its decoder fetches starts on a multiple of this, if the first block does.
    pub alignment: u64,
    /// How many neighbours share a scale.
    pub scale_len: u64,
    pub has_minimums: bool,
    /// The largest magnitude of a code.
    pub largest_code: u64,
    /// How many pieces of 16 weights, 32 apart, keep their bits in the same bytes.
    pub pieces: u64,
    /// The file of `formats/families/` with what its decoder shares with others.
    pub family: Option<&'static str>,
}

impl Blocks {
    /// 32 weights with one f16 scale.
    pub const fn small(largest_code: u64) -> Self {
        Self {
            alignment: 2,
            scale_len: 32,
            has_minimums: false,
            largest_code,
            pieces: 1,
            family: None,
        }
    }

    /// The same with at least four bits of each code in a nibble.
    pub const fn nibbles(largest_code: u64) -> Self {
        Self { family: Some("nibbles"), ..Self::small(largest_code) }
    }

    /// The same with an f16 minimum.
    pub const fn with_minimum(largest_code: u64) -> Self {
        Self { alignment: 4, has_minimums: true, ..Self::nibbles(largest_code) }
    }

    /// 256 weights in eight sub-blocks, each with a scale and a minimum of six bits.
    pub const fn six_bit_factors(largest_code: u64) -> Self {
        let family = Some("six_bit_factors");
        Self { alignment: 16, pieces: 2, family, ..Self::with_minimum(largest_code) }
    }

    /// What an operand's first byte must be a multiple of. Every loader reads at least whole words.
    pub const fn least_alignment(self) -> u64 {
        if self.alignment < 4 { self.alignment } else { 4 }
    }

    /// The widest load that pays. Blocks that are not aligned start anywhere in a load, and
    /// picking them out of 16 bytes costs more than that load saves.
    pub const fn load_bytes(self) -> u64 {
        if self.alignment == 16 { 16 } else { 8 }
    }
}

pub const fn float(name: &'static str, bits: u64, class: Types) -> Descriptor {
    Descriptor { name, block_len: 1, block_bits: bits, class, kind: Kind::Float }
}

pub const fn integer(name: &'static str, bits: u64, least: i32, greatest: i32) -> Descriptor {
    let class = if bits < 8 { Types::INT4 } else { Types::INT8 };
    let kind = Kind::Integer { least, greatest };
    Descriptor { name, block_len: 1, block_bits: bits, class, kind }
}

pub const fn blocks(name: &'static str, weights: u64, bytes: u64, blocks: Blocks) -> Descriptor {
    let (class, kind) = (Types::BLOCKS, Kind::Blocks(blocks));
    Descriptor { name, block_len: weights, block_bits: 8 * bytes, class, kind }
}
