//! The routes of the API that are no list of alerts.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;

use super::notifications::Notifications;
use super::{Alerts, ChannelState};
use crate::identity::Caller;
use crate::query::ItemPage;
use crate::web::openapi::{Content, Operation, Parameter};
use crate::web::{Access, Parameters, Routes, WebError};

pub(super) fn routes() -> Routes<Arc<Alerts>> {
    let after = Parameter::text("after", "The `latest` of the previous answer.", None);

    Routes::default()
        .get("/api/v1/alerts/channels", Access::AUDIT, channels)
        .described(
            Operation::new("listAlertChannels", "How each alert channel is doing")
                .answering(Content::page_of::<ChannelState>()),
        )
        .get("/api/v1/notifications", Access::READ, notifications)
        .described(
            Operation::new("listNotifications", "Fresh alerts about the caller's own sessions")
                .taking(vec![after])
                .answering(Content::json::<Notifications>()),
        )
}

async fn channels(
    State(alerts): State<Arc<Alerts>>,
) -> Result<Json<ItemPage<ChannelState>>, WebError> {
    let (mut db, mut states) = (alerts.store.read().await?, Vec::new());
    for channel in &alerts.channels {
        states.push(ChannelState::read(&mut db, channel).await?);
    }
    Ok(Json(ItemPage::whole(states)))
}

async fn notifications(
    State(alerts): State<Arc<Alerts>>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Json<Notifications>, WebError> {
    Ok(Json(Notifications::read(&alerts, &caller, parameters.get("after")?).await?))
}
