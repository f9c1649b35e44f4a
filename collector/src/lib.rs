//! The Hooktrail collector. docs/architecture.md describes how its parts fit together.
//!
//! The library exists for the `hooktrail` binary, its tests and its benchmarks. The stable
//! interfaces are the command line, the config and the routes.

pub mod agents;
pub mod alerts;
pub mod api;
pub mod app;
pub mod auth;
pub mod cli;
pub mod clock;
pub mod config;
pub mod demo;
pub mod export;
pub mod filter;
pub mod findings;
pub mod fleet;
pub mod health;
pub mod identity;
pub mod ingest;
pub mod log;
pub mod metrics;
pub mod outbound;
pub mod pages;
pub mod proof;
pub mod random;
pub mod retention;
pub mod search;
pub mod server;
pub mod store;
pub mod telemetry;
pub mod text;
pub mod views;
pub mod worker;
