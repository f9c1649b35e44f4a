//! Decides whose sightings a record's entities are.
//!
//! Mostly a record only adds to its call. Where later evidence changes what the call is made of,
//! its sightings are made again, so they come out the same in any order of arrival.

use std::collections::{BTreeMap, HashSet};

use super::rows::{self, Item, Sightings};
use super::{Analysed, EntityKind};
use crate::base::ids::SessionId;
use crate::log::Entry;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::{Call, is_paired};

#[derive(Default)]
pub struct Update {
    analysed: Analysed,
    /// The records that are being taken in.
    added: HashSet<i64>,
    /// Every call that is touched is analysed again.
    from_scratch: bool,
    /// The items whose sightings go.
    outdated: Vec<i64>,
    placements: BTreeMap<i64, Placement>,
}

/// A record of a call or a firing.
pub struct Member {
    id: i64,
    time_us: i64,
    session_id: SessionId,
    verified: bool,
    /// It may have belonged to another call before.
    paired: bool,
}

struct Placement {
    item: Item,
    /// Otherwise only its secrets count.
    believed: bool,
}

impl Member {
    /// A record that is only linked to a call by a guess stays on its own.
    pub fn all_of(group: &[Entry]) -> Vec<Self> {
        group.iter().filter(|entry| entry.subject.is_some()).filter_map(Self::of).collect()
    }

    fn of(entry: &Entry) -> Option<Self> {
        Some(Self {
            id: entry.id,
            time_us: entry.time_us,
            session_id: entry.session_id?,
            verified: entry.verified(),
            paired: is_paired(entry),
        })
    }

    /// A shared token's word must not pass for a device's.
    fn is_believed(&self, call: Option<&Call>, device_has_spoken: bool) -> bool {
        self.verified
            || !device_has_spoken
            || call.is_none_or(|call| call.summary_record == Some(self.id))
    }

    fn item(&self, call: Option<&Call>) -> Item {
        let (id, time_us) = call.map_or((-self.id, self.time_us), |call| (call.id, call.time_us));
        Item { id, time_us, session_id: self.session_id }
    }
}

impl Update {
    pub fn adding(entries: &[Entry], analysed: Analysed) -> Self {
        let mut update = Self { analysed, ..Self::default() };
        for member in entries.iter().filter_map(Member::of) {
            let alone = Placement { item: member.item(None), believed: true };
            update.added.insert(member.id);
            update.placements.insert(member.id, alone);
        }
        update
    }

    /// For records whose content has gone.
    pub fn removing(record_ids: &[i64]) -> Self {
        Self { outdated: record_ids.iter().map(|id| -id).collect(), ..Self::default() }.redoing()
    }

    pub fn redoing(self) -> Self {
        Self { from_scratch: true, ..self }
    }

    pub fn follows_removal(&self) -> bool {
        self.from_scratch && self.added.is_empty()
    }

    /// `old` and `new` are the group's call before and after.
    pub fn regroup(&mut self, members: &[Member], old: Option<&Call>, new: Option<&Call>) {
        let earlier = || members.iter().filter(|member| !self.added.contains(&member.id));
        let had_spoken = earlier().any(|member| member.verified);
        let has_spoken = members.iter().any(|member| member.verified);

        let is_unchanged = |member: &Member| {
            !member.paired
                && member.item(old) == member.item(new)
                && member.is_believed(old, had_spoken) == member.is_believed(new, has_spoken)
        };
        let is_first_sight = old.is_none() && earlier().next().is_none();
        let has_grown = earlier().next().is_some() && earlier().all(is_unchanged);
        let only_adds = !self.from_scratch && (is_first_sight || has_grown);

        if !only_adds {
            self.outdated.extend(old.map(|call| call.id));
            self.outdated.extend(members.iter().map(|member| -member.id));
        }
        for member in members {
            if !only_adds || self.added.contains(&member.id) {
                let believed = member.is_believed(new, has_spoken);
                self.placements.insert(member.id, Placement { item: member.item(new), believed });
            }
        }
    }

    /// For a call that no record is left of.
    pub fn forget(&mut self, call: &Call) {
        self.outdated.push(call.id);
    }

    /// The caller has locked the views' cursor.
    pub async fn save(mut self, db: &mut Db) -> sqlx::Result<()> {
        if self.placements.is_empty() && self.outdated.is_empty() {
            return Ok(());
        }

        // Content may have been erased since it was analysed, and must not come back.
        let placed = Sql::in_ints(self.placements.keys().copied());
        let present: Vec<i64> =
            db.column(sql!("SELECT record_id FROM contents WHERE record_id ?", placed)).await?;
        self.analysed.complete(db, present.clone()).await?;

        let mut sightings = Sightings::new();
        for id in present {
            let Placement { item, believed } = self.placements[&id];
            let entities = self.analysed.of(id).iter();
            let counting = entities.filter(|entity| believed || entity.kind == EntityKind::Secret);
            sightings.extend(counting.map(|entity| (item, entity)));
        }
        rows::replace(db, self.outdated, &sightings).await
    }
}
