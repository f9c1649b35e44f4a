//! The Alerts page: history, rules, and how each channel is doing.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};

use super::Alerts;
use super::history::{self, Item};
use super::{ChannelState, Rule};
use crate::identity::Caller;
use crate::query::Format;
use crate::triage::listing::Listing;
use crate::triage::{List, Mutes};
use crate::web::{self, Shell, WebError, show};
use std::sync::Arc;

const FIELDS: &str = "id rule on cause severity time raised count title text url session_id \
    session_key device_id user host project agent tool_use_id tool summary outcome decided_by hook \
    reason message state repeats deliveries";

#[derive(Template)]
#[template(path = "alerts/list.html")]
struct AlertsPage<'a> {
    shell: Shell,
    listing: Listing,
    items: Vec<Item>,
    next: Option<String>,
    names: Vec<String>,
    rules: &'a [Rule],
    /// These two are empty for a member.
    channels: Vec<ChannelState<'a>>,
    mutes: Mutes,
}

pub(super) async fn list(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let mut listing = Listing::read_leniently(List::Alerts, super::kinds(), query, &caller)?;
    if listing.format != Format::Json {
        let read = move |listing| {
            let alerts = alerts.clone();
            async move { history::page(&alerts, &listing).await }
        };
        return listing.respond(FIELDS, read).await;
    }
    let page = listing.or_notice(history::page(&alerts, &listing).await)?;
    let shell = Shell::new(&caller, "/alerts", "Alerts");
    let (mut channels, mut mutes) = (Vec::new(), Mutes::default());
    if shell.may_audit() {
        let mut db = alerts.store.read().await?;
        mutes = Mutes::load(&mut db, List::Alerts).await?;
        for channel in &alerts.channels {
            channels.push(ChannelState::read(&mut db, channel).await?);
        }
    }
    let page = AlertsPage {
        shell,
        next: page.next_cursor.map(|cursor| listing.link().with("cursor", cursor).to_string()),
        listing,
        items: page.items,
        names: alerts.triage.names.clone(),
        rules: &alerts.rules,
        channels,
        mutes,
    };
    Ok((page.listing.status(), web::render(&page)?).into_response())
}
