//! The Alerts page: history, rules, and how each channel is doing.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};

use super::Rule;
use super::channels::ChannelKind;
use super::history::{self, Item};
use super::listing::Listing;
use super::triage::{List, Mutes};
use crate::app::App;
use crate::auth::Caller;
use crate::pages::{self, Shell, show};
use crate::search::Format;
use crate::server::WebError;
use crate::sql;
use crate::store::Db;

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
    channels: Vec<Health<'a>>,
    mutes: Mutes,
}

struct Health<'a> {
    name: &'a str,
    kind: ChannelKind,
    waiting: i64,
    /// The latest attempt: when, and what went wrong.
    tried: Option<(i64, Option<String>)>,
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
            channels.push(health(&mut db, &channel.name, channel.kind).await?);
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

async fn health<'a>(db: &mut Db, name: &'a str, kind: ChannelKind) -> sqlx::Result<Health<'a>> {
    let waiting = sql!(
        "SELECT COUNT(*) FROM alert_deliveries WHERE channel = ? AND next_us IS NOT NULL",
        name
    );
    let latest = sql!(
        "SELECT tried_us, error FROM alert_deliveries
         WHERE channel = ? AND tried_us IS NOT NULL AND state <> 'skipped'
         ORDER BY tried_us DESC LIMIT 1",
        name,
    );
    Ok(Health { name, kind, waiting: db.value(waiting).await?, tried: db.optional(latest).await? })
}
