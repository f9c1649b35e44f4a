//! Rules, holds, the cap on size and erasure, through the commands and the page.

mod erasure;
mod holds;
mod rules;
mod space;
pub mod support;
