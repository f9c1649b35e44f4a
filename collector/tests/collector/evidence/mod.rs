//! The rows that the four kinds of evidence make, alone and together.

mod order;
mod rebuild;
mod recorded;
mod story;
mod telemetry;
mod without_ids;
mod wrapped;
