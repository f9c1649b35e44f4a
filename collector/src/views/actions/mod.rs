//! What each call does, as sightings of entities.
//!
//! A call has those of all its records, so they cover what was tried and what ran after a rewrite.
//! A record that is part of no call, such as a prompt, has its own. Records are analysed before the
//! views' lock is taken, and the results are stored together with the calls' rows.

mod analysed;
pub(super) mod backlog;
mod entity;
mod reading;
mod remotes;
pub(super) mod rows;
mod secrets;
mod update;

pub(super) use analysed::Analysed;
pub use backlog::{BACKLOG_END, has_backlog};
pub use entity::{Entity, EntityKind};
pub use secrets::secrets_of;
pub(super) use update::{Member, Update};
