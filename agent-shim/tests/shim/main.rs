//! Drives the built shim, in scratch homes, against a small collector on loopback.
#![cfg(unix)]

mod agents;
mod doctor;
mod faults;
mod guards;
mod hook;
mod import;
mod install;
mod inventory;
#[cfg(target_os = "linux")]
mod managed;
mod network;
mod places;
mod privacy;
mod real_agents;
mod repositories;
mod shipper;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod static_link;
mod support;
mod timing;
mod transcripts;
mod wrap;
