//! The buttons beside a channel on the Alerts page.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::json;

use crate::alerts::tables::channels;
use crate::alerts::{Alerts, channel_tests};
use crate::identity::Caller;
use crate::log::{self, Audit, AuditAction};
use crate::web::{Form, WebError};

const CHANNELS: &str = "/alerts#channels";

#[derive(Deserialize)]
pub(super) struct Chosen {
    channel: String,
    /// For the test of a personal channel.
    #[serde(default)]
    address: String,
}

pub(super) async fn test(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    Form(chosen): Form<Chosen>,
) -> Result<Redirect, WebError> {
    let channel = alerts.channel(&chosen.channel)?;
    let to = channel.personal.then(|| chosen.address.trim());
    if let Some(address) = to {
        channel.check_address(address).map_err(WebError::bad_request)?;
    }

    channel_tests::run(&alerts, &caller, channel, to).await?;
    Ok(Redirect::to(CHANNELS))
}

pub(super) async fn retry(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    Form(chosen): Form<Chosen>,
) -> Result<Redirect, WebError> {
    let name = &alerts.channel(&chosen.channel)?.name;
    let mut db = log::begin_change(&alerts.store).await?;
    channels::retry_now(&mut db, name).await?;

    let (action, details) = (AuditAction::AlertChannelRetried, json!({"channel": name}));
    Audit { action, actor: &caller.name, details }.append(&mut db).await?;
    db.commit().await?;
    Ok(Redirect::to(CHANNELS))
}
