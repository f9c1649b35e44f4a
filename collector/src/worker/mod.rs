//! Background work: one supervised loop for every job, and what the followers of the log share.
//!
//! How collectors keep out of each other's way is each job's own matter. The views work inside
//! their cursor's lock, findings and alerts work outside it and then claim their range, and an
//! export holds a lease.

mod faults;
mod follower;
mod guard;
mod isolation;
#[cfg(unix)]
mod limits;
mod range;
pub mod rehearsal;
mod schedule;
pub mod set_aside;
mod supervisor;
pub mod tables;
mod timekeeper;

pub use follower::{Attempt, Follower};
pub use guard::{Guard, Taken};
pub use range::{LogRange, Viewed};
pub use schedule::{AtShutdown, Schedule, Wake};
pub(crate) use supervisor::survive;
pub use supervisor::{Failing, Job, Status, Step, Workers};
pub use timekeeper::{Reading, Timekeeper};
