//! Values as they appear on a page. Templates call these: `{{ show::time(call.time_us) }}`.
//!
//! Each takes its value by reference or not, and optional or not. A missing one shows as a dash.

mod figures;
mod untrusted;

use std::fmt;

pub use figures::{
    Number, ago, bytes, count, counted, date, duration, share, time, time_of_day, utc,
};
pub use untrusted::{Text, block, is_shortened, line, plain, text, tool};

const MISSING: &str = "–";

/// HTML in which everything from outside has been escaped.
pub struct Markup(String);

impl fmt::Display for Markup {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        to.write_str(&self.0)
    }
}

impl askama::filters::HtmlSafe for Markup {}

/// An outcome, verdict, severity or state, in the colour of its meaning.
pub fn badge(word: impl fmt::Display) -> Markup {
    let word = word.to_string();
    Markup(format!(r#"<span class="badge {}">{}</span>"#, tone(&word), line(&word)))
}

/// The class that colours a word: `good`, `bad`, `warn`, `info` or `quiet`.
pub fn tone(word: &str) -> &'static str {
    match word {
        "succeeded" | "allow" | "sent" | "delivered" | "ok" | "healthy" | "active" | "resolved" => {
            "good"
        }
        "blocked" | "block" | "critical" | "high" | "revoked" | "failing" => "bad",
        "failed" | "error" | "timeout" | "medium" | "waiting" | "silent" | "retrying"
        | "uninstalled" => "warn",
        "covered" => "good",
        "unrecorded" | "hooks-off" => "bad",
        "never-enrolled" | "unconfirmed" | "outdated" => "warn",
        "pending" | "ask" | "defer" | "low" | "working" | "open" => "info",
        _ => "quiet",
    }
}
