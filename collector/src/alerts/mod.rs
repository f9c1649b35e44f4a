//! Alerts: rules notice things in the log, judge them after a delay, and queue messages.
//!
//! Timers and the outbox are rows, so they outlive a crash and any collector can serve them. Each
//! thing is alerted on once; a message is sent again only if a collector dies while sending it.
//! No row holds an agent's text: messages are written from the views when they are needed.

mod addresses;
mod api;
mod channel_state;
mod channel_tests;
mod channels;
pub mod defaults;
mod delivery;
mod follow;
mod history;
mod judge;
mod message;
mod metrics;
mod muting;
mod notifications;
mod outbox;
mod pages;
mod rule;
pub mod tables;
mod trial;
mod triggers;
mod wording;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, ensure};

pub use channel_state::ChannelState;
pub use channels::{Channel, Sender};
pub use follow::Notice;
pub use judge::Judge;
pub use message::Message;
pub use metrics::{Counters, queue_gauges};
pub use rule::{On, Rule};
pub use trial::try_rule;
pub use wording::{summary_in_words, without_json};

use crate::base::Error;
use crate::store::Store;
use crate::triage::{self, Acknowledge, Triage};
use crate::web::{Access, Routes};
use crate::worker::{Timekeeper, Workers};

pub struct Alerts {
    pub store: Store,
    pub public_url: String,
    pub rules: Vec<Rule>,
    pub channels: Vec<Channel>,
    pub triage: Triage,
    pub timekeeper: Timekeeper,
    pub workers: Workers,
}

impl Alerts {
    fn channel(&self, name: &str) -> Result<&Channel, Error> {
        let found = self.channels.iter().find(|channel| channel.name == name);
        found.ok_or_else(|| Error::refused(format!("no channel is called {name:?}")))
    }
}

pub fn routes() -> Routes<Arc<Alerts>> {
    let acknowledge: Acknowledge =
        |store, caller, id| Box::pin(history::acknowledge(store, caller, id));

    let list = Routes::default().list::<history::AlertItem>(Access::READ);
    pages::routes()
        .merge(api::routes(), |alerts| alerts)
        .merge(list, |alerts| &alerts.triage.site)
        .merge(triage::routes(triage::Queue::Alerts, acknowledge), |alerts| &alerts.triage)
}

pub async fn start(alerts: &Arc<Alerts>, counters: &Counters) -> anyhow::Result<()> {
    let Counters { raised, attempts } = counters.clone();
    follow::prepare(alerts).await?;
    tables::keep_bounded(alerts);
    tables::rewind::start(alerts);
    if alerts.rules.iter().any(|rule| rule.enabled) {
        follow::start(alerts, raised);
    }
    for channel in &alerts.channels {
        outbox::start(alerts, Sender::new(channel.clone()), attempts.clone());
    }
    Ok(())
}

pub fn check(all_rules: &[Rule], all_channels: &[Channel]) -> anyhow::Result<()> {
    let (mut channels, mut rules) = (HashSet::new(), HashSet::new());
    for Channel { name, .. } in all_channels {
        ensure!(channels.insert(name), "two channels are called {name:?}");
    }
    for rule in all_rules {
        let name = &rule.name.0;
        ensure!(rules.insert(name), "two alerts are called {name:?}");
        rule.check().with_context(|| format!("the alert {name:?}"))?;
        for channel in &rule.channels {
            ensure!(
                channels.contains(channel),
                "the alert {name:?}: no channel is called {channel:?}"
            );
        }
    }
    Ok(())
}
