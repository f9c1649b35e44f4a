//! The forms for acknowledging and muting.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::Redirect;

use super::mutes::{MuteOrder, mute};
use super::{Acknowledge, Queue, Triage};
use crate::identity::Caller;
use crate::web::{Access, Form, Routes, WebError};

pub(super) fn routes(list: Queue, acknowledge: Acknowledge) -> Routes<Triage> {
    let acknowledge_one =
        async move |triage: State<Triage>, caller: Caller, id: Path<String>, headers: HeaderMap| {
            let id = id.parse().map_err(|_| WebError::not_found())?;
            acknowledge(&triage.site.store, &caller, id).await?;
            Ok::<_, WebError>(back(list, &headers))
        };
    let set_mute = async move |triage: State<Triage>,
                               caller: Caller,
                               headers: HeaderMap,
                               form: Form<MuteOrder>| {
        mute(&triage, &caller, list, form.0).await?;
        Ok::<_, WebError>(back(list, &headers))
    };

    let one = list.pick("/alerts/{id}/acknowledge", "/findings/{id}/acknowledge");
    let mutes = list.pick("/alerts/mutes", "/findings/mutes");
    Routes::default().post(one, Access::TRIAGE, acknowledge_one).post(
        mutes,
        Access::TRIAGE,
        set_mute,
    )
}

/// To the list as it was filtered.
fn back(list: Queue, headers: &HeaderMap) -> Redirect {
    let from =
        headers.get(header::REFERER).and_then(|value| url::Url::parse(value.to_str().ok()?).ok());
    let query = from.as_ref().filter(|url| url.path() == list.path()).and_then(url::Url::query);
    Redirect::to(&format!(
        "{}{}",
        list.path(),
        query.map(|query| format!("?{query}")).unwrap_or_default()
    ))
}
