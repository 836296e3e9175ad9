//! What the library knows of each element type. A format is one descriptor in `table.rs`, and the file
//! of its name in `shaders/wgsl/formats/`.

use wgemm_catalog::Types;

use super::blocks::Blocks;

#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub name: &'static str,
    /// Its `ggml_type` in a GGUF file, if it has one.
    pub gguf_id: Option<u32>,
    /// The elements in a block, and the bits that they take. A plain element is a block of one.
    pub block_len: u64,
    pub block_bits: u64,
    /// The bits of the unit in which kernels count addresses.
    pub unit_bits: u64,
    /// What the catalog's entries know it as.
    pub class: Types,
    pub kind: Kind,
}

/// What it decodes to. Two integers multiply as integers, and all other pairs as floats.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// Its mantissa has this many bits, without the leading one.
    Float {
        mantissa_bits: u32,
    },
    Minifloat(Minifloat),
    Integer {
        least: i32,
        greatest: i32,
    },
    Blocks(Blocks),
}

/// A signed float of a byte or less, every value of which f16 holds. Like an integer code, it
/// usually comes with scales.
#[derive(Clone, Copy, Debug)]
pub struct Minifloat {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    /// Its largest finite value.
    pub largest: u32,
}

impl Minifloat {
    /// Its least positive value is one over two to this power.
    pub const fn fraction_bits(self) -> u32 {
        (1 << (self.exponent_bits - 1)) - 2 + self.mantissa_bits
    }

    /// The value of an element's bits, where those are finite.
    pub fn decode(self, bits: u32) -> f32 {
        let exponent = bits >> self.mantissa_bits & ((1 << self.exponent_bits) - 1);
        let significand =
            bits % (1 << self.mantissa_bits) + (exponent.min(1) << self.mantissa_bits);
        let power = exponent.max(1) as i32 - 1 - self.fraction_bits() as i32;
        let is_negative = bits >> (self.exponent_bits + self.mantissa_bits) & 1 == 1;
        significand as f32 * 2f32.powi(power) * if is_negative { -1.0 } else { 1.0 }
    }
}

impl Descriptor {
    pub const fn in_gguf(self, id: u32) -> Self {
        Self { gguf_id: Some(id), ..self }
    }
}

const fn element(name: &'static str, bits: u64, class: Types, kind: Kind) -> Descriptor {
    Descriptor { name, gguf_id: None, block_len: 1, block_bits: bits, unit_bits: bits, class, kind }
}

pub const fn float(name: &'static str, bits: u64, mantissa_bits: u32, class: Types) -> Descriptor {
    element(name, bits, class, Kind::Float { mantissa_bits })
}

pub const fn minifloat(
    name: &'static str,
    [exponent_bits, mantissa_bits]: [u32; 2],
    largest: u32,
) -> Descriptor {
    let kind = Kind::Minifloat(Minifloat { exponent_bits, mantissa_bits, largest });
    element(name, (1 + exponent_bits + mantissa_bits) as u64, Types::MINIFLOATS, kind)
}

pub const fn integer(name: &'static str, bits: u64, least: i32, greatest: i32) -> Descriptor {
    let class = if bits < 8 { Types::INT4 } else { Types::INT8 };
    element(name, bits, class, Kind::Integer { least, greatest })
}

pub const fn blocks(name: &'static str, [weights, bytes]: [u64; 2], blocks: Blocks) -> Descriptor {
    Descriptor {
        block_len: weights,
        // Every loader reads at least whole words, so it needs no more alignment than that.
        unit_bits: 8 * if blocks.alignment < 4 { blocks.alignment } else { 4 },
        ..element(name, 8 * bytes, Types::BLOCKS, Kind::Blocks(blocks))
    }
}
