//! Bookings: what is needed and when, before anything has an offset.

use std::any::Any;
use std::fmt::Debug;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::sync::Arc;

use crate::{BookError, Layout};

/// Anything that can name a piece, most often a field-less enum. Its `Debug` form is the piece's
/// name in trees and errors.
pub trait Key: Clone + Debug + Eq + Send + Sync + 'static {}

impl<K: Clone + Debug + Eq + Send + Sync + 'static> Key for K {}

/// The temporaries of one operation, by key.
///
/// Book pieces and whole child registries, then take a [`Layout`].
#[derive(Clone, Debug)]
pub struct Registry<K> {
    keys: Vec<K>,
    bookings: Vec<Booking>,
    /// No layout of this registry is larger, red zones and padding included.
    bound: u64,
}

/// Keeps every offset, with or without red zones, clear of overflow.
const MAX_BYTES: u64 = 1 << 62;

/// The widest red zone that [`Registry::protected_layout`] makes.
const MAX_RED_ZONE: u32 = 1 << 24;

#[derive(Clone, Debug)]
pub(crate) struct Booking {
    pub name: String,
    pub steps: RangeInclusive<u32>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Bytes { size: u64, align: u64 },
    Nested { keys: ErasedKeys, bookings: Vec<Booking> },
}

/// A `Vec<K>` for some key type, parallel to a list of bookings.
pub(crate) type ErasedKeys = Arc<dyn Any + Send + Sync>;

impl<K: Key> Registry<K> {
    /// An empty registry.
    pub fn new() -> Self {
        Self { keys: Vec::new(), bookings: Vec::new(), bound: 0 }
    }

    /// Books `size` bytes that are live throughout. Zero bytes books nothing.
    pub fn book(&mut self, key: K, size: u64, align: u64) -> Result<(), BookError> {
        self.during(..).book(key, size, align)
    }

    /// Books all of `child` as one piece that is live throughout. An empty child books nothing.
    pub fn nest<C: Key>(&mut self, key: K, child: &Registry<C>) -> Result<(), BookError> {
        self.during(..).nest(key, child)
    }

    /// Books pieces that are live only during `steps`, which you number as you like.
    /// Pieces with no step in common may share bytes.
    ///
    /// ```
    /// let mut registry = wgemm_scratch::Registry::new();
    /// registry.during(0..=1).book("input", 512, 4)?;
    /// registry.during(1..=2).book("hidden", 256, 4)?;
    /// registry.during(2..=3).book("output", 512, 4)?;
    /// assert_eq!(registry.layout().size(), 768);
    /// # Ok::<(), wgemm_scratch::BookError>(())
    /// ```
    pub fn during(&mut self, steps: impl RangeBounds<u32>) -> Registrar<'_, K> {
        let first = match steps.start_bound() {
            Bound::Included(&step) => Some(step),
            Bound::Excluded(&step) => step.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let last = match steps.end_bound() {
            Bound::Included(&step) => Some(step),
            Bound::Excluded(&step) => step.checked_sub(1),
            Bound::Unbounded => Some(u32::MAX),
        };
        let steps = first.zip(last).map(|(first, last)| first..=last);
        Registrar { registry: self, steps: steps.filter(|steps| !steps.is_empty()) }
    }

    /// Whether nothing is booked.
    pub fn is_empty(&self) -> bool {
        self.bookings.is_empty()
    }

    /// Places the pieces, sharing bytes between those that are never live together.
    pub fn layout(&self) -> Layout<K> {
        Layout::new(self.keys.clone(), &self.bookings, None)
    }

    /// Places the pieces for debugging: nothing is shared, and every piece at every depth has
    /// at least `red_zone` bytes (from 1 to 16 MiB) of its own on each side.
    pub fn protected_layout(&self, red_zone: u32) -> Layout<K> {
        let red_zone = red_zone.clamp(1, MAX_RED_ZONE);
        Layout::new(self.keys.clone(), &self.bookings, Some(red_zone.into()))
    }
}

impl<K: Key> Default for Registry<K> {
    fn default() -> Self {
        Self::new()
    }
}

/// Books pieces for a range of steps. Made by [`Registry::during`].
#[derive(Debug)]
pub struct Registrar<'a, K> {
    registry: &'a mut Registry<K>,
    steps: Option<RangeInclusive<u32>>,
}

impl<K: Key> Registrar<'_, K> {
    /// Books `size` bytes on a multiple of `align`. Zero bytes books nothing.
    pub fn book(&mut self, key: K, size: u64, align: u64) -> Result<(), BookError> {
        if !align.is_power_of_two() {
            return Err(BookError::Alignment { key: format!("{key:?}"), align });
        }
        if size == 0 {
            return Ok(());
        }
        let padding = align.saturating_add(MAX_RED_ZONE.into()).saturating_mul(2);
        self.push(key, size.saturating_add(padding), Content::Bytes { size, align })
    }

    /// Books all of `child` as one piece. An empty child books nothing.
    pub fn nest<C: Key>(&mut self, key: K, child: &Registry<C>) -> Result<(), BookError> {
        if child.is_empty() {
            return Ok(());
        }
        let content = Content::Nested {
            keys: Arc::new(child.keys.clone()),
            bookings: child.bookings.clone(),
        };
        let padding = 2 * (content.align() + u64::from(MAX_RED_ZONE));
        self.push(key, child.bound.saturating_add(padding), content)
    }

    fn push(&mut self, key: K, bound: u64, content: Content) -> Result<(), BookError> {
        let name = format!("{key:?}");
        let registry = &mut *self.registry;
        let bound = registry.bound.saturating_add(bound);
        let Some(steps) = self.steps.clone() else {
            return Err(BookError::NeverLive { key: name });
        };
        if registry.keys.contains(&key) {
            return Err(BookError::RepeatedKey { key: name });
        }
        if bound > MAX_BYTES {
            return Err(BookError::Overflow { key: name });
        }
        registry.bound = bound;
        registry.keys.push(key);
        registry.bookings.push(Booking { name, steps, content });
        Ok(())
    }
}

impl Content {
    /// A nested registry needs the largest alignment of anything in it.
    pub fn align(&self) -> u64 {
        match self {
            Self::Bytes { align, .. } => *align,
            Self::Nested { bookings, .. } => {
                bookings.iter().map(|booking| booking.content.align()).max().unwrap_or(1)
            }
        }
    }
}
