//! People, their aliases and tokens, and whose each machine is.
//!
//! A claimed name proves nothing. What is only sent under a name belongs to that name's stand-in:
//! a row of `people` that lists show and `user:` finds, but that has no alias and no token. So no
//! member reads it, no personal alert goes out for it, and no erasure reaches it unasked.
//!
//! Whatever writes here runs under the chain's lock, and logs each change of owner.

mod access_key;
mod caller;
pub mod claims;
pub mod devices;
pub mod erasure;
pub mod merges;
pub mod owners;
pub mod people;
mod predecessor;
pub mod suggestions;
pub mod tables;
pub mod tokens;
mod upgrade;

pub use access_key::AccessKey;
pub use caller::{Caller, Role, Scope};
pub use upgrade::settle_owners;

use crate::log::AuditAction;

pub const ENROLLED: &str = AuditAction::DeviceEnrolled.as_str();
pub const ASSIGNED: &str = AuditAction::DeviceAssigned.as_str();
pub const MERGED: &str = AuditAction::PeopleMerged.as_str();
pub const UNMERGED: &str = AuditAction::PeopleUnmerged.as_str();

/// What stands in place of an erased name.
pub const ERASED_ACCOUNT: &str = "erased";
