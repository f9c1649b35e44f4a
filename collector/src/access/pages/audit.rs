//! Who signed in, looked at what, and changed what.

use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use crate::access::audit_entries::{self, Entry, Topic};
use crate::identity::Caller;
use crate::web::Site;
use crate::web::{self, Link, Page, Shell, show};

const TIME_LIMIT: Duration = Duration::from_secs(15);

#[derive(Template)]
#[template(path = "access/audit.html")]
struct AuditPage {
    shell: Shell,
    topic: Topic,
    q: String,
    here: Link,
    entries: Vec<Entry>,
    next: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Parameters {
    topic: Option<Topic>,
    #[serde(default)]
    q: String,
    cursor: Option<i64>,
}

pub(super) async fn show(
    State(site): State<Site>,
    caller: Caller,
    Query(Parameters { topic, q, cursor }): Query<Parameters>,
) -> Page {
    let topic = topic.unwrap_or(Topic::All);
    let mut db = site.store.snapshot(Some(TIME_LIMIT)).await?;
    let (entries, next) =
        audit_entries::find(&mut db, topic, &q, cursor.unwrap_or(i64::MAX)).await?;
    let here = Link::to("/audit").with("topic", topic).with("q", &q);
    let next = next.map(|before| here.with("cursor", before).to_string());
    let shell = Shell::new(&caller, "/audit", "Audit log");
    web::render(&AuditPage { shell, topic, q, here, entries, next })
}
