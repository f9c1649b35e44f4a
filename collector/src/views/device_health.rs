//! What a device's state is, and how many of its records are missing. Pages, metrics, alerts and the
//! list of concerns all read it here.
//!
//! The totals alone can mislead: they lag behind a check-in, and a cloned or restored machine
//! sends numbers twice, which would hide a gap. So where they do not add up, the batches decide.

use std::ops::Range;

use hooktrail_core::words;

use crate::base::clock::{self, DAY_US, MINUTE_US};
use crate::base::ids::DeviceId;
use crate::identity::Scope;
use crate::identity::devices::shim_rank;
use crate::identity::owners::Basis;
use crate::log::cursor;
use crate::sql;
use crate::store::{Db, Sql};

const ACTIVE_FOR_US: i64 = 10 * MINUTE_US;
const SILENT_AFTER_US: i64 = 7 * DAY_US;
const RETIRED_AFTER_US: i64 = DAY_US;
const TOLERATED_CLOCK_OFFSET_US: i64 = 3 * MINUTE_US;

/// A shim is outdated if it is older than the one that goes with this collector.
pub const CURRENT_SHIM: &str = env!("CARGO_PKG_VERSION");

/// The condition for the devices `d` that are expected to send.
pub const IN_SERVICE: &str = "d.in_service";
/// Rules out nearly every device `d` before its `missing` is worked out.
pub const MAY_HAVE_LOST: &str = "(d.received <> d.numbered OR d.dropped > 0 OR d.unparsed > 0)";

words! {
    pub enum DeviceState {
        Active = "active",
        Idle = "idle",
        Silent = "silent",
        /// `hooktrail-shim uninstall` has taken its hooks out.
        Uninstalled = "uninstalled",
        /// A CI job or container that has ended. It is back in service if it reports again.
        Retired = "retired",
        /// A newer device stands for the same machine.
        Replaced = "replaced",
        Expired = "expired",
        Revoked = "revoked",
    }
}

/// What follows `FROM`: each device as `d`, with its totals and what follows from them. Only the
/// columns that a statement names are worked out, of which `missing` and `repeated` cost the most.
/// `may_be_silent` needs no join, and so rules most devices out before one.
pub fn devices(now_us: i64) -> Sql {
    let counted = sql!(
        "SELECT d.*, k.expires_us, k.revoked_us, t.last_batch_us,
           (d.in_ci OR k.expires_us IS NOT NULL) AS short_lived,
           COALESCE(CASE WHEN t.last_batch_us > d.checked_in_us THEN t.last_batch_us END,
                    d.checked_in_us, t.last_batch_us, d.enrolled_us) AS last_seen_us,
           COALESCE(t.received, 0) AS received, ? AS numbered,
           COALESCE(t.dropped, 0) AS dropped, COALESCE(t.unparsed, 0) AS unparsed
         FROM devices d LEFT JOIN tokens k ON k.device_id = d.id
         LEFT JOIN device_totals t ON t.device_id = d.id",
        greater(sql!("COALESCE(t.next_seq, 0)"), sql!("d.settled_seq")),
    );
    let has_expired = sql!("(d.expires_us IS NOT NULL AND d.expires_us <= ?)", now_us);
    let has_retired = sql!(
        "(d.short_lived AND (d.uninstalled OR d.last_seen_us <= ?))",
        now_us - RETIRED_AFTER_US
    );

    sql!(
        "(SELECT d.*,
            CASE WHEN d.revoked_us IS NOT NULL THEN 'revoked'
                 WHEN ? THEN 'expired'
                 WHEN d.replaced THEN 'replaced'
                 WHEN ? THEN 'retired'
                 WHEN d.uninstalled THEN 'uninstalled'
                 WHEN d.last_seen_us > ? THEN 'active'
                 WHEN d.last_seen_us > ? THEN 'idle' ELSE 'silent' END AS state,
            (d.checked_in_us IS NULL OR d.checked_in_us <= ?) AS may_be_silent,
            (d.revoked_us IS NULL AND NOT d.replaced AND NOT ? AND NOT ?) AS in_service,
            (d.shim_rank IS NOT NULL AND d.shim_rank < ?) AS outdated,
            d.clock_offset_us NOT BETWEEN ? AND ? AS wrong_clock,
            ? AS missing, ? AS repeated
          FROM (?) d) d",
        has_expired.clone(),
        has_retired.clone(),
        now_us - ACTIVE_FOR_US,
        now_us - SILENT_AFTER_US,
        now_us - SILENT_AFTER_US,
        has_expired,
        has_retired,
        shim_rank(CURRENT_SHIM).unwrap_or(0),
        1 - TOLERATED_CLOCK_OFFSET_US,
        TOLERATED_CLOCK_OFFSET_US - 1,
        beyond_distinct("b.numbered"),
        beyond_distinct("b.arrived"),
        counted,
    )
}

