//! ggml's block formats whose weights come from a codebook.

use wgemm::DType;
use wgemm::half::f16;

use super::blocks::{planes, scaled};

macro_rules! codebook {
    ($name:literal) => {
        include_bytes!(concat!("../../../crates/gemm/codebooks/", $name, ".bin"))
    };
}

/// The weights of one block.
pub fn dequantize(dtype: DType, block: &[u8]) -> Vec<f64> {
    // The number in `count` bits, from bit `first` after the byte `at`.
    let field = |at: usize, first: usize, count: usize| -> usize {
        let bit = |i: usize| usize::from(block[at + i / 8] >> (i % 8) & 1);
        (0..count).map(|i| bit(first + i) << i).sum()
    };
    let d = f16::from_bits(field(0, 0, 16) as u16).to_f64();
    let odd = |scale: usize| (2 * scale + 1) as f64;
    match dtype {
        DType::IQ2XXS => {
            let indices = (0..32).map(|i| field(2 + i / 4 * 8, i % 4 * 8, 8));
            let signs = (0..32).map(|i| with_parity(field(6 + i / 4 * 8, i % 4 * 7, 7)));
            let scales = (0..8).map(|i| d * odd(field(6 + 8 * i, 28, 4)) / 8.0);
            scaled(signed(codebook!("iq2_xxs"), 8, indices, signs), scales, 32)
        }
        DType::IQ2XS => {
            let indices = (0..32).map(|i| field(2, 16 * i, 9));
            let signs = (0..32).map(|i| with_parity(field(2, 16 * i + 9, 7)));
            let scales = (0..16).map(|i| d * odd(field(66, 4 * i, 4)) / 8.0);
            scaled(signed(codebook!("iq2_xs"), 8, indices, signs), scales, 16)
        }
        DType::IQ2S => {
            let indices = (0..32).map(|i| field(2, 8 * i, 8) + 256 * field(66, 2 * i, 2));
            let signs = (0..32).map(|i| field(34, 8 * i, 8));
            let scales = (0..16).map(|i| d * odd(field(74, 4 * i, 4)) / 8.0);
            scaled(signed(codebook!("iq2_s"), 8, indices, signs), scales, 16)
        }
        DType::IQ3XXS => {
            let indices = (0..64).map(|i| field(2, 8 * i, 8));
            let signs = (0..32).map(|i| with_parity(field(66 + i / 4 * 4, i % 4 * 7, 7)));
            let scales = (0..8).map(|i| d * odd(field(66 + 4 * i, 28, 4)) / 4.0);
            scaled(signed(codebook!("iq3_xxs"), 4, indices, signs), scales, 32)
        }
        DType::IQ3S => {
            let indices = (0..64).map(|i| field(2, 8 * i, 8) + 256 * field(66, i, 1));
            let signs = (0..32).map(|i| field(74, 8 * i, 8));
            let scales = (0..8).map(|i| d * odd(field(106, 4 * i, 4)));
            scaled(signed(codebook!("iq3_s"), 4, indices, signs), scales, 32)
        }
        DType::IQ1S => {
            let entry = |i: usize| {
                let index = field(2, 8 * i, 8) + 256 * field(34 + i / 4 * 2, i % 4 * 3, 3);
                moved_entry(index, field(34 + i / 4 * 2, 15, 1))
            };
            let scales = (0..8).map(|i| d * odd(field(34 + 2 * i, 12, 3)));
            scaled((0..32).flat_map(entry), scales, 32)
        }
        DType::IQ1M => {
            let d_bits: usize = (0..4).map(|i| field(48 + 2 * i, 12, 4) << (4 * i)).sum();
            let d = f16::from_bits(d_bits as u16).to_f64();
            let entry = |i: usize| {
                moved_entry(field(0, 8 * i, 8) + 256 * field(32, 4 * i, 3), field(32, 4 * i + 3, 1))
            };
            let scales = (0..16).map(|i| d * odd(field(48 + i / 4 * 2, i % 4 * 3, 3)));
            scaled((0..32).flat_map(entry), scales, 16)
        }
        _ => unreachable!("{dtype} has no blocks"),
    }
}

/// Eight signs from seven, with an even count of minuses.
fn with_parity(signs: usize) -> usize {
    signs + 128 * (signs.count_ones() as usize % 2)
}

/// Entries of `length` magnitudes, with a byte of signs for each eight.
fn signed(
    codebook: &[u8],
    length: usize,
    indices: impl Iterator<Item = usize>,
    signs: impl Iterator<Item = usize>,
) -> impl Iterator<Item = f64> {
    let magnitudes = indices.flat_map(move |index| &codebook[index * length..][..length]);
    let signs = signs.flat_map(|byte| (0..8).map(move |bit| [1.0, -1.0][byte >> bit & 1]));
    magnitudes.zip(signs).map(|(&magnitude, sign)| f64::from(magnitude) * sign)
}

/// An entry of IQ1, moved up or down by an eighth.
fn moved_entry(index: usize, down: usize) -> impl Iterator<Item = f64> {
    let entry = &codebook!("iq1")[4 * index..][..4];
    planes(entry, 4, 4).map(move |plus_one| plus_one - 1.0 + [0.125, -0.125][down])
}
