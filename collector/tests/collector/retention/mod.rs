//! Rules, holds, the cap on size and erasure, through the commands and the page.

mod clock;
mod erasure;
mod holds;
mod lost_config;
mod rules;
mod set_aside;
mod space;
pub mod support;
mod tables;
