//! The Alerts page: history, rules, and how each channel is doing.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};

use super::history::{self, Item};
use super::listing::Listing;
use super::triage::{List, Mutes};
use super::{ChannelState, Rule};
use crate::app::App;
use crate::auth::Caller;
use crate::pages::{self, Shell, show};
use crate::search::Format;
use crate::server::WebError;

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
    State(app): State<App>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Response, WebError> {
    let mut listing = Listing::read_leniently(List::Alerts, query, &caller)?;
    if listing.format != Format::Json {
        let read = move |listing| {
            let app = app.clone();
            async move { history::page(&app, &listing).await }
        };
        return listing.respond(FIELDS, read).await;
    }
    let page = listing.or_notice(history::page(&app, &listing).await)?;
    let shell = Shell::new(&caller, "/alerts", "Alerts");
    let (mut channels, mut mutes) = (Vec::new(), Mutes::default());
    if shell.may_audit() {
        let mut db = app.store.read().await?;
        mutes = Mutes::load(&mut db, List::Alerts).await?;
        for channel in &app.config.channel {
            channels.push(ChannelState::read(&mut db, channel).await?);
        }
    }
    let page = AlertsPage {
        shell,
        next: page.next_cursor.map(|cursor| listing.link().with("cursor", cursor).to_string()),
        listing,
        items: page.items,
        names: List::Alerts.names(&app),
        rules: &app.config.alert,
        channels,
        mutes,
    };
    Ok((page.listing.status(), pages::render(&page)?).into_response())
}
