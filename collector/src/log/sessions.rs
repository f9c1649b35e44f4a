//! Finds the session row for each record, under the chain's lock.
//!
//! A session belongs to the first device that reports it. Another device that uses the same id
//! gets a session of its own. Evidence under a shared token joins the oldest session of that id,
//! or opens one for a device to claim later.

use std::collections::HashMap;

use super::{NewBatch, Sender, SessionName};
use crate::base::ids::{DeviceId, SessionId};
use crate::base::text;
use crate::sql;
use crate::store::{Db, Sql};

/// The sending device, the agent and its id of the session.
type Key<S> = (Option<DeviceId>, S, S);

pub(super) struct Sessions(HashMap<Key<String>, SessionId>);

#[derive(sqlx::FromRow)]
struct Known {
    id: SessionId,
    agent: String,
    external_id: String,
    device_id: Option<DeviceId>,
    has_project: bool,
}

impl Sessions {
    pub async fn resolve<'a>(
        db: &mut Db,
        batches: impl Iterator<Item = &'a NewBatch>,
    ) -> sqlx::Result<Self> {
        let wanted = distinct(batches);
        let mut known = load(db, &wanted).await?;
        let mut ids = HashMap::new();
        for (sender, name) in wanted {
            let same_id = known.entry(name.external_id.clone()).or_default();
            let id = find_or_open(db, same_id, sender, name).await?;
            ids.insert((sender.device_id, name.agent.clone(), name.external_id.clone()), id);
        }
        Ok(Self(ids))
    }

    pub fn id(&self, sender: Sender, name: SessionName) -> SessionId {
        self.0[&(sender.device_id, name.agent, name.external_id)]
    }
}

/// Each session once, in the order of arrival, by a record that names its project if any does.
fn distinct<'a>(batches: impl Iterator<Item = &'a NewBatch>) -> Vec<(Sender, &'a SessionName)> {
    let mut places: HashMap<Key<&str>, usize> = HashMap::new();
    let mut wanted: Vec<(Sender, &SessionName)> = Vec::new();
    for batch in batches {
        let device_id = batch.sender.device_id;
        for name in batch.records.iter().filter_map(|record| record.session.as_ref()) {
            let key = (device_id, name.agent.as_str(), name.external_id.as_str());
            let place = *places.entry(key).or_insert(wanted.len());
            match wanted.get_mut(place) {
                None => wanted.push((batch.sender, name)),
                Some((_, first)) if first.project.is_none() => *first = name,
                Some(_) => {}
            }
        }
    }
    wanted
}

async fn load(
    db: &mut Db,
    wanted: &[(Sender, &SessionName)],
) -> sqlx::Result<HashMap<String, Vec<Known>>> {
    let (nameless, named): (Vec<_>, Vec<_>) =
        wanted.iter().copied().partition(|(_, name)| name.external_id.is_empty());
    let select = |condition| {
        sql!(
            "SELECT id, agent, external_id, device_id, project IS NOT NULL AS has_project
             FROM sessions WHERE ?",
            condition
        )
    };
    let ids = Sql::in_texts(named.iter().map(|(_, name)| &name.external_id));
    let mut selects = vec![select(sql!("external_id ?", ids))];
    if !nameless.is_empty() {
        let devices = Sql::in_ints(nameless.iter().filter_map(|(sender, _)| sender.device_id));
        selects.push(select(sql!("external_id = '' AND device_id ?", devices)));
        selects.push(select(sql!("external_id = '' AND device_id IS NULL")));
    }
    let mut known: HashMap<String, Vec<Known>> = HashMap::new();
    for row in db.all::<Known>(sql!("? ORDER BY id", Sql::join(selects, " UNION ALL "))).await? {
        known.entry(row.external_id.clone()).or_default().push(row);
    }
    Ok(known)
}

async fn find_or_open(
    db: &mut Db,
    same_id: &mut Vec<Known>,
    sender: Sender,
    name: &SessionName,
) -> sqlx::Result<SessionId> {
    let device_id = sender.device_id;
    let can_share = !name.external_id.is_empty();
    let find = |fits: &dyn Fn(&Known) -> bool| {
        same_id.iter().position(|known| known.agent == name.agent && fits(known))
    };
    let place = find(&|known| known.device_id == device_id)
        .or_else(|| find(&|known| can_share && (known.device_id.is_none() || device_id.is_none())));
    let Some(place) = place else {
        let opened = open(db, sender, name).await?;
        let id = opened.id;
        same_id.push(opened);
        return Ok(id);
    };
    let known = &mut same_id[place];
    if let (None, Some(device_id)) = (known.device_id, device_id) {
        db.run(sql!(
            "UPDATE sessions SET project = NULL, project_folded = NULL, (device_id, person_id, host)
               = (SELECT id, person_id, host FROM devices WHERE id = ?) WHERE id = ?",
            device_id,
            known.id,
        ))
        .await?;
        (known.device_id, known.has_project) = (Some(device_id), false);
    }
    if let Some(project) = &name.project
        && !known.has_project
        && known.device_id == device_id
    {
        db.run(sql!(
            "UPDATE sessions SET project = ?, project_folded = ? WHERE id = ?",
            project,
            text::fold(project),
            known.id,
        ))
        .await?;
        known.has_project = true;
    }
    Ok(known.id)
}

async fn open(db: &mut Db, sender: Sender, name: &SessionName) -> sqlx::Result<Known> {
    let identity = match sender.device_id {
        Some(id) => sql!("id, person_id, host FROM devices WHERE id = ?", id),
        // What belongs to no session is pooled from all senders, so it is nobody's.
        None if name.external_id.is_empty() => sql!("NULL, NULL, NULL"),
        None => {
            let claimed = name.claimed_user.as_deref();
            let person_id = (name.find_owner)(db, sender.token_id, claimed).await?;
            sql!("NULL, ?, ?", person_id, name.claimed_host.as_ref())
        }
    };
    db.one(sql!(
        "INSERT INTO sessions (agent, external_id, project, project_folded, device_id, person_id, host)
         SELECT ?, ?, ?, ?, ?
         RETURNING id, agent, external_id, device_id, project IS NOT NULL AS has_project",
        &name.agent,
        &name.external_id,
        name.project.as_ref(),
        name.project.as_deref().map(text::fold),
        identity,
    ))
    .await
}
