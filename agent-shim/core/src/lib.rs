//! What the Hooktrail shim and collector must agree on. Nothing here does I/O.

pub mod answer;
pub mod capture;
pub mod hook_name;
pub mod launcher;
pub mod redact;
pub mod wire;
pub mod words;
