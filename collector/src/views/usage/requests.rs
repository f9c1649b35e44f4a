//! One request to a model: as a record reports it, and as it has been counted.

use hooktrail_core::wire::{MAX_USAGE_REQUESTS, ModelRequest, Tokens, Usage};

use crate::base::clock::MILLISECOND_US;
use crate::base::ids::SessionId;
use crate::log::Entry;

pub(super) struct Report<'a> {
    /// No other report has it, so a total that this one opens takes it as its id.
    pub number: i64,
    pub entry: &'a Entry,
    pub session_id: SessionId,
    pub usage: &'a Usage,
    pub request: ModelRequest,
    pub time_us: i64,
}

pub(super) fn reports_in(entry: &Entry) -> Vec<Report<'_>> {
    let Some((usage, session_id)) = entry.facts.usage.as_deref().zip(entry.session_id) else {
        return Vec::new();
    };

    let report = |(request, place): (&ModelRequest, i64)| Report {
        number: entry.id * MAX_USAGE_REQUESTS as i64 + place,
        time_us: (entry.time_us - i64::from(request.ago_ms) * MILLISECOND_US).max(0),
        request: *request,
        entry,
        session_id,
        usage,
    };
    usage.requests.iter().take(MAX_USAGE_REQUESTS).zip(0..).map(report).collect()
}

#[derive(Clone, sqlx::FromRow)]
pub(super) struct Counted {
    pub id: i64,
    pub attempt: i64,
    pub total_id: i64,
    #[sqlx(flatten)]
    pub tokens: Columns,
    pub in_subagent: bool,
}

/// [`Tokens`], as the tables have them.
#[derive(Clone, Copy, Default, PartialEq, sqlx::FromRow)]
pub(super) struct Columns {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub cache_write_1h: i64,
}

impl Columns {
    pub fn total(self) -> i64 {
        self.input + self.output + self.cache_read + self.cache_write + self.cache_write_1h
    }

    /// `sign` is 1 to add them, and -1 to take them out.
    pub fn count(&mut self, other: Self, sign: i64) {
        self.input += sign * other.input;
        self.output += sign * other.output;
        self.cache_read += sign * other.cache_read;
        self.cache_write += sign * other.cache_write;
        self.cache_write_1h += sign * other.cache_write_1h;
    }
}

impl From<Tokens> for Columns {
    fn from(Tokens { input, output, cache_read, cache_write, cache_write_1h }: Tokens) -> Self {
        Self { input, output, cache_read, cache_write, cache_write_1h }
    }
}
