//! The built collector, on both engines, fed through its own protocol.

mod access;
mod actions;
mod alerts;
mod evidence;
mod export;
mod findings;
mod fleet;
mod health;
mod ingest;
mod layers;
mod pages;
mod prompts;
mod proof;
mod retention;
mod search;
mod triage;
mod usage;
