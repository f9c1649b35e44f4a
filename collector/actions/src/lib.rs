//! What a tool call would do, read from its text.
//!
//! [`analyse`] turns a [`Request`] into its [`Action`]s, and tells what it could not read.
//!
//! Everything here is a pure function of untrusted input. Nothing is run, no input can crash it,
//! and one [`Budget`] bounds the time and the memory that a call may take.

#![forbid(unsafe_code)]

mod action;
mod analysis;
mod budget;
pub mod git;
pub mod hosts;
mod manifests;
pub mod packages;
mod patch;
pub mod paths;
mod place;
mod programs;
mod request;
pub mod shell;

pub use action::{Act, Action, Analysis};
pub use analysis::{MAX_ACTIONS, MAX_NAME_BYTES, analyse, analyse_up_to};
pub use budget::Budget;
pub use place::{Place, System};
pub use request::Request;
pub use shell::{Gap, Shell};
