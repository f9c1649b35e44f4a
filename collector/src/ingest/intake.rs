//! Turns records into a batch for the log, and commits it.

use std::collections::BTreeMap;

use hooktrail_core::dialects::{Key, UNKNOWN, name};
use hooktrail_core::wire::Record;

use super::Ingest;
use super::admission::Ticket;
use crate::agents;
use crate::base::text;
use crate::identity::owners::Warrant;
use crate::log::{Appended, Kind, NewBatch, NewRecord, SessionName};
use crate::web::WebError;

/// A record names at most this many kinds of secret in its facts.
const MAX_REDACTION_KINDS: usize = 32;

pub(super) struct Intake {
    pub batch: NewBatch,
    /// Added to every time, where the sender's clock is wrong.
    pub clock_offset_us: i64,
    /// Who a sender with a shared token says it is: user and host.
    pub claims: (Option<String>, Option<String>),
    shim_costs: Vec<(String, u64)>,
}

impl Intake {
    pub fn new(batch: NewBatch) -> Self {
        Self { batch, clock_offset_us: 0, claims: (None, None), shim_costs: Vec::new() }
    }

    /// For a record that the collector has put together, and redacted, itself.
    pub fn add(&mut self, kind: Kind, record: &Record) {
        let line = serde_json::to_vec(record).expect("a record serialises");
        self.add_line(kind, record, &line);
    }

    /// The line is stored as it came, so that fields we do not know are kept.
    pub fn add_line(&mut self, kind: Kind, record: &Record, line: &[u8]) {
        let session = self.session_of(record);
        if let Some(cost_us) = record.cost_us {
            self.shim_costs.push((session.agent.clone(), cost_us));
        }
        self.push(kind, record, line, session.clone());
        if kind == Kind::Event {
            for call in agents::listed_calls(record) {
                let line = serde_json::to_vec(&call).expect("a record serialises");
                self.push(Kind::ListedCall, &call, &line, session.clone());
            }
        }
    }

    fn push(&mut self, kind: Kind, record: &Record, content: &[u8], session: SessionName) {
        let mut facts = agents::read(kind, record).facts;
        facts.clock_offset_us = self.clock_offset_us;
        facts.imported = record.imported;
        facts.redactions = (record.redactions.iter().take(MAX_REDACTION_KINDS))
            .map(|(kind, count)| (text::name(kind), *count))
            .collect::<BTreeMap<_, _>>();
        let time_us = agents::time_us(kind, record).saturating_add(self.clock_offset_us);
        self.batch.push(NewRecord { kind, time_us, session: Some(session), facts, content });
    }

    fn session_of(&self, record: &Record) -> SessionName {
        let body = &record.body;
        let in_body = || name(Key::SessionId.of(body));
        let external_id = record.session_id.as_deref().map(text::name).or_else(in_body);
        let folder =
            || Key::Folder.of(body).as_str()?.rsplit(['/', '\\']).find(|part| !part.is_empty());
        let project = record.project.as_deref().or_else(folder).filter(|_| external_id.is_some());
        let (user, host) = if external_id.is_some() { self.claims.clone() } else { (None, None) };
        SessionName {
            agent: text::name(if record.agent.is_empty() { UNKNOWN } else { &record.agent }),
            external_id: external_id.unwrap_or_default(),
            project: project.map(text::name),
            claimed_user: user,
            claimed_host: host,
            find_owner: |db, token_id, claimed| {
                Box::pin(
                    async move { Warrant::of_token(db, token_id).await?.person(db, claimed).await },
                )
            },
        }
    }

    /// Returns once the batch is durable, and tells whether it was new.
    pub async fn commit(self, ingest: &Ingest, mut ticket: Ticket) -> Result<bool, WebError> {
        if self.batch.is_empty() {
            return Ok(true);
        }
        ticket.take(self.batch.weight())?;
        let new = ingest.log.write(self.batch).await? != Appended::Nothing;
        if new {
            for (agent, cost_us) in self.shim_costs {
                ingest.metrics.observe_shim_cost(&agent, cost_us);
            }
        }
        Ok(new)
    }
}
