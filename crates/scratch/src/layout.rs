//! Placement: an offset for every booking.

use std::cmp::Reverse;
use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::registry::{Booking, Content, ErasedKeys};
use crate::{GrantError, Grantor, Key, Storage};

/// Where each piece of a [`Registry`](crate::Registry) lies. It prints as a tree.
#[derive(Clone, Debug)]
pub struct Layout<K> {
    keys: Vec<K>,
    pub(crate) tree: Tree,
}

/// One level of a layout. Offsets count from the start of this level.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub pieces: Vec<Piece>,
    pub size: u64,
    pub align: u64,
    pub red_zone: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub name: String,
    pub bytes: Range<u64>,
    /// The piece with its red zones, if it has any.
    pub guarded: Range<u64>,
    pub nested: Option<(ErasedKeys, Tree)>,
    align: u64,
    steps: RangeInclusive<u32>,
}

impl<K: Key> Layout<K> {
    pub(crate) fn new(keys: Vec<K>, bookings: &[Booking], red_zone: Option<u64>) -> Self {
        Self { keys, tree: Tree::new(bookings, red_zone) }
    }

    /// The bytes of storage that this layout needs.
    pub fn size(&self) -> u64 {
        self.tree.size
    }

    /// The storage must start on a multiple of this.
    pub fn align(&self) -> u64 {
        self.tree.align
    }

    /// Cuts `storage` into this layout's pieces.
    pub fn grant<S: Storage>(&self, storage: S) -> Result<Grantor<'_, K, S>, GrantError> {
        let (needed, available) = (self.size(), storage.size());
        if available < needed {
            return Err(GrantError::Short { needed, available });
        }
        match storage.address() % self.align() {
            0 => Ok(Grantor::new(&self.keys, &self.tree, storage)),
            excess => Err(GrantError::Misaligned { needed: self.align(), excess }),
        }
    }
}

impl Tree {
    pub const EMPTY: Self = Self { pieces: Vec::new(), size: 0, align: 1, red_zone: None };

    fn new(bookings: &[Booking], red_zone: Option<u64>) -> Self {
        let mut pieces: Vec<Piece> =
            bookings.iter().map(|booking| Piece::at_zero(booking, red_zone)).collect();
        match red_zone {
            Some(red_zone) => place_apart(&mut pieces, red_zone),
            None => place_sharing(&mut pieces),
        }
        Self {
            size: pieces.iter().map(|piece| piece.guarded.end).max().unwrap_or(0),
            align: pieces.iter().map(|piece| piece.align).max().unwrap_or(1),
            pieces,
            red_zone,
        }
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, base: u64, indent: &str) -> fmt::Result {
        for (i, piece) in self.pieces.iter().enumerate() {
            let last = i + 1 == self.pieces.len();
            let (branch, trunk) = if last { ("└─", "   ") } else { ("├─", "│  ") };
            let start = base + piece.bytes.start;
            write!(f, "\n{indent}{branch} {}: {} bytes at {start}", piece.name, piece.size())?;
            if piece.steps != (0..=u32::MAX) {
                write!(f, ", steps {:?}", piece.steps)?;
            }
            if let Some((_, tree)) = &piece.nested {
                tree.print(f, start, &format!("{indent}{trunk}"))?;
            }
        }
        Ok(())
    }
}

impl Piece {
    fn at_zero(booking: &Booking, red_zone: Option<u64>) -> Self {
        let (size, nested) = match &booking.content {
            Content::Bytes { size, .. } => (*size, None),
            Content::Nested { keys, bookings } => {
                let tree = Tree::new(bookings, red_zone);
                (tree.size, Some((keys.clone(), tree)))
            }
        };
        Self {
            name: booking.name.clone(),
            bytes: 0..size,
            guarded: 0..size,
            nested,
            align: booking.content.align(),
            steps: booking.steps.clone(),
        }
    }

    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn meets(&self, other: &Self) -> bool {
        self.steps.start() <= other.steps.end() && other.steps.start() <= self.steps.end()
    }
}

/// Largest first, each piece takes the lowest gap among those that are live with it.
fn place_sharing(pieces: &mut [Piece]) {
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_key(|&i| Reverse(pieces[i].size()));
    // Indices of the pieces placed so far, by rising offset.
    let mut placed: Vec<usize> = Vec::with_capacity(pieces.len());
    for i in order {
        let (size, align) = (pieces[i].size(), pieces[i].align);
        let mut start = 0;
        for other in placed.iter().map(|&j| &pieces[j]).filter(|other| other.meets(&pieces[i])) {
            if start + size <= other.bytes.start {
                break;
            }
            start = start.max(other.bytes.end.next_multiple_of(align));
        }
        pieces[i].bytes = start..start + size;
        pieces[i].guarded = start..start + size;
        placed.insert(placed.partition_point(|&j| pieces[j].bytes.start < start), i);
    }
}

/// In booking order. Padding joins the red zones, so that every byte is in a piece or a zone.
fn place_apart(pieces: &mut [Piece], red_zone: u64) {
    let mut end = 0u64;
    for piece in pieces {
        let start = (end + red_zone).next_multiple_of(piece.align);
        piece.bytes = start..start + piece.size();
        piece.guarded = end..(piece.bytes.end + red_zone).next_multiple_of(piece.align);
        end = piece.guarded.end;
    }
}

impl<K> fmt::Display for Layout<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes, aligned to {}", self.tree.size, self.tree.align)?;
        if let Some(red_zone) = self.tree.red_zone {
            write!(f, ", with red zones of {red_zone}")?;
        }
        self.tree.print(f, 0, "")
    }
}
