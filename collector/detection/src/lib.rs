//! Sigma rules over what coding agents do.
//!
//! A [`RuleSet`] turns a [`Record`] into Sigma events, and tells which rules match them.
//! A [`Correlation`] then judges a new [`Hit`] beside those that the caller has stored.
//!
//! Only loading reads files. The rest is pure, and counts its work, so a record gives the same
//! result on any machine and no rule or record can stall the caller.

#![forbid(unsafe_code)]

mod correlation;
mod detection;
mod events;
mod examples;
pub mod limits;
mod load;
mod matcher;
mod prefilter;
mod record;
mod rule;
mod set;

pub use correlation::{Change, Correlation, Digest, Firing, Hit};
pub use detection::{Detection, Match, MatchedField};
pub use events::Category;
pub use examples::Checked;
pub use load::{Loaded, Problem, Source};
pub use record::{Configured, Context, Record, Subject};
pub use rule::{Kind, Rule, Severity};
pub use set::RuleSet;
