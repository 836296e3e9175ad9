//! ggml's block formats, a whole block at a time.

use wgemm::DType;
use wgemm::half::f16;

/// Where a block keeps its f16 factors, in bytes.
fn factor_places(dtype: DType) -> &'static [usize] {
    match dtype {
        DType::Q4_1 | DType::Q5_1 | DType::Q4K | DType::Q5K => &[0, 2],
        DType::Q6K => &[208],
        _ => &[0],
    }
}

/// Sets a block's f16 scale, and the factor of its minimums if it has any.
pub fn set_factors(dtype: DType, block: &mut [u8], factors: [f64; 2]) {
    for (&at, factor) in factor_places(dtype).iter().zip(factors) {
        block[at..at + 2].copy_from_slice(&f16::from_f64(factor).to_le_bytes());
    }
}

/// The size of each weight as the accuracy contract counts it: that of its code's part, plus its minimum's.
pub fn sizes(dtype: DType, block: &[u8]) -> Vec<f64> {
    let mut without_minimums = block.to_vec();
    for &at in &factor_places(dtype)[1..] {
        without_minimums[at..at + 2].fill(0);
    }
    let parts = dequantize(dtype, block).into_iter().zip(dequantize(dtype, &without_minimums));
    parts.map(|(weight, scaled_code)| scaled_code.abs() + (weight - scaled_code).abs()).collect()
}

/// About the most that a block's f16 factor is multiplied by.
pub fn largest_code(dtype: DType) -> f64 {
    match dtype {
        DType::Q4_0 | DType::Q4_1 | DType::Q5_0 | DType::Q5_1 => 16.0,
        DType::Q8_0 => 128.0,
        _ => 1024.0,
    }
}

/// The weights of one block.
pub fn dequantize(dtype: DType, block: &[u8]) -> Vec<f64> {
    let half = |at: usize| f16::from_le_bytes([block[at], block[at + 1]]).to_f64();
    let d = half(factor_places(dtype)[0]);
    match dtype {
        DType::Q8_0 => block[2..34].iter().map(|byte| d * f64::from(byte.cast_signed())).collect(),
        DType::Q4_0 => planes(&block[2..18], 16, 4).map(|code| d * (code - 8.0)).collect(),
        DType::Q5_0 => {
            let codes = planes(&block[6..22], 16, 4).zip(planes(&block[2..6], 1, 1));
            codes.map(|(low, high)| d * (low + 16.0 * high - 16.0)).collect()
        }
        DType::Q4_1 => planes(&block[4..20], 16, 4).map(|code| d * code + half(2)).collect(),
        DType::Q5_1 => {
            let codes = planes(&block[8..24], 16, 4).zip(planes(&block[4..8], 1, 1));
            codes.map(|(low, high)| d * (low + 16.0 * high) + half(2)).collect()
        }
        DType::Q6K => {
            let codes =
                planes(&block[..128], 64, 4).zip(planes(&block[128..192], 32, 2)).enumerate();
            codes
                .map(|(i, (low, high))| {
                    d * f64::from(block[192 + i / 16].cast_signed()) * (low + 16.0 * high - 32.0)
                })
                .collect()
        }
        DType::Q4K | DType::Q5K => {
            let (nibbles, fifths) = if dtype == DType::Q4K {
                (&block[16..144], &[0; 32][..])
            } else {
                (&block[48..176], &block[16..48])
            };
            // Eight scales, then eight minimums, of six bits each.
            let six_bits = |kind: usize, part: usize| match &block[4..16] {
                packed if part < 4 => packed[4 * kind + part] % 64,
                packed => {
                    (packed[4 + part] >> (4 * kind)) % 16 + packed[4 * kind + part - 4] / 64 * 16
                }
            };
            let weight = |(i, (low, high)): (usize, (f64, f64))| {
                d * f64::from(six_bits(0, i / 32)) * (low + 16.0 * high)
                    - half(2) * f64::from(six_bits(1, i / 32))
            };
            planes(nibbles, 32, 4).zip(planes(fifths, 32, 1)).enumerate().map(weight).collect()
        }
        _ => unreachable!("{dtype} has no blocks"),
    }
}

/// For each `width` bytes: the lowest `bits` of them all, then the next, and so on.
fn planes(bytes: &[u8], width: usize, bits: usize) -> impl Iterator<Item = f64> {
    bytes.chunks(width).flat_map(move |chunk| {
        (0..8).step_by(bits).flat_map(move |shift| {
            chunk.iter().map(move |byte| f64::from((byte >> shift) % (1 << bits)))
        })
    })
}
