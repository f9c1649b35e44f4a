//! What an agent's permission rules would have decided about a call, and which rule would have
//! saved a prompt.
//!
//! [`Rules`] judge a [`Call`], and [`suggest`] makes rules out of calls. All of it is pure, and
//! follows what the real Claude Code and Codex were seen to do: `tests/permissions/real_agents.rs`
//! holds it to them. Where that was not established, or the input is not whole, the answer is
//! [`Verdict::CannotTell`].

#![forbid(unsafe_code)]

mod call;
mod claude;
mod codex;
mod rules;
pub mod suggest;
mod verdict;
mod wildcard;

pub use call::{Call, Input};
pub use rules::{Agent, Effect, Rules, Tools};
pub use verdict::Verdict;
