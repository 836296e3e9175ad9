//! The constants and the files that decode an element type, and encode it.

use super::compose::Scope;
use crate::format::{Codes, DType};

/// The workgroup memory of `bits/levels.wgsl`.
pub const LEVELS_BYTES: u32 = 64;

pub fn compose_format(scope: &mut Scope<'_>, dtype: DType) {
    let bits = dtype.unit_bits() as u32;
    let is_narrow_integer = dtype.is_integer() && bits < 32;
    scope
        .constant("BITS", bits)
        .constant("LANES", 32 / bits)
        .constant("MASK", u32::MAX >> (32 - bits))
        .constant("IS_SIGNED", dtype.integer_range().is_some_and(|(least, _)| least < 0))
        .constant("HAS_NAN", dtype.has_nan())
        .constant("LARGEST_CODE", largest_positive(dtype))
        .constant("CODES_ARE_E2M1", dtype.codes() == Some(Codes::E2m1))
        .constant("IS_BLOCKS", dtype.is_blocks())
        .constant("BLOCK_LENGTH", dtype.block_len() as u32)
        .constant("FRACTION_BITS", dtype.scale_fraction_bits())
        .include(&format!(
            "formats/{}.wgsl",
            if is_narrow_integer { "integer" } else { dtype.name() }
        ));
    if dtype.is_minifloat() {
        scope.include("formats/families/minifloats.wgsl");
    }
    for family in dtype.blocks().map_or(&[][..], |blocks| blocks.families) {
        scope.include(&format!("formats/families/{family}.wgsl"));
    }
}

/// Whether a kernel that reads this type keeps IQ4's levels in workgroup memory.
pub fn has_levels(dtype: DType) -> bool {
    dtype.codes() == Some(Codes::Levels)
}

fn largest_positive(dtype: DType) -> u32 {
    dtype.integer_range().map_or(dtype.largest_code() as u32, |(_, greatest)| greatest as u32)
}
