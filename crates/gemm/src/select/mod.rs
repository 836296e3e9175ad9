//! Choosing an algorithm: the catalog's entries, their costs on a device, and the routes to them.

mod gpus;
mod invariance;
mod pace;
mod planner;
mod preferences;
mod priors;
mod profile;
mod reservations;
mod route;
mod suitability;

pub(crate) use pace::Pace;
pub use planner::Planner;
pub use preferences::Preferences;
pub use profile::Profile;
pub(crate) use route::Route;
