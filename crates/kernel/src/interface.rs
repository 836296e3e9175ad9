//! What a kernel takes, as its author declares it.

use crate::reflect::Signature;
use crate::{ArgType, PRELUDE, Parameter};

/// What an entry point takes, for [`BinaryKernel::declared`](crate::BinaryKernel::declared).
#[derive(Clone, Debug)]
pub struct Interface {
    workgroup_size: [u32; 3],
    buffers: Vec<Parameter>,
    scalars: Option<(String, u32)>,
}

impl Interface {
    /// An entry point of this `@workgroup_size`, which takes nothing so far.
    pub fn new(workgroup_size: [u32; 3]) -> Self {
        Self { workgroup_size, buffers: Vec::new(), scalars: None }
    }

    /// Adds a buffer that the entry point uses.
    #[must_use]
    pub fn buffer(mut self, binding: u32, name: &str, ty: ArgType) -> Self {
        let index = self.buffers.partition_point(|buffer| buffer.place < binding);
        self.buffers.insert(index, Parameter { name: name.into(), ty, place: binding });
        self
    }

    /// Names the `var<immediate>` struct and its size in bytes. A launch gives it whole, with
    /// [`Arg::bytes`](crate::Arg::bytes).
    #[must_use]
    pub fn scalars(self, name: &str, size: u32) -> Self {
        Self { scalars: Some((name.into(), size)), ..self }
    }

    /// The binding after the buffers'.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    pub(crate) fn scalar_binding(&self) -> u32 {
        self.buffers.last().map_or(0, |last| last.place.saturating_add(1))
    }

    pub(crate) fn into_signature(self, name: &str) -> Signature {
        let Self { workgroup_size, buffers: mut packed, scalars } = self;
        let scalar_bytes = scalars.as_ref().map_or(0, |&(_, size)| size);
        let whole = |(name, size)| Parameter { name, ty: ArgType::Bytes { size }, place: 0 };
        packed.extend(scalars.map(whole));
        let (name, parameters) = (name.into(), packed.clone());
        Signature { name, parameters, packed, workgroup_size, scalar_bytes }
    }
}

/// What a browser gets for a declared kernel: its source and the [`PRELUDE`], with the scalars in a
/// uniform at `scalar_binding`.
pub fn browser_source(source: &str, scalar_binding: u32) -> String {
    let uniform = format!("@group(0) @binding({scalar_binding}) var<uniform>");
    format!("{}\n{PRELUDE}", source.replace("var<immediate>", &uniform))
}
