//! The log: every piece of evidence in the order of receipt, under a hash chain.
//!
//! It is only ever appended to, but for retention. Everything else is derived from it.

mod append;
mod audit;
mod batch;
pub mod chain;
pub mod content;
pub mod cursor;
mod facts;
mod lag;
mod read;
mod sessions;
pub mod tables;
mod writer;

pub use append::{Appended, Head, append};
pub use audit::{Audit, AuditAction, begin_change};
pub use batch::{FindOwner, NewBatch, NewRecord, Sender, SessionName, own_record};
pub use facts::{DecidedBy, Decision, Ending, Facts, Kind, RunFacts, Signal};
pub use lag::Lag;
pub use read::{Entry, contents, decode, first_received_since, in_phases};
pub use writer::{WriteError, Writer};