/// Whether agents are expected to work on the device with this id. None works as a whole machine.
pub fn is_at_work(device_id: &'static str, now_us: i64) -> Sql {
    sql!(
        "EXISTS (SELECT 1 FROM (SELECT d.id FROM ? WHERE ? AND NOT d.whole_machine) at_work
                 WHERE at_work.id = ?)",
        devices(now_us),
        sql!(IN_SERVICE),
        sql!(device_id),
    )
}

pub fn within(scope: Scope) -> Sql {
    match scope {
        Scope::Everyone => sql!("TRUE"),
        Scope::Person(id) => sql!("d.person_id = ?", id),
    }
}

/// What follows `FROM`: each agent of the device `d` as `a`.
pub fn agents() -> Sql {
    Sql::by_engine(
        sql!("json_each(d.agents) a"),
        // Postgres cannot read text out of JSON that has a NUL.
        sql!(r"json_array_elements(CAST(replace(d.agents, '\u0000', '\ufffd') AS json)) a (value)"),
    )
}

/// By how much a count exceeds the different numbers that have arrived from the device `d`.
///
/// Once retention has pruned some of its batches, fewer are left than the totals have counted.
/// Only the totals remain then, in which a repeat can hide a gap.
fn beyond_distinct(count: &'static str) -> Sql {
    let sums = sql!(
        "SELECT ? AS numbered,
           d.received + COALESCE(SUM(seq_count), 0) - COALESCE(SUM(counted), 0) AS arrived,
           COALESCE(SUM(counted), 0) < d.received AS pruned,
           COALESCE(SUM(?), 0) AS covered
         FROM (?) batch",
        greater(sql!("d.numbered"), sql!("COALESCE(MAX(first_seq + seq_count), 0)")),
        greater(
            sql!("first_seq + seq_count - ?", greater(sql!("first_seq"), sql!("reached"))),
            sql!("0")
        ),
        batches_of(sql!("d.id")),
    );
    sql!(
        "CASE WHEN d.received = d.numbered THEN 0 ELSE
           (SELECT CAST(? - CASE WHEN NOT b.pruned THEN b.covered
                                 WHEN b.arrived < b.numbered THEN b.arrived
                                 ELSE b.numbered END AS BIGINT) FROM (?) b) END",
        sql!(count),
        sums,
    )
}

