//! What the Hooktrail shim and collector must agree on. Nothing here does I/O.

pub mod capture;
pub mod dialects;
pub mod hook_name;
pub mod launcher;
pub mod redact;
pub mod text;
pub mod wire;
pub mod words;
