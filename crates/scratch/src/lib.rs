#![doc = include_str!("../README.md")]

mod error;
mod grantor;
mod layout;
mod protection;
mod registry;
mod storage;

pub use error::{BookError, Damage, GrantError};
pub use grantor::Grantor;
pub use layout::Layout;
pub use protection::{Fill, POISON, RED_ZONE};
pub use registry::{Key, Registrar, Registry};
pub use storage::Storage;
