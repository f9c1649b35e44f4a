//! What a device says about itself, when it enrols and when it checks in.

use hooktrail_core::wire::{AgentStatus, CheckIn, EnrollRequest};
use serde_json::json;

use super::owners::Warrant;
use super::predecessor::Predecessor;
use super::tokens::NewToken;
use super::{Caller, Role, people};
use crate::base::clock::{self, SECOND_US};
use crate::base::ids::DeviceId;
use crate::base::text;
use crate::log::{Audit, AuditAction};
use crate::sql;
use crate::store::Db;

const MAX_AGENTS: usize = 16;

pub struct Enrolled {
    pub device_id: DeviceId,
    pub token: String,
    pub owner: Option<String>,
    /// `None` if the machine has shown no earlier device that is known here.
    pub changed_hands: Option<bool>,
}

pub async fn enroll(
    db: &mut Db,
    caller: &Caller,
    request: &EnrollRequest,
    account: &str,
    host: &str,
) -> sqlx::Result<Enrolled> {
    let now_us = clock::now_us();
    let warrant = Warrant::of_token(db, caller.token_id).await?;
    let predecessor = Predecessor::of(db, request).await?;
    let (owner, filed_as) = warrant.admit(db, account, host, predecessor.as_ref()).await?;
    let insert = sql!(
        "INSERT INTO devices (person_id, basis, filed_as, account, host, os, shim_version, enrolled_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        owner.person_id,
        owner.basis.as_str(),
        filed_as,
        account,
        host,
        text::name(&request.os),
        text::name(&request.shim_version),
        now_us,
    );
    let device_id: DeviceId = db.value(insert).await?;

    let lifetime_us =
        request.expires_in_seconds.map(|seconds| integer(seconds).saturating_mul(SECOND_US));
    let token = NewToken {
        device_id: Some(device_id),
        expires_us: lifetime_us.map(|lifetime_us| now_us.saturating_add(lifetime_us)),
        ..NewToken::new(Role::Device, "device")
    };
    let token = token.create(db, &caller.name).await?;

    let details = json!({
        "device_id": device_id,
        "account": account,
        "host": host,
        "person_id": owner.proven_id(),
        "basis": owner.basis,
    });
    Audit { action: AuditAction::DeviceEnrolled, actor: &caller.name, details }.append(db).await?;

    let changed_hands = predecessor.map(|earlier| earlier.changes_hands(owner, account));
    let owner = match owner.proven_id() {
        Some(person_id) => Some(people::name(db, person_id).await?),
        None => None,
    };
    Ok(Enrolled { device_id, token, owner, changed_hands })
}

pub async fn check_in(
    db: &mut Db,
    device_id: DeviceId,
    report: &CheckIn,
    clock_offset_us: i64,
) -> sqlx::Result<()> {
    let agents = report.agents.iter().take(MAX_AGENTS).map(|status| AgentStatus {
        agent: text::name(&status.agent),
        version: status.version.as_deref().map(text::name),
        hooks: text::name(&status.hooks),
        ..status.clone()
    });
    let update = sql!(
        "UPDATE devices SET checked_in_us = ?, os = ?, shim_version = ?, agents = ?,
           backlog_records = ?, backlog_bytes = ?, settled_seq = ?, clock_offset_us = ?
         WHERE id = ?",
        clock::now_us(),
        text::name(&report.os),
        text::name(&report.shim_version),
        json!(agents.collect::<Vec<_>>()).to_string(),
        integer(report.backlog_records),
        integer(report.backlog_bytes),
        integer(report.settled_seq),
        clock_offset_us,
        device_id,
    );
    db.run(update).await.map(drop)
}

/// Small enough for a whole fleet's numbers to be added up.
fn integer(number: u64) -> i64 {
    number.min(1 << 40) as i64
}
