//! Alerts: rules notice things in the log, judge them after a delay, and queue messages.
//!
//! Timers and the outbox are rows, so they outlive a crash and any collector can serve them. Each
//! thing is alerted on once; a message is sent again only if a collector dies while sending it.
//! No row holds an agent's text: messages are written from the views when they are needed.

mod addresses;
mod channel_state;
mod channels;
pub(crate) mod context;
mod follow;
mod history;
mod judge;
pub(crate) mod listing;
mod message;
mod outbox;
mod pages;
mod rewind;
mod rule;
pub(crate) mod triage;
mod trial;
mod triggers;

use std::collections::HashSet;

use anyhow::{Context, ensure};
use prometheus::{IntCounterVec, Opts};

pub use addresses::{merge_people, part_people};
pub use channel_state::ChannelState;
pub use channels::{Channel, Sender};
pub use follow::Notice;
pub use history::{forget, prune};
pub use judge::Judge;
pub use message::Message;
pub(crate) use rule::one_or_more;
pub use rule::{On, Rule};
pub use trial::try_rule;

use crate::app::App;
use crate::auth::Access;
use crate::config::Config;
use crate::metrics::register;
use crate::server::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .get("/api/v1/alerts", Access::READ, history::list)
        .get("/alerts", Access::READ, pages::list)
        .get("/alerts/mine", Access::READ, addresses::show)
        .post("/alerts/mine", Access::READ, addresses::save)
        .merge(triage::routes(triage::List::Alerts))
}

pub async fn start(app: &App) -> anyhow::Result<()> {
    let counter = |name: &str, help: &str, labels: &[&str]| {
        register(&app.metrics.registry, IntCounterVec::new(Opts::new(name, help), labels)?)
    };
    let raised = counter("hooktrail_alerts_total", "Alerts raised, muted ones too.", &["rule"])?;
    let attempts = counter(
        "hooktrail_alert_deliveries_total",
        "Attempts to deliver an alert, by the state that they left it in.",
        &["channel", "state"],
    )?;
    follow::prepare(app).await?;
    history::keep_bounded(app);
    rewind::start(app);
    if app.config.alert.iter().any(|rule| rule.enabled) {
        follow::start(app, raised);
    }
    for channel in &app.config.channel {
        outbox::start(app, Sender::new(channel.clone()), attempts.clone());
    }
    Ok(())
}

pub fn check(config: &Config) -> anyhow::Result<()> {
    let (mut channels, mut rules) = (HashSet::new(), HashSet::new());
    for Channel { name, .. } in &config.channel {
        ensure!(channels.insert(name), "two channels are called {name:?}");
    }
    for rule in &config.alert {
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
