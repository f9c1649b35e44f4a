//! The filter language, the lists and downloads of the API, and `hooktrail search`.

mod alike;
mod command;
mod content;
mod counts;
mod description;
mod downloads;
mod filters;
pub mod fleet;
mod lists;
