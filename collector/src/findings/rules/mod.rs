//! Sigma rules at work on the log. `hooktrail_detection` runs them, and knows no database.

mod brief;
mod chunk;
mod correlate;
mod examine;
pub mod tables;

pub use brief::{Brief, headline};
pub(super) use examine::Examination;
