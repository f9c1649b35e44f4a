//! Drives the built shim, in scratch homes, against a small collector on loopback.
#![cfg(unix)]
#![allow(dead_code)]

mod hook;
mod install;
mod support;
mod transcripts;
