//! Scratch that the caller supplies, and names for the parts of a plan's.

use std::any::Any;
use std::fmt::Debug;

use wgemm_scratch::{GrantError, Grantor, Key};
use wgpu::{Buffer, BufferSlice};

use super::Of;

/// Scratch that the caller supplies. Its buffer needs `STORAGE` usage.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Scratch<'a> {
    /// At least [`AlgorithmDesc::scratch_size`](crate::AlgorithmDesc::scratch_size) bytes, starting
    /// on a multiple of 256.
    Bytes(BufferSlice<'a>),
    /// The piece of your own registry in which you nested [`Plan::registry`](crate::Plan::registry).
    Nested(Grantor<'a, ScratchKey, BufferSlice<'a>>),
    /// The grantor of the whole registry that a plan [was nested in](crate::Engine::plan_nested). A reference to
    /// that converts to it.
    Parent(ParentGrantor<'a>),
}

/// The grantor of a registry of yours, whatever its keys' type.
#[derive(Clone, Copy, Debug)]
pub struct ParentGrantor<'a>(pub(crate) &'a dyn Parent);

pub(crate) trait Parent: Debug + wgpu::WasmNotSync {
    /// What is nested under `key`, if that has the type of its keys.
    fn child(
        &self,
        key: &dyn Any,
    ) -> Option<Result<Grantor<'_, ScratchKey, BufferSlice<'_>>, GrantError>>;
}

impl<K: Key> Parent for Grantor<'_, K, BufferSlice<'_>> {
    fn child(
        &self,
        key: &dyn Any,
    ) -> Option<Result<Grantor<'_, ScratchKey, BufferSlice<'_>>, GrantError>> {
        Some(self.nested(key.downcast_ref()?))
    }
}

impl<'a, K: Key> From<&'a Grantor<'_, K, BufferSlice<'_>>> for Scratch<'a> {
    fn from(grantor: &'a Grantor<'_, K, BufferSlice<'_>>) -> Self {
        Self::Parent(ParentGrantor(grantor))
    }
}

impl<'a> From<&'a Buffer> for Scratch<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Bytes(buffer.slice(..))
    }
}

impl<'a> From<BufferSlice<'a>> for Scratch<'a> {
    fn from(slice: BufferSlice<'a>) -> Self {
        Self::Bytes(slice)
    }
}

impl<'a> From<Grantor<'a, ScratchKey, BufferSlice<'a>>> for Scratch<'a> {
    fn from(grantor: Grantor<'a, ScratchKey, BufferSlice<'a>>) -> Self {
        Self::Nested(grantor)
    }
}

/// The names of the pieces in a plan's scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScratchKey {
    /// The product, for one of the spans of sizes that a plan with ranges serves.
    Product(usize),
    /// `sum_ab`, likewise.
    Sums(usize),
    /// A copy of A or B: repacked, in f16, or quantized.
    Packed(Of),
    /// The scale and the range of each line of a copy in f16, or the scales of a quantized copy.
    Scales(Of),
    /// The product that reads those copies.
    Child,
    /// The partial sums of split-K.
    Partials,
    /// Tables past the device's count of bindings.
    Gathered,
    /// The rows of a routed product, sorted by their matrices.
    Sorted,
}
