//! What a call asked for, and the prompt that led to it.

use hooktrail_core::dialects::Phase;

use crate::query::filter::{self, Field};
use crate::store::Db;
use crate::views::Call;
use crate::views::actions::{BACKLOG_END, Entity, EntityKind};
use crate::web::Link;
use crate::{log, sql};

/// In the order in which they are shown.
const HEADINGS: [(EntityKind, &str, Field); 11] = [
    (EntityKind::Program, "Runs", Field::Program),
    (EntityKind::McpServer, "MCP server", Field::Mcp),
    (EntityKind::Read, "Reads", Field::Reads),
    (EntityKind::Written, "Writes", Field::Writes),
    (EntityKind::Deleted, "Deletes", Field::Writes),
    (EntityKind::Domain, "Contacts", Field::Domain),
    (EntityKind::Package, "Packages", Field::Package),
    (EntityKind::Commit, "Commits", Field::Commit),
    (EntityKind::Secret, "Secrets seen", Field::Secret),
    (EntityKind::Repository, "Repository", Field::Repo),
    (EntityKind::Branch, "Branch", Field::Branch),
];

pub struct Actions {
    pub groups: Vec<Group>,
    /// Why some may be missing.
    pub gaps: Vec<String>,
    pub prompt: Option<Prompt>,
}

pub struct Group {
    pub heading: &'static str,
    pub values: Vec<Value>,
}

pub struct Value {
    pub name: String,
    pub note: String,
    /// To the other calls that name it.
    pub link: Link,
}

#[derive(sqlx::FromRow)]
pub struct Prompt {
    pub time_us: i64,
    /// Missing once it has expired.
    pub text: Option<String>,
}

impl Actions {
    pub async fn of(db: &mut Db, call: &Call) -> sqlx::Result<Self> {
        let query = "SELECT e.kind, e.name, e.detail FROM sightings x CROSS JOIN entities e
                     WHERE x.item_id = ? AND e.id = x.entity_id ORDER BY e.name, e.detail";
        let entities: Vec<Entity> = db.all(sql!(query, call.id)).await?;
        let of_kind = |kind| entities.iter().filter(move |entity| entity.kind == kind);

        let groups = HEADINGS.into_iter().map(|(kind, heading, field)| Group {
            heading,
            values: of_kind(kind).map(|entity| Value::of(entity, field)).collect(),
        });
        let groups = groups.filter(|group| !group.values.is_empty()).collect();

        let mut gaps = Vec::from_iter(of_kind(EntityKind::Gap).map(|gap| gap.name.clone()));
        if gaps.is_empty() {
            gaps.extend(other_gap(db, call).await?.map(str::to_owned));
        }
        Ok(Self { groups, gaps, prompt: prompt(db, call).await? })
    }
}

impl Value {
    fn of(entity: &Entity, field: Field) -> Self {
        let link = match field {
            Field::Secret => Link::to_secret(&entity.name),
            _ => Link::to("/calls").having(field, &entity.name),
        };
        let (name, note) = match (field, entity.ecosystem_and_version()) {
            (Field::Package, (ecosystem, Some(version))) => {
                (format!("{}@{version}", entity.name), ecosystem.to_owned())
            }
            _ => (entity.name.clone(), entity.detail.clone()),
        };
        Self { name, note, link }
    }
}

async fn other_gap(db: &mut Db, call: &Call) -> sqlx::Result<Option<&'static str>> {
    let query = sql!(
        "SELECT c.id <= ? FROM tool_calls c WHERE c.id = ? AND ?",
        sql!(BACKLOG_END),
        call.id,
        filter::is_partly_read(),
    );
    Ok(db.optional(query).await?.map(|(is_waiting,): (bool,)| match is_waiting {
        true => "it is yet to be analysed",
        false => "no source has reported its input",
    }))
}

/// A shared token's word must not pass for the device's.
async fn prompt(db: &mut Db, call: &Call) -> sqlx::Result<Option<Prompt>> {
    db.optional(sql!(
        "SELECT r.time_us, m.text FROM records r LEFT JOIN messages m ON m.record_id = r.id
         WHERE r.session_id = ? AND r.subject IS NULL AND r.kind = 'event' AND r.event ?
           AND r.time_us <= ? AND (r.device_id IS NOT NULL OR NOT ?)
         ORDER BY r.time_us DESC, r.id DESC LIMIT 1",
        call.session_id,
        log::in_phases(&[Phase::Prompt]),
        call.time_us,
        call.verified,
    ))
    .await
}
