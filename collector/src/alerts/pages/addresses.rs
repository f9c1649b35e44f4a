//! The page on which people set their addresses, and admins anyone's.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::json;

use crate::alerts::Alerts;
use crate::alerts::addresses::{self, OFF, stored};
use crate::alerts::channel_tests::{self, ChannelTest};
use crate::base::ids::PersonId;
use crate::identity::{Caller, Role, people};
use crate::log::{Audit, AuditAction};
use crate::store::Db;
use crate::triage;
use crate::web::{self, Form, Link, Page, Parameters, Shell, WebError, show};

/// `user` is empty for the caller.
async fn whose(db: &mut Db, caller: &Caller, user: &str) -> Result<Option<PersonId>, WebError> {
    match user.trim() {
        "" => Ok(caller.own_person(db).await?),
        _ if caller.role != Role::Admin => {
            Err(WebError::forbidden("only an admin may see or set another person's addresses"))
        }
        user => Ok(Some(triage::person(db, user).await?)),
    }
}

struct AddressRow {
    channel: String,
    label: &'static str,
    address: String,
    has_default: bool,
    rules: Vec<String>,
    test: Option<ChannelTest>,
}

#[derive(Template)]
#[template(path = "alerts/mine.html")]
struct AddressesPage {
    shell: Shell,
    user: String,
    has_person: bool,
    saved: bool,
    entries: Vec<AddressRow>,
}

pub(super) async fn show(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    parameters: Parameters,
) -> Page {
    let user = parameters.text("user").unwrap_or_default().to_owned();
    let mut db = alerts.store.read().await?;
    let person_id = whose(&mut db, &caller, &user).await?;
    let mut entries = Vec::new();
    for channel in alerts.channels.iter().filter(|channel| channel.personal) {
        let rules = alerts
            .rules
            .iter()
            .filter(|rule| rule.enabled && rule.channels.contains(&channel.name));
        entries.push(AddressRow {
            channel: channel.name.clone(),
            label: channel.address_label(),
            address: stored(&mut db, channel, person_id).await?.unwrap_or_default(),
            has_default: channel.default_address("").is_some(),
            rules: rules.map(|rule| rule.name.0.clone()).collect(),
            test: match parameters.text("tested") == Some(channel.name.as_str()) {
                true => ChannelTest::latest(&mut db, &caller, &channel.name).await?,
                false => None,
            },
        });
    }

    // The first admin is taken for whoever enrolled first, so the page says who that is.
    let title = match person_id.filter(|_| person_id != caller.person_id) {
        Some(person_id) => format!("Addresses of {}", people::name(&mut db, person_id).await?),
        None => "My addresses".to_owned(),
    };
    web::render(&AddressesPage {
        shell: Shell::new(&caller, "/alerts", title),
        has_person: person_id.is_some(),
        saved: parameters.text("saved").is_some(),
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
    /// Given by the button that also sends a sample.
    test: Option<String>,
}

pub(super) async fn save(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    Form(change): Form<Change>,
) -> Result<Redirect, WebError> {
    let channel =
        alerts.channels.iter().find(|known| known.personal && known.name == change.channel);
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
    crate::alerts::tables::set_address(&mut db, person_id, &channel.name, address).await?;
    // A topic is a credential, so the address stays out of the log.
    let details = json!({"person_id": person_id, "channel": channel.name});
    Audit { action: AuditAction::AlertAddressSet, actor: &caller.name, details }
        .append(&mut db)
        .await?;

    let name = people::name(&mut db, person_id).await?;
    let to = addresses::of(&mut db, channel, Some(person_id), Some(&name)).await?;
    if change.test.is_some() && to.is_none() {
        let label = channel.address_label();
        return Err(WebError::bad_request(format!("there is no {label} to send a test to")));
    }
    db.commit().await?;

    let mut page = Link::to("/alerts/mine").with("user", change.user.trim()).with("saved", "yes");
    if change.test.is_some() {
        channel_tests::run(&alerts, &caller, channel, to.as_deref()).await?;
        page = page.with("tested", &channel.name);
    }
    Ok(Redirect::to(&page.to_string()))
}
