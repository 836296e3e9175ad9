//! Red zones and poison: what to write before a run, and what to check after it.

use std::ops::Range;

use crate::layout::Tree;
use crate::{Damage, Key, Layout};

/// The word that fills pieces. It reads as NaN in f16, bf16, f32 and f64.
pub const POISON: u32 = 0x7FF1_7FF1;

/// The word that fills red zones. It is a NaN too, but not [`POISON`], so that copying an
/// unwritten piece over a red zone shows.
pub const RED_ZONE: u32 = 0xFFD5_FFD5;

/// Bytes to fill before a protected run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    /// Offsets from the start of the storage.
    pub bytes: Range<u64>,
    /// [`POISON`] or [`RED_ZONE`]. Byte `i` of the storage takes little-endian byte `i % 4` of it.
    pub word: u32,
}

impl<K: Key> Layout<K> {
    /// What to write before a run, in rising order, covering the whole layout.
    /// Empty unless the layout is protected.
    pub fn fills(&self) -> Vec<Fill> {
        let mut fills: Vec<Fill> = Vec::new();
        for region in self.regions() {
            let word = if region.guards.is_some() { RED_ZONE } else { POISON };
            match fills.last_mut() {
                Some(last) if last.word == word => last.bytes.end = region.bytes.end,
                _ => fills.push(Fill { bytes: region.bytes, word }),
            }
        }
        fills
    }

    /// Writes [`Self::fills`] into host memory, as far as `storage` reaches.
    pub fn fill(&self, storage: &mut [u8]) {
        for Fill { bytes, word } in self.fills() {
            for at in bytes.start..bytes.end.min(storage.len() as u64) {
                storage[at as usize] = byte_at(word, at);
            }
        }
    }

    /// Checks the red zones in the storage's bytes after a run, and names the first damaged piece.
    pub fn check(&self, storage: &[u8]) -> Result<(), Damage> {
        let (needed, available) = (self.size(), storage.len() as u64);
        if available < needed {
            return Err(Damage::Short { needed, available });
        }
        for Region { mut bytes, guards } in self.regions() {
            if let Some((path, piece)) = guards
                && let Some(at) = bytes.find(|&at| storage[at as usize] != byte_at(RED_ZONE, at))
            {
                let offset = at as i64 - piece.start as i64;
                return Err(Damage::Overrun { path, size: piece.end - piece.start, offset });
            }
        }
        Ok(())
    }

    fn regions(&self) -> Vec<Region> {
        let mut regions = Vec::new();
        if self.tree.red_zone.is_some() {
            list_regions(&self.tree, 0, "", &mut regions);
        }
        regions
    }
}

/// A piece, or a red zone with the path and bytes of the piece that it guards.
struct Region {
    bytes: Range<u64>,
    guards: Option<(String, Range<u64>)>,
}

fn list_regions(tree: &Tree, base: u64, prefix: &str, regions: &mut Vec<Region>) {
    for piece in &tree.pieces {
        let path = format!("{prefix}{}", piece.name);
        let bytes = base + piece.bytes.start..base + piece.bytes.end;
        let zone =
            |zone: Range<u64>| Region { bytes: zone, guards: Some((path.clone(), bytes.clone())) };
        regions.push(zone(base + piece.guarded.start..bytes.start));
        match &piece.nested {
            Some((_, child)) => list_regions(child, bytes.start, &format!("{path}/"), regions),
            None => regions.push(Region { bytes: bytes.clone(), guards: None }),
        }
        regions.push(zone(bytes.end..base + piece.guarded.end));
    }
}

fn byte_at(word: u32, offset: u64) -> u8 {
    word.to_le_bytes()[(offset % 4) as usize]
}
