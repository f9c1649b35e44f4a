//! Where each person is reached on the personal channels. People set their own; admins, anyone's.

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::json;

use super::Alerts;
use super::Channel;
use crate::identity::{Caller, Role, people};
use crate::log::Audit;
use crate::store::Db;
use crate::triage::context::Context;
use crate::web::{self, Form, Link, Page, Shell, WebError, show};
use crate::{sql, triage};
use std::sync::Arc;

/// In place of an address: the person wants nothing from this channel.
const OFF: &str = "off";

/// The person's own address, or else the channel's default for them.
pub(super) async fn of(
    db: &mut Db,
    channel: &Channel,
    whose: &Context,
) -> sqlx::Result<Option<String>> {
    let Some(person_id) = whose.person_id else { return Ok(None) };
    // A name that is only claimed would lead to a namesake's inbox.
    if people::is_stand_in(db, person_id).await? {
        return Ok(None);
    }
    let own = stored(db, channel, Some(person_id)).await?;
    let default = || {
        let address = channel.default_address(whose.user.as_deref()?)?;
        channel.check_address(&address).is_ok().then_some(address)
    };
    Ok(own.or_else(default).filter(|address| address != OFF))
}

async fn stored(
    db: &mut Db,
    channel: &Channel,
    person_id: Option<i64>,
) -> sqlx::Result<Option<String>> {
    let query = sql!(
        "SELECT address FROM alert_addresses WHERE person_id = ? AND channel = ?",
        person_id,
        &channel.name,
    );
    Ok(db.optional(query).await?.map(|(address,)| address))
}

/// `user` is empty for the caller.
async fn whose(db: &mut Db, caller: &Caller, user: &str) -> Result<Option<i64>, WebError> {
    match user.trim() {
        "" => Ok(caller.person_id),
        _ if caller.role != Role::Admin => {
            Err(WebError::forbidden("only an admin may see or set another person's addresses"))
        }
        user => triage::person(db, user).await.map(Some),
    }
}

struct Entry {
    channel: String,
    label: &'static str,
    address: String,
    has_default: bool,
    rules: Vec<String>,
}

#[derive(Template)]
#[template(path = "alerts/mine.html")]
struct AddressesPage {
    shell: Shell,
    user: String,
    has_person: bool,
    saved: bool,
    entries: Vec<Entry>,
}

pub(super) async fn show(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Page {
    let query = query.unwrap_or_default();
    let parameter = |name: &str| {
        form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == name).map(|it| it.1.into_owned())
    };
    let user = parameter("user").unwrap_or_default();
    let mut db = alerts.store.read().await?;
    let person_id = whose(&mut db, &caller, &user).await?;
    let mut entries = Vec::new();
    for channel in alerts.channels.iter().filter(|channel| channel.personal) {
        let rules =
            alerts.rules.iter().filter(|it| it.enabled && it.channels.contains(&channel.name));
        entries.push(Entry {
            channel: channel.name.clone(),
            label: channel.address_label(),
            address: stored(&mut db, channel, person_id).await?.unwrap_or_default(),
            has_default: channel.default_address("").is_some(),
            rules: rules.map(|rule| rule.name.0.clone()).collect(),
        });
    }
    let title =
        if user.is_empty() { "My addresses".to_owned() } else { format!("Addresses of {user}") };
    web::render(&AddressesPage {
        shell: Shell::new(&caller, "/alerts", title),
        has_person: person_id.is_some(),
        saved: parameter("saved").is_some(),
        user,
        entries,
    })
}

#[derive(Deserialize)]
pub(super) struct Change {
    channel: String,
    address: String,
    #[serde(default)]
    user: String,
}

pub(super) async fn save(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    Form(change): Form<Change>,
) -> Result<Redirect, WebError> {
    let channel = alerts.channels.iter().find(|it| it.personal && it.name == change.channel);
    let channel =
        channel.ok_or_else(|| WebError::bad_request("there is no such personal channel"))?;
    let typed = change.address.trim();
    let address = if typed.eq_ignore_ascii_case(OFF) { OFF } else { typed };
    if !["", OFF].contains(&address) {
        channel.check_address(address).map_err(WebError::bad_request)?;
    }
    let mut db = alerts.store.write().await?;
    let person_id = whose(&mut db, &caller, &change.user).await?;
    let person_id =
        person_id.ok_or_else(|| WebError::bad_request("this sign-in belongs to no person"))?;
    super::tables::set_address(&mut db, person_id, &channel.name, address).await?;
    // A topic is a credential, so the address stays out of the log.
    let details = json!({"person_id": person_id, "channel": channel.name});
    Audit { action: "alert.address-set", actor: &caller.name, details }.append(&mut db).await?;
    db.commit().await?;
    let page = Link::to("/alerts/mine").with("user", change.user.trim()).with("saved", "yes");
    Ok(Redirect::to(&page.to_string()))
}
