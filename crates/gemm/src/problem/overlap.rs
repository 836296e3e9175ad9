//! Do two elements share bits? Each test may say yes wrongly for exotic strides, never no.

use super::{Extents, View, gcd};
use crate::describe::Matrix;

pub fn overlaps_itself(matrix: &Matrix) -> bool {
    if matrix.span() == 0 {
        return false;
    }
    let mut axes: [(u64, u64); 6] =
        std::array::from_fn(|axis| (matrix.strides[axis], matrix.shape[axis]));
    axes.sort_unstable();
    let (mut span, mut inner) = (1u64, None);
    for (count, (stride, extent)) in axes.into_iter().filter(|&(_, extent)| extent > 1).enumerate()
    {
        // The two innermost axes may interleave, if their first common multiple is out of reach.
        let interleaves = count == 1
            && inner.is_some_and(|(inner_stride, inner_extent)| {
                let common = gcd(stride, inner_stride);
                stride / common >= inner_extent || inner_stride / common >= extent
            });
        if stride < span && !interleaves {
            return true;
        }
        span = span.saturating_add(stride.saturating_mul(extent - 1));
        inner = Some((stride, extent));
    }
    false
}

impl View {
    /// Whether this view and `other`, whose spans overlap, are blocks of one matrix that share no
    /// element. They are if, for some stride, their places within a line of that length are apart.
    /// Starts are in bits, and both lie inside a buffer.
    pub fn interleaves_with(
        &self,
        start: u64,
        extents: &Extents,
        other: (&View, u64, &Extents),
    ) -> bool {
        // Where strides follow the sizes, another call's blocks may meet.
        if self.packing.is_some() || other.0.packing.is_some() {
            return false;
        }
        let both = [(self, start, extents), other];
        let mut pitches = both
            .into_iter()
            .flat_map(|(view, ..)| view.strides.map(|stride| stride * view.dtype.unit_bits()));
        pitches.any(|pitch| {
            let [(first, first_width), (second, second_width)] =
                both.map(|(view, start, extents)| {
                    let bits = view.dtype.unit_bits();
                    let within =
                        (0..7).filter(|&axis| !(view.strides[axis] * bits).is_multiple_of(pitch));
                    let reach: u64 =
                        within.map(|axis| view.reach(axis, extents[axis].saturating_sub(1))).sum();
                    (start, (reach + view.twin.reach() + view.dtype.block_units()) * bits)
                });
            pitch > 0 && {
                let gap = (second % pitch + pitch - first % pitch) % pitch;
                first_width <= gap && gap + second_width <= pitch
            }
        })
    }
}
