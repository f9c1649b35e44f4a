//! The page `/retention`, and its forms for holds.

use askama::Template;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::Retention;
use super::holds::{self, Hold, HoldKind, Placed};
use super::space::{self, Space};
use super::{Hindrance, Policy};
use crate::identity::{Caller, Role, Scope};
use crate::proof::verify::Verification;
use crate::proof::{Error, Seal, Signer};
use crate::sql;
use crate::store::Db;
use crate::views::device_health::{self, Loss};
use crate::web::{self, Access, Consent, Form, Page, Question, Routes, Shell, WebError, show};

const PATH: &str = "/retention";
const MAX_GAPS: usize = 100;

pub fn routes() -> Routes<Retention> {
    Routes::default()
        .get(PATH, Access::AUDIT, page)
        .post("/retention/holds", Access::ADMIN, place)
        .post("/retention/holds/{id}/release", Access::ADMIN, release)
}

#[derive(Template)]
#[template(path = "retention/index.html")]
struct RetentionPage {
    shell: Shell,
    admin: bool,
    policy: Policy,
    /// How many of the policy's rules are from the config. One more may be the default.
    configured: usize,
    hindrances: Vec<Hindrance>,
    holds: Vec<Hold>,
    /// The hold that the viewer has just placed.
    placed: Option<Placed>,
    space: Space,
    oldest_us: Option<i64>,
    last_removal_us: Option<i64>,
    /// The last signed entry, or why this collector cannot sign.
    tip: Result<Option<Seal>, String>,
    verification: Option<Verification>,
    gaps: Vec<Loss>,
}

#[derive(Deserialize)]
struct Arrival {
    placed: Option<i64>,
}

async fn page(
    State(retention): State<Retention>,
    caller: Caller,
    Query(arrival): Query<Arrival>,
) -> Page {
    let tip = async {
        let (mut db, tip) =
            Signer::open(&retention.setup.proof, &retention.store).await?.snapshot().await?;
        holds::signed(&mut db, &tip.in_force()).await?;
        Ok::<_, Error>(tip.0)
    };
    let tip = tip.await.map_err(|error| error.to_string());
    let (space, mut db) = (space::measure(&retention.setup).await?, retention.store.read().await?);
    let hindrances = super::hindrances(&mut db, &retention.setup, &retention.timekeeper).await?;

    let holds = holds::all(&mut db).await?;
    let mut placed = None;
    if let Some(hold) = holds.iter().find(|hold| Some(hold.id) == arrival.placed) {
        placed =
            hold.count_sessions(&mut db).await?.map(|sessions| Placed { id: hold.id, sessions });
    }

    let oldest = "SELECT time_us FROM records WHERE session_id + 0 IS NOT NULL ORDER BY id LIMIT 1";
    let last_removal =
        "SELECT time_us FROM records WHERE id = (SELECT MAX(entry_id) FROM removals)";
    web::render(&RetentionPage {
        shell: Shell::new(&caller, PATH, "Retention"),
        admin: caller.role == Role::Admin,
        policy: Policy::of(&retention.setup),
        configured: retention.setup.rules.len(),
        hindrances,
        holds,
        placed,
        space,
        oldest_us: db.optional(sql!(oldest)).await?.map(|(time_us,)| time_us),
        last_removal_us: db.optional(sql!(last_removal)).await?.map(|(time_us,)| time_us),
        tip,
        verification: Verification::last(&mut db).await?,
        gaps: gaps(&mut db).await?,
    })
}

async fn gaps(db: &mut Db) -> sqlx::Result<Vec<Loss>> {
    let losses = device_health::losses(db, Scope::Everyone).await?.into_iter();
    Ok(losses.filter(|loss| loss.missing > 0 || loss.dropped > 0).take(MAX_GAPS).collect())
}

#[derive(Deserialize)]
struct NewHold {
    kind: HoldKind,
    name: String,
    reason: String,
}

async fn place(
    State(retention): State<Retention>,
    caller: Caller,
    headers: HeaderMap,
    Form(hold): Form<NewHold>,
) -> Result<Response, WebError> {
    let signer = Signer::open(&retention.setup.proof, &retention.store).await?;
    let placed = holds::place(&signer, (hold.kind, &hold.name), &hold.reason, &caller.name).await?;

    let accept = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    if accept.is_some_and(|accept| accept.contains("application/json")) {
        return Ok((StatusCode::CREATED, Json(placed)).into_response());
    }
    Ok(Redirect::to(&format!("{PATH}?placed={}", placed.id)).into_response())
}

async fn release(
    State(retention): State<Retention>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<String>,
) -> Result<Response, WebError> {
    let id = id.parse().map_err(|_| WebError::not_found())?;
    if consent == Consent::Missing {
        return Ok(release_question(&mut retention.store.read().await?, id).await?.into_response());
    }

    let signer = Signer::open(&retention.setup.proof, &retention.store).await?;
    holds::release(&signer, id, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}

async fn release_question(db: &mut Db, id: i64) -> Result<Question, WebError> {
    let all = holds::all(db).await?;
    let hold = all.iter().find(|hold| hold.id == id);
    let hold = hold.ok_or_else(|| WebError::bad_request(format!("there is no hold {id}")))?;
    let sessions = hold.count_sessions(db).await?;
    let sessions =
        sessions.map_or("everything".to_owned(), |count| show::counted(count, "session"));

    let title = format!("Release the hold on {}?", hold.subject());
    let question = Question::new(title, "Release the hold")
        .effect(format!("It covers {sessions}. {} placed it for: {}", hold.placed_by, hold.reason))
        .effect("The next run of the rules removes for good whatever of that is past its time.")
        .effect("The cap on size and an erasure reach it again.");
    Ok(match all.len() - 1 {
        0 => question,
        others => question
            .lives_on(format!("What is also under {}.", show::counted(others, "other hold"))),
    })
}
