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
pub mod erasure;
pub mod merges;
pub mod owners;
pub mod people;
pub mod suggestions;
pub mod tokens;
mod upgrade;

pub use access_key::AccessKey;
pub use caller::{Caller, Role, Scope};
pub use upgrade::settle_owners;

pub const ENROLLED: &str = "device.enrolled";
pub const ASSIGNED: &str = "device.assigned";
pub const MERGED: &str = "people.merged";
pub const UNMERGED: &str = "people.unmerged";

/// What stands in place of an erased name.
pub const ERASED_ACCOUNT: &str = "erased";
