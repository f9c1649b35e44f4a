//! What a device says about itself, when it enrols and when it checks in.

use hooktrail_core::dialects::Version;
use hooktrail_core::wire::{AgentStatus, CheckIn, EnrollRequest};
use serde_json::json;

use super::owners::{Owner, Warrant};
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
    replace_earlier(db, request, owner, (account, host), predecessor.as_ref()).await?;

    let insert = sql!(
        "INSERT INTO devices (person_id, basis, filed_as, account, host, os, shim_version, shim_rank,
           whole_machine, enrolled_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        owner.person_id,
        owner.basis.as_str(),
        filed_as,
        account,
        host,
        text::name(&request.os),
        text::name(&request.shim_version),
        shim_rank(&request.shim_version),
        request.whole_machine,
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

/// Takes the devices that the machine was before out of service, until they check in again.
///
/// A namesake must not be able to hide a machine that has gone silent. So it takes that machine's
/// token, the same proven owner, or the machine's own word that it was uninstalled.
async fn replace_earlier(
    db: &mut Db,
    request: &EnrollRequest,
    owner: Owner,
    (account, host): (&str, &str),
    predecessor: Option<&Predecessor>,
) -> sqlx::Result<()> {
    let update = sql!(
        "UPDATE devices SET replaced = TRUE WHERE NOT replaced AND whole_machine = ?
           AND (id = ? OR (person_id = ? AND host = ? AND account = ? AND (uninstalled OR ?)))",
        request.whole_machine,
        predecessor.map(Predecessor::device_id),
        owner.person_id,
        host,
        account,
        owner.basis.is_proof(),
    );
    db.run(update).await.map(drop)
}

/// For the demo, whose machines enrol today and then tell of their past.
pub async fn backdate(db: &mut Db, device_id: DeviceId, enrolled_us: i64) -> sqlx::Result<()> {
    let update = sql!("UPDATE devices SET enrolled_us = ? WHERE id = ?", enrolled_us, device_id);
    db.run(update).await.map(drop)
}

pub async fn check_in(
    db: &mut Db,
    device_id: DeviceId,
    report: &CheckIn,
    now_us: i64,
    clock_offset_us: i64,
) -> sqlx::Result<()> {
    let storable = |status: &AgentStatus| AgentStatus {
        agent: text::name(&status.agent),
        version: status.version.as_deref().map(text::name),
        hooks: text::name(&status.hooks),
        ..status.clone()
    };
    let agents = Vec::from_iter(report.agents.iter().take(MAX_AGENTS).map(storable));

    // An older shim tells of its uninstall only in its agents' states.
    let is_uninstalled =
        report.uninstalled || agents.iter().any(|status| status.hooks == AgentStatus::UNINSTALLED);
    let has_no_hooks = !agents.iter().any(AgentStatus::hooks_run);
    let uninstalled = sql!("(? OR (uninstalled AND ?))", is_uninstalled, has_no_hooks);

    let corrected = |time_us: i64| time_us.saturating_add(clock_offset_us).clamp(0, now_us);
    let installation = report.installation.as_deref().map(text::name);
    let update = sql!(
        "UPDATE devices SET checked_in_us = ?, os = ?, shim_version = ?, shim_rank = ?, agents = ?,
           hooks_off = (? OR ?), uninstalled = ?, unrecorded_agent = ?, unrecorded_us = ?,
           in_ci = ?, installation = ?, replaced = FALSE,
           backlog_records = ?, backlog_bytes = ?, settled_seq = ?, clock_offset_us = ?
         WHERE id = ?",
        now_us,
        text::name(&report.os),
        text::name(&report.shim_version),
        shim_rank(&report.shim_version),
        json!(agents).to_string(),
        agents.iter().any(AgentStatus::hooks_are_off),
        uninstalled.clone(),
        uninstalled,
        report.unrecorded_agent.as_deref().map(text::name),
        report.unrecorded_us.map(corrected),
        report.in_ci,
        installation.as_deref(),
        integer(report.backlog_records),
        integer(report.backlog_bytes),
        integer(report.settled_seq),
        clock_offset_us,
        device_id,
    );
    db.run(update).await?;

    match installation {
        Some(installation) => tell_housemates(db, device_id, &installation, is_uninstalled).await,
        None => Ok(()),
    }
}

/// The device of a managed install gives way to those of the machine's accounts. It still speaks for
/// them when the install is removed, since no hook is left to wake their own shims.
async fn tell_housemates(
    db: &mut Db,
    device_id: DeviceId,
    installation: &str,
    is_uninstalled: bool,
) -> sqlx::Result<()> {
    let give_way = "UPDATE devices SET replaced = TRUE
        WHERE installation = ? AND whole_machine AND NOT replaced
          AND EXISTS (SELECT 1 FROM devices u WHERE u.installation = ? AND NOT u.whole_machine)";
    db.run(sql!(give_way, installation, installation)).await?;

    if is_uninstalled {
        let uninstall = "UPDATE devices SET uninstalled = TRUE, hooks_off = TRUE,
              agents = replace(agents, ?, ?)
            WHERE installation = ? AND agents NOT LIKE ?
              AND EXISTS (SELECT 1 FROM devices m WHERE m.id = ? AND m.whole_machine)";
        let (managed, gone) = (r#""hooks":"managed""#, r#""hooks":"uninstalled""#);
        let has_own_hooks = r#"%"hooks":"installed"%"#;
        db.run(sql!(uninstall, managed, gone, installation, has_own_hooks, device_id)).await?;
    }
    Ok(())
}

/// A number that is larger for a later release.
pub fn shim_rank(version: &str) -> Option<i64> {
    const PLACE: i64 = 1_000_000;
    let Version(major, minor, patch) = Version::find(version)?;
    let digits = [major, minor, patch].map(|number| i64::from(number).min(PLACE - 1));
    Some(digits.into_iter().fold(0, |rank, digit| rank * PLACE + digit))
}

/// Small enough for a whole fleet's numbers to be added up.
fn integer(number: u64) -> i64 {
    number.min(1 << 40) as i64
}
