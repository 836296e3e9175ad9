//! ggml's codebooks. `codebooks/README.md` has their source, their licence and their layout.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codebook {
    Iq1,
    Iq2Xxs,
    Iq2Xs,
    Iq2S,
    Iq3Xxs,
    Iq3S,
}

impl Codebook {
    /// Its entries, as kernels read them. There is one for each value of an index's bits.
    pub const fn bytes(self) -> &'static [u8] {
        match self {
            Self::Iq1 => include_bytes!("../../codebooks/iq1.bin"),
            Self::Iq2Xxs => include_bytes!("../../codebooks/iq2_xxs.bin"),
            Self::Iq2Xs => include_bytes!("../../codebooks/iq2_xs.bin"),
            Self::Iq2S => include_bytes!("../../codebooks/iq2_s.bin"),
            Self::Iq3Xxs => include_bytes!("../../codebooks/iq3_xxs.bin"),
            Self::Iq3S => include_bytes!("../../codebooks/iq3_s.bin"),
        }
    }

    pub const fn entry_words(self) -> u32 {
        match self {
            Self::Iq2Xxs | Self::Iq2Xs | Self::Iq2S => 2,
            Self::Iq1 | Self::Iq3Xxs | Self::Iq3S => 1,
        }
    }

    /// The largest magnitude of a code that is made from it.
    pub const fn largest_code(self) -> u64 {
        match self {
            Self::Iq1 => 9,
            Self::Iq2Xxs | Self::Iq2Xs | Self::Iq2S => 43,
            Self::Iq3Xxs => 62,
            Self::Iq3S => 15,
        }
    }
}
