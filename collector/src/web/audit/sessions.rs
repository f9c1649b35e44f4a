//! The sessions that an entry's reader saw. They are kept as bits, a row for each block of ids, so
//! that a download of the whole log takes a few thousand rows and still names every session.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::base::ids::SessionId;
use crate::base::text;
use crate::identity::people;
use crate::query::filter::Pattern;
use crate::sql;
use crate::store::{Db, Sql};

/// The bits of a BIGINT without its sign. The statements here and in `tables.rs` spell it out.
const BLOCK: i64 = 63;
/// Whether the row `v` of `session_views` has the session `s`.
pub(super) const HAS_SESSION: &str = "((v.bits >> CAST(s.id % 63 AS INTEGER)) & 1) = 1";

/// Each block with its bits.
#[derive(Clone, Default)]
pub struct SessionSet(pub(super) BTreeMap<i64, i64>);

/// A row of `session_views`.
#[derive(sqlx::FromRow)]
pub(super) struct SeenBlock {
    record_id: i64,
    block: i64,
    bits: i64,
}

impl SessionSet {
    /// What the readers of these entries saw.
    pub async fn of_entries(db: &mut Db, ids: &[i64]) -> sqlx::Result<HashMap<i64, Self>> {
        let query = "SELECT record_id, block, bits FROM session_views WHERE record_id ?";
        let rows = db.all(sql!(query, Sql::in_ints(ids.iter().copied()))).await?;
        Ok(Self::by_entry(rows))
    }

    pub(super) fn by_entry(rows: Vec<SeenBlock>) -> HashMap<i64, Self> {
        let mut sets = HashMap::<i64, Self>::new();
        for SeenBlock { record_id, block, bits } in rows {
            sets.entry(record_id).or_default().0.insert(block, bits);
        }
        sets
    }

    pub fn count(&self) -> i64 {
        self.0.values().map(|bits| i64::from(bits.count_ones())).sum()
    }

    pub fn contains(&self, SessionId(id): SessionId) -> bool {
        self.0.get(&(id / BLOCK)).is_some_and(|bits| (bits >> (id % BLOCK)) & 1 == 1)
    }

    /// In ascending order.
    pub fn ids(&self) -> impl Iterator<Item = SessionId> {
        self.0.iter().flat_map(|(block, bits)| {
            let set = (0..BLOCK).filter(move |bit| (bits >> bit) & 1 == 1);
            set.map(move |bit| SessionId(block * BLOCK + bit))
        })
    }
}

impl Extend<SessionId> for SessionSet {
    fn extend<Ids: IntoIterator<Item = SessionId>>(&mut self, ids: Ids) {
        for SessionId(id) in ids.into_iter().filter(|id| id.0 >= 0) {
            *self.0.entry(id / BLOCK).or_default() |= 1 << (id % BLOCK);
        }
    }
}

/// As an entry of the log has it: `2,5-9,20`.
impl fmt::Display for SessionSet {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = Vec::from_iter(self.ids().map(i64::from));
        let runs = ids.chunk_by(|id, next| id + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        to.write_str(&Vec::from_iter(runs).join(","))
    }
}

/// Whether the session `s` has this id: ours, the agent's, or the address of its page.
pub fn has_id(pattern: &Pattern) -> Sql {
    let Some(typed) = pattern.exact() else { return pattern.matches("s.external_id") };

    let in_address = typed.split_once("/sessions/").map(|(_, rest)| rest.split(['/', '?', '#']));
    let id = in_address.and_then(|mut steps| steps.next()).unwrap_or(typed);
    let number = id.parse().unwrap_or(-1_i64);
    sql!(
        "(s.id = ? OR s.external_id <> '' AND s.external_id IN (?, ?))",
        number,
        id,
        text::fold(id)
    )
}

/// Whether the session `s` is of a person with this name or alias.
pub fn has_owner(pattern: &Pattern) -> Sql {
    people::goes_by(match pattern.exact() {
        Some(alias) => sql!("alias = ?", text::fold(alias)),
        None => pattern.matches_folded(sql!("alias")),
    })
}

/// Whether the reader of the entry `r` saw a session `s` that meets the condition. It starts from
/// the sessions, and so suits a search of the whole log.
pub fn saw(condition: Sql) -> Sql {
    let each = in_either_table(|table| {
        sql!(
            "SELECT v.record_id FROM ? s CROSS JOIN session_views v
             WHERE v.block = s.id / 63 AND ? AND ?",
            table,
            sql!(HAS_SESSION),
            condition.clone(),
        )
    });
    sql!("(r.id IN (?))", each)
}

/// The same, starting from the entry, for a few entries at a time.
pub fn saw_among_few(condition: Sql) -> Sql {
    let each = in_either_table(|table| {
        sql!(
            "SELECT 1 FROM session_views v CROSS JOIN ? s
             WHERE v.record_id = r.id AND s.id BETWEEN v.block * 63 AND v.block * 63 + 62
               AND ? AND ?",
            table,
            sql!(HAS_SESSION),
            condition.clone(),
        )
    });
    sql!("EXISTS (?)", each)
}

/// An entry may outlive the session that it is about.
fn in_either_table(select: impl Fn(Sql) -> Sql) -> Sql {
    Sql::join([select(sql!("sessions")), select(sql!("expired_sessions"))], " UNION ALL ")
}
