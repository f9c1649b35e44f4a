//! What a tool call would do, read from its text.
//!
//! Everything here is a pure function of untrusted input. Nothing is run, no input can crash it,
//! and one [`Budget`] bounds the time and the memory that a call may take.

#![forbid(unsafe_code)]

mod budget;
pub mod paths;
pub mod shell;

pub use budget::Budget;
