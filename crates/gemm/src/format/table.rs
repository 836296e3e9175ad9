//! The descriptor of each type.

use wgemm_catalog::Types;

use super::DType;
use super::blocks::{Blocks, Codes, Scales};
use super::codebook::Codebook::{Iq1, Iq2S, Iq2Xs, Iq2Xxs, Iq3S, Iq3Xxs};
use super::descriptor::{Descriptor, blocks, float, integer, minifloat};

const Q8_0: Blocks = Blocks { families: &["leading_scale"], ..Blocks::plain(128) };
const Q2_K: Blocks = Blocks { alignment: 4, has_minimums: true, ..Blocks::bit_pairs(3) };
const IQ4_NL: Blocks =
    Blocks { codes: Codes::Levels, extra_work: [0.42, 0.5], ..Blocks::nibbles(127) };
const IQ4_XS: Blocks = Blocks { alignment: 8, families: &["nibbles"], ..IQ4_NL };
const IQ3_XXS: Blocks = Blocks { extra_work: [0.7, 0.75], ..Blocks::looked_up(Iq3Xxs, 32, 2) };
const IQ1_M: Blocks =
    Blocks { alignment: 4, extra_work: [1.0, 0.85], ..Blocks::looked_up(Iq1, 16, 3) };
const TQ1_0: Blocks = Blocks { scale_len: 16, extra_work: [0.85, 1.35], ..Blocks::plain(1) };
const TQ2_0: Blocks = Blocks { scale_len: 32, ..Blocks::bit_pairs(2) };
const FP4: Blocks = Blocks { codes: Codes::E2m1, extra_work: [0.1, 0.15], ..Blocks::plain(6) };
const MXFP4: Blocks =
    Blocks { alignment: 1, scales: Scales::PowersOfTwo, families: &["nibbles"], ..FP4 };
const NVFP4: Blocks = Blocks { alignment: 4, scale_len: 16, ..FP4 };

impl DType {
    #[rustfmt::skip]
    pub(super) const fn descriptor(self) -> &'static Descriptor {
        match self {
            Self::F32 => const { &float("f32", 32, 23, Types::F32).in_gguf(0) },
            Self::F16 => const { &float("f16", 16, 10, Types::F16).in_gguf(1) },
            Self::BF16 => const { &float("bf16", 16, 7, Types::BF16).in_gguf(30) },
            Self::S32 => const { &integer("s32", 32, i32::MIN, i32::MAX).in_gguf(26) },
            Self::S8 => const { &integer("s8", 8, -128, 127).in_gguf(24) },
            Self::U8 => const { &integer("u8", 8, 0, 255) },
            Self::S4 => const { &integer("s4", 4, -8, 7) },
            Self::U4 => const { &integer("u4", 4, 0, 15) },
            Self::Q4_0 => const { &blocks("q4_0", [32, 18], Blocks::nibbles(8)).in_gguf(2) },
            Self::Q5_0 => const { &blocks("q5_0", [32, 22], Blocks::nibbles(16)).in_gguf(6) },
            Self::Q8_0 => const { &blocks("q8_0", [32, 34], Q8_0).in_gguf(8) },
            Self::Q4K => const { &blocks("q4_k", [256, 144], Blocks::six_bit_factors(15)).in_gguf(12) },
            Self::Q5K => const { &blocks("q5_k", [256, 176], Blocks::six_bit_factors(31)).in_gguf(13) },
            Self::Q6K => const { &blocks("q6_k", [256, 210], Blocks::bit_pairs(32)).in_gguf(14) },
            Self::Q4_1 => const { &blocks("q4_1", [32, 20], Blocks::with_minimum(15)).in_gguf(3) },
            Self::Q5_1 => const { &blocks("q5_1", [32, 24], Blocks::with_minimum(31)).in_gguf(7) },
            Self::Q2K => const { &blocks("q2_k", [256, 84], Q2_K).in_gguf(10) },
            Self::Q3K => const { &blocks("q3_k", [256, 110], Blocks::bit_pairs(4)).in_gguf(11) },
            Self::IQ4NL => const { &blocks("iq4_nl", [32, 18], IQ4_NL).in_gguf(20) },
            Self::IQ4XS => const { &blocks("iq4_xs", [256, 136], IQ4_XS).in_gguf(23) },
            Self::IQ3XXS => const { &blocks("iq3_xxs", [256, 98], IQ3_XXS).in_gguf(18) },
            Self::IQ3S => const { &blocks("iq3_s", [256, 110], Blocks::looked_up(Iq3S, 32, 0)).in_gguf(21) },
            Self::IQ2XXS => const { &blocks("iq2_xxs", [256, 66], Blocks::looked_up(Iq2Xxs, 32, 3)).in_gguf(16) },
            Self::IQ2XS => const { &blocks("iq2_xs", [256, 74], Blocks::looked_up(Iq2Xs, 16, 3)).in_gguf(17) },
            Self::IQ2S => const { &blocks("iq2_s", [256, 82], Blocks::looked_up(Iq2S, 16, 3)).in_gguf(22) },
            Self::IQ1S => const { &blocks("iq1_s", [256, 50], Blocks::looked_up(Iq1, 32, 3)).in_gguf(19) },
            Self::IQ1M => const { &blocks("iq1_m", [256, 56], IQ1_M).in_gguf(29) },
            Self::TQ1_0 => const { &blocks("tq1_0", [256, 54], TQ1_0).in_gguf(34) },
            Self::TQ2_0 => const { &blocks("tq2_0", [256, 66], TQ2_0).in_gguf(35) },
            Self::MXFP4 => const { &blocks("mxfp4", [32, 17], MXFP4).in_gguf(39) },
            Self::NVFP4 => const { &blocks("nvfp4", [64, 36], NVFP4).in_gguf(40) },
            Self::S2 => const { &integer("s2", 2, -2, 1) },
            Self::U2 => const { &integer("u2", 2, 0, 3) },
            Self::F8E4M3 => const { &minifloat("f8_e4m3", [4, 3], 448) },
            Self::F8E5M2 => const { &minifloat("f8_e5m2", [5, 2], 57344) },
            Self::F4E2M1 => const { &minifloat("f4_e2m1", [2, 1], 6) },
            Self::E8M0 => const { &float("e8m0", 8, 0, Types::F32) },
        }
    }
}
