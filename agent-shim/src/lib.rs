//! The agent side of Hooktrail: it records hook events on a developer's machine, redacted, and
//! ships them to a collector. The agent never waits for it and never fails because of it.

#![warn(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod console;

mod cli;
mod clock;
mod doctor;
mod files;
mod hook;
mod import;
mod install;
mod inventory;
mod machine;
mod platform;
mod preview;
mod project;
mod random;
mod repository;
mod rows;
mod shell;
mod ship;
mod spool;
mod state;
mod transcript;
mod usage;
mod wrap;

pub use cli::main;
#[cfg(target_os = "linux")]
pub use platform::stand_in_for_runtime;
