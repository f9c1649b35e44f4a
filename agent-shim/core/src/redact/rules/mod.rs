//! The built-in rules, by the kind of context that they read.

pub mod arguments;
pub mod assignment;
pub mod commands;
pub mod files;
pub mod headers;
pub mod hinted;
pub mod infixes;
pub mod nearby;
pub mod pem;
pub mod personal;
pub mod programs;
pub mod prose;
mod providers;
pub mod structures;
mod tables;
pub mod tokens;
mod unknown;
pub mod unnamed;
pub mod urls;
