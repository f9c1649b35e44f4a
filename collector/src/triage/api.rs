//! Acknowledging and muting through the API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use super::mutes::{Mute, MuteOrder, Mutes, mute};
use super::{Acknowledge, Queue, Triage};
use crate::identity::Caller;
use crate::query::ItemPage;
use crate::web::openapi::{Content, Operation};
use crate::web::{Access, Routes, WebError};

pub(super) fn routes(list: Queue, acknowledge: Acknowledge) -> Routes<Triage> {
    let acknowledge_one = async move |triage: State<Triage>, caller: Caller, id: Path<String>| {
        let id = id.parse().map_err(|_| WebError::not_found())?;
        acknowledge(&triage.site.store, &caller, id).await?;
        Ok::<_, WebError>(StatusCode::NO_CONTENT)
    };
    let list_mutes = async move |triage: State<Triage>| {
        let Mutes(mutes) = Mutes::load(&mut triage.site.store.read().await?, list).await?;
        Ok::<_, WebError>(Json(ItemPage::whole(mutes)))
    };
    let set_mute = async move |triage: State<Triage>, caller: Caller, body: Bytes| {
        mute(&triage, &caller, list, read_json(&body)?).await?;
        Ok::<_, WebError>(StatusCode::NO_CONTENT)
    };

    let noun = list.pick("Alert", "Finding");
    let one = list.pick("/api/v1/alerts/{id}/acknowledge", "/api/v1/findings/{id}/acknowledge");
    let mutes = list.pick("/api/v1/alerts/mutes", "/api/v1/findings/mutes");
    Routes::default()
        .post(one, Access::TRIAGE, acknowledge_one)
        .described(Operation::new(format!("acknowledge{noun}"), "Acknowledge one"))
        .get(mutes, Access::AUDIT, list_mutes)
        .described(
            Operation::new(format!("list{noun}Mutes"), "The mutes in force")
                .answering(Content::page_of::<Mute>()),
        )
        .post(mutes, Access::TRIAGE, set_mute)
        .described(
            Operation::new(format!("mute{noun}s"), "Set or lift a mute")
                .reading(Content::json::<MuteOrder>()),
        )
}

/// Whatever its content type says, since `curl -d` calls everything a form.
pub(crate) fn read_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, WebError> {
    serde_json::from_slice(body).map_err(|error| WebError::bad_request(error.to_string()))
}
