//! ggml's codebooks. `codebooks/README.md` has their source, their licence and their layout.

use half::f16;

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
    /// Its entries as kernels read them, one for each value of an index's bits. `in_halves` widens each
    /// quad of magnitudes to the elements (0, 2) and (1, 3) in f16.
    pub fn contents(self, in_halves: bool) -> Vec<u8> {
        let widen = |quad: &[u8]| [0, 2, 1, 3].map(|lane| f16::from(quad[lane]).to_le_bytes());
        match in_halves {
            true => self.bytes().chunks(4).flat_map(widen).flatten().collect(),
            false => self.bytes().to_vec(),
        }
    }

    /// Whether floats come faster from magnitudes in halves. Those spare instructions, but each lookup
    /// takes longer, and matrix units' main loops have only time enough for that in the smallest books.
    pub fn pays_in_halves(self, on_matrix_units: bool) -> bool {
        match self {
            Self::Iq1 => false,
            Self::Iq2Xxs | Self::Iq3Xxs => true,
            Self::Iq2Xs | Self::Iq2S | Self::Iq3S => !on_matrix_units,
        }
    }

    /// The bytes of its larger form.
    pub fn most_bytes(self) -> u64 {
        self.bytes().len() as u64 * if self.pays_in_halves(false) { 2 } else { 1 }
    }

    const fn bytes(self) -> &'static [u8] {
        match self {
            Self::Iq1 => include_bytes!("../../codebooks/iq1.bin"),
            Self::Iq2Xxs => include_bytes!("../../codebooks/iq2_xxs.bin"),
            Self::Iq2Xs => include_bytes!("../../codebooks/iq2_xs.bin"),
            Self::Iq2S => include_bytes!("../../codebooks/iq2_s.bin"),
            Self::Iq3Xxs => include_bytes!("../../codebooks/iq3_xxs.bin"),
            Self::Iq3S => include_bytes!("../../codebooks/iq3_s.bin"),
        }
    }

    pub const fn entry_words(self, in_halves: bool) -> u32 {
        let words = match self {
            Self::Iq2Xxs | Self::Iq2Xs | Self::Iq2S => 2,
            Self::Iq1 | Self::Iq3Xxs | Self::Iq3S => 1,
        };
        if in_halves { 2 * words } else { words }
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
