//! The Alerts page: history, rules, and how each channel is doing.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use crate::alerts::channel_tests::ChannelTest;
use crate::alerts::history::{AlertItem, RULE};
use crate::alerts::{Alerts, ChannelState, Rule};
use crate::identity::Caller;
use crate::query::filter::Field;
use crate::triage::{self, Mutes, Queue};
use crate::web::list::{Facet, ListPage, Listing, download_if_asked};
use crate::web::{Parameters, Shell, WebError, show};

/// What a mute names.
const NAME: Field = Field::Own(&RULE);

static ALERTS: ListPage = ListPage {
    path: "/alerts",
    noun: "alert",
    example: "state:open   on:blocked   user:ana   project:shop",
    facets: &[triage::BY_STATE, triage::BY_SEVERITY, Facet::new("Rule", NAME)],
    page_rows: 100,
    ..ListPage::USUAL
};

struct ChannelRow {
    now: ChannelState,
    address_label: &'static str,
    test: Option<ChannelTest>,
}

#[derive(Template)]
#[template(path = "alerts/list.html")]
struct AlertsPage<'a> {
    shell: Shell,
    listing: Listing,
    items: Vec<AlertItem>,
    names: &'a [String],
    rules: &'a [Rule],
    /// These two are empty for a member.
    channels: Vec<ChannelRow>,
    mutes: Mutes,
}

impl AlertsPage<'_> {
    fn has_default_rules(&self) -> bool {
        self.rules.iter().any(|rule| rule.is_default)
    }
}

pub(super) async fn list(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let site = &alerts.triage.site;
    if let Some(file) = download_if_asked::<AlertItem>(site, &caller, &parameters).await? {
        return Ok(file);
    }

    let (listing, items) = Listing::load(site, &caller, &ALERTS, parameters).await?;
    let shell = Shell::new(&caller, "/alerts", "Alerts");
    let (mut channels, mut mutes) = (Vec::new(), Mutes::default());
    if shell.may_audit() {
        let mut db = alerts.store.read().await?;
        mutes = Mutes::load(&mut db, Queue::Alerts).await?;
        for channel in &alerts.channels {
            channels.push(ChannelRow {
                now: ChannelState::read(&mut db, channel).await?,
                address_label: channel.address_label(),
                test: ChannelTest::latest(&mut db, &caller, &channel.name).await?,
            });
        }
    }

    let (names, rules) = (&alerts.triage.names, &alerts.rules);
    let page = AlertsPage { shell, listing, items, names, rules, channels, mutes };
    page.listing.answer(&page)
}
