//! Run time: from a key to its piece of the storage.

use std::any::type_name;
use std::ops::Range;

use crate::layout::{Piece, Tree};
use crate::{GrantError, Key};

/// Hands out the pieces of one storage. Made by [`Layout::grant`](crate::Layout::grant).
///
/// A key that was never booked, or booked with zero bytes, grants `None`.
#[derive(Clone, Copy, Debug)]
pub struct Grantor<'a, K, S> {
    keys: &'a [K],
    tree: &'a Tree,
    storage: S,
}

static EMPTY: Tree = Tree::EMPTY;

impl<'a, K: Key, S> Grantor<'a, K, S> {
    pub(crate) fn new(keys: &'a [K], tree: &'a Tree, storage: S) -> Self {
        Self { keys, tree, storage }
    }

    /// The bytes of a piece, counted from the start of this grantor's storage.
    pub fn range(&self, key: &K) -> Option<Range<u64>> {
        self.find(key).map(|piece| piece.bytes.clone())
    }

    /// The least width of the red zone on each side of a piece: zero unless the layout is protected.
    pub fn red_zone(&self) -> u64 {
        self.tree.red_zone.unwrap_or(0)
    }

    fn find(&self, key: &K) -> Option<&'a Piece> {
        let index = self.keys.iter().position(|booked| booked == key)?;
        Some(&self.tree.pieces[index])
    }

    /// The keys, tree and bytes of the registry nested under `key`; all empty if there is none.
    fn find_nested<C: Key>(&self, key: &K) -> Result<(&'a [C], &'a Tree, Range<u64>), GrantError> {
        let Some(piece) = self.find(key) else {
            return Ok((&[], &EMPTY, 0..0));
        };
        let nested = piece.nested.as_ref().and_then(|(keys, tree)| {
            Some((keys.downcast_ref::<Vec<C>>()?.as_slice(), tree, piece.bytes.clone()))
        });
        nested.ok_or_else(|| GrantError::NotNested {
            key: piece.name.clone(),
            expected: type_name::<C>(),
        })
    }
}

/// Host memory.
impl<'a, K: Key> Grantor<'a, K, &mut [u8]> {
    /// One piece.
    pub fn piece(&mut self, key: &K) -> Option<&mut [u8]> {
        let range = host_range(self.range(key)?);
        Some(&mut self.storage[range])
    }

    /// Several pieces at once. It is an error if two of them share bytes.
    pub fn pieces<const N: usize>(
        &mut self,
        keys: [&K; N],
    ) -> Result<[Option<&mut [u8]>; N], GrantError> {
        let found = keys.map(|key| self.find(key));
        let mut order: [usize; N] = std::array::from_fn(|i| i);
        order.sort_by_key(|&i| found[i].map(|piece| piece.bytes.start));

        let mut granted = [const { None }; N];
        let mut rest = &mut *self.storage;
        let mut previous: Option<&Piece> = None;
        for (i, piece) in order.into_iter().filter_map(|i| Some((i, found[i]?))) {
            if let Some(first) = previous.filter(|first| first.bytes.end > piece.bytes.start) {
                let (first, second) = (first.name.clone(), piece.name.clone());
                return Err(GrantError::Shared { first, second });
            }
            let gap = piece.bytes.start - previous.map_or(0, |first| first.bytes.end);
            let (bytes, after) = rest[gap as usize..].split_at_mut(piece.size() as usize);
            (granted[i], rest, previous) = (Some(bytes), after, Some(piece));
        }
        Ok(granted)
    }

    /// The grantor of the registry that was nested under `key`. It borrows from this one:
    ///
    /// ```compile_fail,E0505
    /// # let mut child = wgemm_scratch::Registry::new();
    /// # child.book("inner", 4, 1).unwrap();
    /// # let mut parent = wgemm_scratch::Registry::new();
    /// # parent.nest("child", &child).unwrap();
    /// # let (layout, mut bytes) = (parent.layout(), [0; 4]);
    /// let mut parent = layout.grant(&mut bytes[..]).unwrap();
    /// let mut child = parent.nested::<&str>(&"child").unwrap();
    /// drop(parent);
    /// child.piece(&"inner");
    /// ```
    pub fn nested<C: Key>(&mut self, key: &K) -> Result<Grantor<'a, C, &mut [u8]>, GrantError> {
        let (keys, tree, bytes) = self.find_nested(key)?;
        Ok(Grantor::new(keys, tree, &mut self.storage[host_range(bytes)]))
    }
}

/// Granting checked that the layout fits a slice, so its offsets fit `usize`.
fn host_range(range: Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// A range of a GPU buffer.
#[cfg(feature = "wgpu")]
impl<'a, 'b, K: Key> Grantor<'a, K, wgpu::BufferSlice<'b>> {
    /// One piece.
    pub fn piece(&self, key: &K) -> Option<wgpu::BufferSlice<'b>> {
        Some(self.storage.slice(self.range(key)?))
    }

    /// The grantor of the registry that was nested under `key`.
    pub fn nested<C: Key>(
        &self,
        key: &K,
    ) -> Result<Grantor<'a, C, wgpu::BufferSlice<'b>>, GrantError> {
        let (keys, tree, bytes) = self.find_nested(key)?;
        Ok(Grantor::new(keys, tree, self.storage.slice(bytes)))
    }

    /// The bytes that this grantor cuts.
    pub fn storage(&self) -> wgpu::BufferSlice<'b> {
        self.storage.slice(..self.tree.size)
    }
}