/// Each with the number that those before it had `reached`, and its records that are `counted`
/// in the totals.
fn batches_of(device_id: Sql) -> Sql {
    sql!(
        "SELECT first_seq, seq_count,
           CASE WHEN first_record <= (SELECT position FROM cursors WHERE follower = ?)
                THEN seq_count END AS counted,
           COALESCE(MAX(first_seq + seq_count) OVER (ORDER BY first_seq
             ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS reached
         FROM batches WHERE device_id = ? AND seq_count IS NOT NULL",
        cursor::VIEWS.0,
        device_id,
    )
}

fn greater(first: Sql, second: Sql) -> Sql {
    sql!("?(?, ?)", Sql::by_engine(sql!("MAX"), sql!("GREATEST")), first, second)
}

/// Which numbers the `missing` records of a device had. Empty if its batches no longer tell.
pub async fn missing_numbers(
    db: &mut Db,
    id: DeviceId,
    missing: i64,
) -> sqlx::Result<Vec<Range<i64>>> {
    #[derive(sqlx::FromRow)]
    struct Hole {
        reached: i64,
        first_seq: i64,
    }

    let holes = sql!(
        "SELECT reached, first_seq FROM (
           SELECT reached, first_seq FROM (?) batch
           UNION ALL SELECT (SELECT COALESCE(MAX(first_seq + seq_count), 0) FROM batches
                             WHERE device_id = d.id AND seq_count IS NOT NULL), d.numbered
           FROM ? WHERE d.id = ?) holes
         WHERE first_seq > reached ORDER BY first_seq",
        batches_of(id.into()),
        devices(clock::now_us()),
        id,
    );
    let holes: Vec<Hole> = db.all(holes).await?;

    // A batch that was pruned leaves a hole too, and then they come to more than is missing.
    let width: i64 = holes.iter().map(|hole| hole.first_seq - hole.reached).sum();
    let ranges = holes.into_iter().map(|hole| hole.reached..hole.first_seq);
    Ok(if width == missing { ranges.collect() } else { Vec::new() })
}

/// The devices in service, counted.
#[derive(sqlx::FromRow)]
pub struct Census {
    pub active: i64,
    pub idle: i64,
    pub silent: i64,
    pub hooks_off: i64,
    pub unrecorded: i64,
    pub outdated: i64,
    pub with_drops: i64,
    pub unowned: i64,
    pub backlog_records: i64,
    pub last_batch_us: Option<i64>,
}

impl Census {
    pub async fn take(db: &mut Db, scope: Scope) -> sqlx::Result<Self> {
        let unproven = Basis::ALL.iter().filter(|basis| !basis.is_proof());
        let now_us = clock::now_us();
        let (active_us, silent_us) = (now_us - ACTIVE_FOR_US, now_us - SILENT_AFTER_US);

        // By the times and not by `state`, which the engines would work out anew for each mention.
        db.one(sql!(
            "SELECT COUNT(*) FILTER (WHERE NOT uninstalled AND last_seen_us > ?) AS active,
               COUNT(*) FILTER (WHERE NOT uninstalled AND last_seen_us BETWEEN ? AND ?) AS idle,
               COUNT(*) FILTER (WHERE NOT uninstalled AND last_seen_us <= ?) AS silent,
               COUNT(*) FILTER (WHERE hooks_off) AS hooks_off,
               COUNT(unrecorded_us) AS unrecorded,
               COUNT(*) FILTER (WHERE outdated) AS outdated,
               COUNT(*) FILTER (WHERE dropped > 0) AS with_drops,
               COUNT(*) FILTER (WHERE (?) AND NOT whole_machine) AS unowned,
               CAST(COALESCE(SUM(backlog_records), 0) AS BIGINT) AS backlog_records,
               MAX(last_batch_us) AS last_batch_us
             FROM ? WHERE ? AND ?",
            active_us,
            silent_us + 1,
            active_us,
            silent_us,
            Sql::join(unproven.map(|basis| sql!("basis = ?", basis.as_str())), " OR "),
            devices(now_us),
            sql!(IN_SERVICE),
            within(scope),
        ))
        .await
    }
}

/// The records that one device gave up, could not parse, or numbered but never delivered.
#[derive(sqlx::FromRow)]
pub struct Loss {
    pub id: DeviceId,
    pub person: String,
    pub host: String,
    pub dropped: i64,
    pub unparsed: i64,
    pub missing: i64,
    pub last_batch_us: Option<i64>,
}

/// Of every device that has any, those with the most missing first.
pub async fn losses(db: &mut Db, scope: Scope) -> sqlx::Result<Vec<Loss>> {
    losses_where(db, within(scope)).await
}

/// Likewise, of the devices `d` that meet the condition.
pub async fn losses_where(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<Loss>> {
    let query = sql!(
        "SELECT d.id, p.name AS person, d.host, d.dropped, d.unparsed, d.missing, d.last_batch_us
         FROM ? JOIN people p ON p.id = d.person_id WHERE ? AND ?",
        devices(clock::now_us()),
        sql!(MAY_HAVE_LOST),
        condition,
    );
    let mut losses: Vec<Loss> = db.all(query).await?;

    // Done here, since the engines would work `missing` out anew for each mention of it.
    losses.retain(|loss| loss.missing > 0 || loss.dropped > 0 || loss.unparsed > 0);
    losses.sort_by_key(|loss| (-loss.missing, -loss.dropped, loss.id));
    Ok(losses)
}
