//! ggml's block formats, a whole block at a time.

use wgemm::DType;
use wgemm::half::f16;

use super::{codebooks, element};

const IQ4_LEVELS: [i8; 16] =
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// Where a block keeps its f16 factors, in bytes.
fn factor_places(dtype: DType) -> &'static [usize] {
    match dtype {
        DType::Q4_1 | DType::Q5_1 | DType::Q4K | DType::Q5K => &[0, 2],
        DType::Q2K => &[80, 82],
        DType::Q3K => &[108],
        DType::Q6K => &[208],
        DType::TQ1_0 => &[52],
        DType::TQ2_0 => &[64],
        _ => &[0],
    }
}

/// Sets a block's scale, and the factor of its minimums if it has any. f16 factors stay finite.
pub fn set_factors(dtype: DType, block: &mut [u8], factors: [f64; 2]) {
    let halves = factors.map(|factor| f16::from_f64(factor.clamp(-65504.0, 65504.0)).to_bits());
    match dtype {
        DType::MXFP4 => block[0] = element::encode(DType::E8M0, factors[0]) as u8,
        DType::NVFP4 => {
            for (byte, factor) in block.iter_mut().zip([0, 1, 1, 0].map(|i| factors[i].abs())) {
                *byte = element::encode(DType::F8E4M3, factor) as u8;
            }
        }
        DType::IQ1M => {
            for (i, pair) in block[48..].chunks_mut(2).enumerate() {
                pair[1] = pair[1] % 16 + (halves[0] >> (4 * i)) as u8 % 16 * 16;
            }
        }
        _ => {
            for (&at, half) in factor_places(dtype).iter().zip(halves) {
                block[at..at + 2].copy_from_slice(&half.to_le_bytes());
            }
        }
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

/// About the most that a block's factor is multiplied by.
pub fn largest_code(dtype: DType) -> f64 {
    match dtype {
        DType::Q4_0 | DType::Q4_1 | DType::Q5_0 | DType::Q5_1 => 16.0,
        DType::TQ1_0 | DType::TQ2_0 => 1.0,
        DType::MXFP4 | DType::NVFP4 => 4.0,
        DType::Q2K | DType::IQ1S | DType::IQ1M => 32.0,
        DType::Q8_0 | DType::Q3K | DType::IQ4NL | DType::IQ2XXS | DType::IQ2XS | DType::IQ2S => {
            128.0
        }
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
        DType::Q2K => {
            let weight = |(i, code): (usize, f64)| {
                d * f64::from(block[i / 16] % 16) * code - half(82) * f64::from(block[i / 16] / 16)
            };
            planes(&block[16..80], 32, 2).enumerate().map(weight).collect()
        }
        DType::Q3K => {
            let scales = planes(&block[96..104], 8, 4).zip(planes(&block[104..108], 4, 2));
            let codes = planes(&block[32..96], 32, 2).zip(planes(&block[..32], 32, 1));
            scaled(
                codes.map(|(low, high)| low + 4.0 * high - 4.0),
                scales.map(|(low, high)| d * (low + 16.0 * high - 32.0)),
                16,
            )
        }
        DType::IQ4NL => planes(&block[2..], 16, 4).map(|code| d * level(code)).collect(),
        DType::IQ4XS => {
            let scales = planes(&block[4..8], 1, 4).zip(planes(&block[2..4], 1, 2));
            let scales = scales.map(|(low, high)| d * (low + 16.0 * high - 32.0));
            scaled(planes(&block[8..], 16, 4).map(level), scales, 32)
        }
        DType::TQ2_0 => planes(&block[..64], 32, 2).map(|code| d * (code - 1.0)).collect(),
        DType::TQ1_0 => {
            let parts = [(&block[..32], 5), (&block[32..48], 5), (&block[48..52], 4)];
            let digits = parts.into_iter().flat_map(|(bytes, count)| ternary_digits(bytes, count));
            digits.map(|digit| d * (digit - 1.0)).collect()
        }
        DType::MXFP4 => {
            let scale = element::decode(DType::E8M0, block[0].into());
            planes(&block[1..], 16, 4).map(|code| scale * e2m1(code)).collect()
        }
        DType::NVFP4 => {
            let scale = |&byte: &u8| element::decode(DType::F8E4M3, byte.into()).max(0.0);
            scaled(planes(&block[4..], 8, 4).map(e2m1), block[..4].iter().map(scale), 16)
        }
        _ => codebooks::dequantize(dtype, block),
    }
}

/// Each `length` codes, times their own scale.
pub fn scaled(
    codes: impl Iterator<Item = f64>,
    scales: impl Iterator<Item = f64>,
    length: usize,
) -> Vec<f64> {
    let scales = scales.flat_map(|scale| std::iter::repeat_n(scale, length));
    codes.zip(scales).map(|(code, scale)| code * scale).collect()
}

fn level(code: f64) -> f64 {
    IQ4_LEVELS[code as usize].into()
}

fn e2m1(code: f64) -> f64 {
    element::decode(DType::F4E2M1, code as u32)
}

/// The first digit in base 3 of each byte over 256, then the second, and so on.
fn ternary_digits(bytes: &[u8], count: u32) -> impl Iterator<Item = f64> {
    let digit = |byte: u8, place: u32| f64::from(u32::from(byte) * 3u32.pow(place) / 256 % 3);
    (1..=count).flat_map(move |place| bytes.iter().map(move |&byte| digit(byte, place)))
}

/// For each `width` bytes: the lowest `bits` of them all, then the next, and so on.
pub fn planes(bytes: &[u8], width: usize, bits: usize) -> impl Iterator<Item = f64> {
    bytes.chunks(width).flat_map(move |chunk| {
        (0..8).step_by(bits).flat_map(move |shift| {
            chunk.iter().map(move |byte| f64::from((byte >> shift) % (1 << bits)))
        })
    })
}
