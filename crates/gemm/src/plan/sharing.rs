//! Binding overlapping operands once, for WebGPU, which forbids writable bindings that overlap.
//!
//! Operands need not share a byte for their bindings to overlap: a binding starts on a multiple of
//! 256 bytes, and covers the gaps between rows. Which of them overlap is known only at the call.
//! So each group of overlapping bindings becomes one binding, that of the group's *host*. The
//! kernel is told each operand's host, and loads and stores through that.

use wgpu::BufferSlice;

use crate::kernels::Shareable;

/// A binding, and what its operand needs to know of it.
#[derive(Clone, Copy, Debug)]
pub struct Bound<'a> {
    pub slice: BufferSlice<'a>,
    /// The binding through which the operand is reached, and how many bytes before the operand's
    /// own binding that one starts.
    pub host: usize,
    pub shift: u64,
}

/// The bytes of the spare buffer for each binding, at the largest alignment that WebGPU allows.
pub const SPARE_BYTES: u64 = 256;

/// What to bind for each of `shareable`, whose own bindings would be among `slices`. A guest's own
/// binding goes unread, and gets a part of `spare`.
pub fn share<'a>(
    shareable: &[Shareable],
    slices: &[BufferSlice<'a>],
    spare: &'a wgpu::Buffer,
) -> Vec<Bound<'a>> {
    let own = |rank: usize| slices[shareable[rank].index];
    let end = |slice: BufferSlice<'_>| slice.offset() + slice.size();
    let mut ranks = Vec::from_iter(0..shareable.len());
    ranks.sort_by_key(|&rank| (own(rank).buffer(), own(rank).offset()));

    // In that order, a binding joins the last group if it starts before that ends.
    let mut groups: Vec<(BufferSlice<'a>, Vec<usize>)> = Vec::new();
    for rank in ranks {
        let slice = own(rank);
        match groups.last_mut() {
            Some((union, members))
                if union.buffer() == slice.buffer() && slice.offset() < end(*union) =>
            {
                *union = slice.buffer().slice(union.offset()..end(*union).max(end(slice)));
                members.push(rank);
            }
            _ => groups.push((slice, vec![rank])),
        }
    }

    let bound = |rank: usize| {
        let group = groups.iter().find(|(_, members)| members.contains(&rank));
        let (union, members) = group.expect("every binding is in a group");
        let host = members.iter().copied().fold(rank, usize::min);
        let unread = rank as u64 * SPARE_BYTES..(rank as u64 + 1) * SPARE_BYTES;
        Bound {
            slice: if rank == host { *union } else { spare.slice(unread) },
            host: shareable[host].index,
            shift: own(rank).offset() - union.offset(),
        }
    };
    (0..shareable.len()).map(bound).collect()
}
