//! The Hooktrail collector. docs/architecture.md describes how its parts fit together.
//!
//! The library exists for the `hooktrail` binary, its tests and its benchmarks. The stable
//! interfaces are the command line, the config and the routes.
//!
//! Modules stand in groups, and each imports only from the groups above its own. A test reads
//! this file and holds them to that.

// What everything needs.
pub mod base;

pub mod store;

// The evidence, whose it is, and how work on it is run.
pub mod log;

pub mod identity;
pub mod outbound;
pub mod worker;

// What is read out of the evidence.
pub mod agents;

pub mod views;

// Lists, and the web without any feature.
pub mod query;

pub mod web;

pub mod shims;
pub mod triage;

// The features.
pub mod access;
pub mod findings;
pub mod fleet;
pub mod ingest;
pub mod inventory;
pub mod proof;

// Alerts and exports tell of findings, and retention signs what it removes.
pub mod alerts;
pub mod export;
pub mod retention;

// What reports on all features.
pub mod health;

pub mod activity;
pub mod metrics;

pub mod explore;
pub mod prompts;

// The program.
pub mod app;

pub mod demo;

pub mod cli;
