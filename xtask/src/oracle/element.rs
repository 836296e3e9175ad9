//! Elements that are not in blocks: their bits, and the numbers that those stand for.

use wgemm::DType;
use wgemm::half::{bf16, f16};

/// A float of 8 or 4 bits, as OCP defines it.
#[derive(Clone, Copy)]
struct Minifloat {
    mantissa_bits: i32,
    /// That of its least normal value.
    least_exponent: i32,
    largest: f64,
}

fn minifloat(dtype: DType) -> Option<Minifloat> {
    let (mantissa_bits, least_exponent, largest) = match dtype {
        DType::F8E4M3 => (3, -6, 448.0),
        DType::F8E5M2 => (2, -14, 57344.0),
        DType::F4E2M1 => (1, 0, 6.0),
        _ => return None,
    };
    Some(Minifloat { mantissa_bits, least_exponent, largest })
}

pub fn bits(dtype: DType) -> usize {
    dtype.bytes(8) as usize
}

/// The largest value of an integer type or a minifloat.
pub fn largest(dtype: DType) -> Option<f64> {
    let of_integers = dtype.integer_range().map(|(_, most)| most.into());
    minifloat(dtype).map(|it| it.largest).or(of_integers)
}

/// The bits of element `index`.
pub fn read(dtype: DType, bytes: &[u8], index: usize) -> u32 {
    let (bits, first) = (bits(dtype), index * bits(dtype));
    let holders = bytes[first / 8..][..bits.div_ceil(8)].iter().rev();
    let word = holders.fold(0, |word, &byte| word << 8 | u32::from(byte));
    word >> (first % 8) & u32::MAX >> (32 - bits)
}

pub fn write(dtype: DType, bytes: &mut [u8], index: usize, element: u32) {
    let (bits, first) = (bits(dtype), index * bits(dtype));
    if bits >= 8 {
        bytes[first / 8..][..bits / 8].copy_from_slice(&element.to_le_bytes()[..bits / 8]);
    } else {
        let (byte, mask) = (&mut bytes[first / 8], ((1 << bits) - 1) << (first % 8));
        *byte = *byte & !mask | (element as u8) << (first % 8) & mask;
    }
}

pub fn decode(dtype: DType, element: u32) -> f64 {
    let unused = 32 - bits(dtype);
    match (dtype, minifloat(dtype)) {
        (DType::F32, _) => f32::from_bits(element).into(),
        (DType::F16, _) => f16::from_bits(element as u16).to_f64(),
        (DType::BF16, _) => bf16::from_bits(element as u16).to_f64(),
        (DType::F8E5M2, _) => f16::from_bits((element << 8) as u16).to_f64(),
        (DType::F8E4M3, _) if element % 128 == 127 => f64::NAN,
        (DType::E8M0, _) => match element {
            0 => 0.0,
            255 => f64::NAN,
            _ => 2f64.powi(element as i32 - 127),
        },
        (_, Some(Minifloat { mantissa_bits, least_exponent, .. })) => {
            let (sign, one) = (1 << (bits(dtype) - 1), 1 << mantissa_bits);
            let binades = (element % sign / one).saturating_sub(1);
            let steps = f64::from(element % sign - binades * one);
            let magnitude = steps * 2f64.powi(least_exponent + binades as i32 - mantissa_bits);
            if element < sign { magnitude } else { -magnitude }
        }
        _ if dtype.integer_range().is_some_and(|(least, _)| least < 0) => {
            ((element << unused).cast_signed() >> unused).into()
        }
        _ => element.into(),
    }
}

/// Floats round to nearest even, and minifloats saturate. An e8m0 rounds down, and an integer must fit.
pub fn encode(dtype: DType, value: f64) -> u32 {
    let value32 = value as f32;
    match (dtype, minifloat(dtype)) {
        (DType::F32, _) => value32.to_bits(),
        (DType::F16, _) => f16::from_f32(value32).to_bits().into(),
        (DType::BF16, _) => bf16::from_f32(value32).to_bits().into(),
        (DType::E8M0, _) => value32.abs().to_bits() >> 23,
        (DType::F8E4M3 | DType::F8E5M2, _) if value.is_nan() => 0x7F,
        (_, Some(Minifloat { mantissa_bits, least_exponent, largest })) => {
            let magnitude = f64::from(value32.abs()).min(largest);
            let exponent = (magnitude.log2().floor() as i32).max(least_exponent);
            let steps = (magnitude * 2f64.powi(mantissa_bits - exponent)).round_ties_even() as u32;
            let sign = u32::from(value < 0.0) << (bits(dtype) - 1);
            sign | (steps + (((exponent - least_exponent) as u32) << mantissa_bits))
        }
        _ => (value as i32).cast_unsigned(),
    }
}

/// The value that is stored for a number. Integers round to nearest even, and saturate.
pub fn stored(dtype: DType, value: f64) -> f64 {
    match dtype.integer_range() {
        Some((least, most)) => value.round_ties_even().clamp(least.into(), most.into()),
        None => decode(dtype, encode(dtype, value)),
    }
}
