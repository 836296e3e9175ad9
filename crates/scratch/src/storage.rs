//! The memory that a grantor can cut.

/// A run of bytes that a [`Layout`](crate::Layout) can be laid over.
pub trait Storage {
    /// The length in bytes.
    fn size(&self) -> u64;

    /// Where the bytes start, in whatever space alignment is counted.
    fn address(&self) -> u64;
}

impl Storage for &mut [u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn address(&self) -> u64 {
        self.as_ptr().addr() as u64
    }
}

#[cfg(feature = "wgpu")]
impl Storage for wgpu::BufferSlice<'_> {
    fn size(&self) -> u64 {
        wgpu::BufferSlice::size(self)
    }

    fn address(&self) -> u64 {
        self.offset()
    }
}
