//! The built-in rules, by the kind of context that they read.

pub mod assignment;
pub mod commands;
pub mod files;
pub mod headers;
pub mod infixes;
pub mod pem;
pub mod personal;
pub mod programs;
pub mod prose;
mod providers;
pub mod structures;
mod tables;
pub mod tokens;
pub mod urls;
