//! What a kernel takes, and what a launch gives it.

use std::fmt;

/// One thing that a kernel takes: its buffers by binding number, then the members of its
/// `var<immediate>` struct in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) ty: ArgType,
    /// A buffer's binding number, or a value's byte offset in the struct.
    pub(crate) place: u32,
}

impl Parameter {
    /// Its name in the shader.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type.
    pub fn ty(&self) -> ArgType {
        self.ty
    }
}

/// The type of a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgType {
    /// A storage buffer.
    Storage {
        /// Whether it is `read_write`.
        writable: bool,
        /// The fewest bytes that can be bound.
        min_size: u32,
    },
    /// A uniform buffer.
    Uniform {
        /// The fewest bytes that can be bound.
        min_size: u32,
    },
    /// A `u32`.
    U32,
    /// An `i32`.
    I32,
    /// An `f32`.
    F32,
    /// A vector, matrix or struct.
    Bytes {
        /// Its size in WGSL's layout.
        size: u32,
    },
}

impl fmt::Display for ArgType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Storage { .. } => f.write_str("a storage buffer"),
            Self::Uniform { .. } => f.write_str("a uniform buffer"),
            Self::U32 => f.write_str("a u32"),
            Self::I32 => f.write_str("an i32"),
            Self::F32 => f.write_str("an f32"),
            Self::Bytes { size } => write!(f, "a value of {size} bytes"),
        }
    }
}

/// One named argument of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Value<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Buffer(wgpu::BufferSlice<'a>),
    Word(ArgType, u32),
    Bytes(&'a [u8]),
}

impl<'a> Arg<'a> {
    /// A range of a storage or uniform buffer.
    pub fn buffer(name: &'a str, slice: wgpu::BufferSlice<'a>) -> Self {
        Self { name, value: Value::Buffer(slice) }
    }

    /// A `u32`.
    pub fn u32(name: &'a str, value: u32) -> Self {
        Self { name, value: Value::Word(ArgType::U32, value) }
    }

    /// An `i32`.
    pub fn i32(name: &'a str, value: i32) -> Self {
        Self { name, value: Value::Word(ArgType::I32, value.cast_unsigned()) }
    }

    /// An `f32`.
    pub fn f32(name: &'a str, value: f32) -> Self {
        Self { name, value: Value::Word(ArgType::F32, value.to_bits()) }
    }

    /// A vector, matrix or struct, laid out as in WGSL. Under the name of the `var<immediate>`
    /// itself, it stands for all of that struct's members.
    pub fn bytes<T: bytemuck::NoUninit>(name: &'a str, value: &'a [T]) -> Self {
        Self { name, value: Value::Bytes(bytemuck::cast_slice(value)) }
    }
}
