//! Probes for whatever runs the collector.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;

use super::App;
use crate::log::Head;
use crate::web::{Access, Routes, WebError};

const READY_WITHIN: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Routes<App> {
    Routes::default().get("/healthz", Access::Public, async || "ok\n").get(
        "/readyz",
        Access::Public,
        ready,
    )
}

async fn ready(State(app): State<App>) -> Result<&'static str, WebError> {
    let unready = |why| WebError::new(StatusCode::SERVICE_UNAVAILABLE, why);
    if app.workers.shutdown().is_cancelled() {
        return Err(unready("shutting down"));
    }
    let look = async { Head::read(&mut app.site.store.read().await?).await };
    match tokio::join!(tokio::time::timeout(READY_WITHIN, look), app.site.log.check()) {
        (Ok(Ok(_)), Ok(())) => Ok("ready\n"),
        // The cause is in the log, since anybody may ask here.
        (Ok(Ok(_)), Err(_)) => Err(unready("the database takes no writes")),
        _ => Err(unready("the database does not answer")),
    }
}
