//! An enrolled machine shows whose it is.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use hooktrail_core::wire::{self, ClaimReply, ClaimRequest};

use super::Ingest;
use super::devices::read_json;
use crate::base::ids::DeviceId;
use crate::identity::claims::{self, Outcome};
use crate::identity::owners::{Basis, Machine, Warrant};
use crate::identity::{Caller, Role, tokens};
use crate::log;
use crate::store::Store;
use crate::web::WebError;
use std::sync::Arc;

pub(super) async fn claim(
    State(ingest): State<Arc<Ingest>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<ClaimReply>, WebError> {
    let ClaimRequest { secret, .. } = read_json(&ingest, &caller, &headers, body).await?;
    let mut db = log::begin_change(&ingest.store).await?;
    let machine =
        Machine::with_id(&mut db, caller.device_id.ok_or_else(WebError::unauthorized)?).await?;

    let outcome = match tokens::holder(&mut db, &secret).await? {
        Some(Caller { role: Role::Enroll, token_id, name, .. }) => {
            claims::by_enroll_token(&mut db, &machine, token_id, &name).await?
        }
        Some(Caller { role, person_id: Some(person_id), .. }) if Role::PEOPLE.contains(&role) => {
            claims::by_person(&mut db, &machine, person_id).await?
        }
        Some(_) => Outcome::Unproven,
        None => {
            // Not 401, which would tell the shim that its own token has ended.
            let unknown = || WebError::bad_request("the code or token is unknown, used or expired");
            let person_id = claims::redeem(&mut db, &secret).await?.ok_or_else(unknown)?;
            claims::by_person(&mut db, &machine, person_id).await?
        }
    };
    db.commit().await?;

    let taken = outcome == Outcome::Taken;
    let owner = if let Outcome::Theirs(name) = outcome { Some(name) } else { None };
    Ok(Json(ClaimReply { v: wire::VERSION, owner, taken }))
}

/// A managed machine shows its config's token at each check-in, so that a new one takes effect
/// with nobody at the keyboard. It only ever settles a machine that nobody has spoken for.
pub(super) async fn follow_config(
    store: &Store,
    device_id: DeviceId,
    token: &str,
) -> Result<(), WebError> {
    let mut db = store.read().await?;
    let holder = tokens::holder(&mut db, token).await?;
    let Some(holder) = holder.filter(|holder| holder.role == Role::Enroll) else { return Ok(()) };
    let machine = Machine::with_id(&mut db, device_id).await?;
    let warrant = Warrant::of_token(&mut db, holder.token_id).await?;
    if machine.basis != Basis::Name || !warrant.vouches_for(&machine.account) {
        return Ok(());
    }
    drop(db);

    let mut db = log::begin_change(store).await?;
    let machine = Machine::with_id(&mut db, device_id).await?;
    claims::by_enroll_token(&mut db, &machine, holder.token_id, &holder.name).await?;
    Ok(db.commit().await?)
}
