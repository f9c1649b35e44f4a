//! The hooks that an admin requires of every device.

use hooktrail_core::dialects;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fields::{AGENT, NAME, Words};
use super::tables;
use crate::base::Error;
use crate::log::{self, Audit, AuditAction};
use crate::query::filter::{Fields, Rows, Target};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql, Store};

const MAX_REQUIRED: i64 = 100;
const MAX_DIGESTS: usize = 20;
const MAX_TEXT_BYTES: usize = 200;
const DIGEST_DIGITS: usize = 64;

static REQUIRED: Rows = Rows {
    tables: |_, _| sql!("required_hooks x"),
    always: "TRUE",
    of_person: |_| sql!("FALSE"),
    id_column: "x.id",
    time_column: "x.created_us",
    ordered_by_time: false,
    fields: Fields { own: &[NAME, AGENT], common: &[], text: Some(&NAME) },
    activity: None,
};

/// A hook to require. What is left empty may be anything.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Requirement {
    /// As the inventory names the hook, such as `guard.sh`.
    pub name: String,
    pub agent: String,
    pub event: String,
    pub matcher: String,
    /// The versions that are approved.
    pub digests: Vec<String>,
}

/// A hook that every device must have. What is empty may be anything.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct RequiredHook {
    pub id: i64,
    pub name: String,
    pub agent: String,
    pub event: String,
    pub matcher: String,
    #[sqlx(try_from = "Words")]
    pub digests: Vec<String>,
    #[serde(rename = "created", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    created_us: i64,
}

impl RequiredHook {
    pub(super) async fn select(db: &mut Db, which: Sql) -> sqlx::Result<Vec<Self>> {
        let query = sql!("SELECT * FROM required_hooks x WHERE ? ORDER BY x.name, x.id", which);
        db.all(query).await
    }
}

impl Item for RequiredHook {
    const TARGET: Target = Target::Declared(&REQUIRED);
    const LIST: &'static str = "required-hooks";
    const NOUN: &'static str = "required hook";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        Self::select(db, sql!("x.id ?", Sql::in_ints(ids.iter().copied()))).await
    }

    fn id(&self) -> i64 {
        self.id
    }
}

impl Requirement {
    fn checked(mut self) -> Result<Self, Error> {
        for text in [&mut self.name, &mut self.agent, &mut self.event, &mut self.matcher] {
            *text = text.trim().to_owned();
            if text.len() > MAX_TEXT_BYTES {
                return Err(Error::refused(format!("a field has at most {MAX_TEXT_BYTES} bytes")));
            }
        }
        if self.name.is_empty() {
            return Err(Error::refused(
                "name the hook, as the inventory does: guard.sh, for example",
            ));
        }

        if !self.agent.is_empty() {
            let known =
                Vec::from_iter(dialects::ALL.iter().map(|dialect| dialect.name())).join(", ");
            let unknown = || Error::refused(format!("the agent must be one of {known}"));
            self.agent = dialects::named(&self.agent).ok_or_else(unknown)?.name().to_owned();
        }

        for digest in &mut self.digests {
            *digest = digest.trim().trim_start_matches("sha256:").to_ascii_lowercase();
            if digest.len() != DIGEST_DIGITS || !digest.bytes().all(|byte| byte.is_ascii_hexdigit())
            {
                return Err(Error::refused(format!("a digest has {DIGEST_DIGITS} hex digits")));
            }
        }
        if self.digests.len() > MAX_DIGESTS {
            return Err(Error::refused(format!("at most {MAX_DIGESTS} digests can be approved")));
        }
        Ok(self)
    }
}

/// The one whose place this would take.
pub(super) async fn replaced_by(
    db: &mut Db,
    requirement: Requirement,
) -> Result<Option<RequiredHook>, Error> {
    let same = tables::same_as(&requirement.checked()?);
    Ok(RequiredHook::select(db, same).await?.pop())
}

/// It takes the place of one with the same name, agent and event, so that a new version can be approved.
pub async fn require(store: &Store, actor: &str, requirement: Requirement) -> Result<i64, Error> {
    let requirement = requirement.checked()?;
    let mut db = log::begin_change(store).await?;
    let id = tables::set(&mut db, &requirement).await?;
    if db.value::<i64>(sql!("SELECT COUNT(*) FROM required_hooks")).await? > MAX_REQUIRED {
        return Err(Error::refused(format!("at most {MAX_REQUIRED} hooks can be required")));
    }

    let Requirement { name, agent, event, matcher, digests } = requirement;
    let details = json!({
        "id": id, "name": name, "agent": agent, "event": event, "matcher": matcher, "digests": digests,
    });
    Audit { action: AuditAction::RequiredHookAdded, actor, details }.append(&mut db).await?;
    db.commit().await?;
    Ok(id)
}

pub(super) async fn remove(store: &Store, actor: &str, id: i64) -> Result<(), Error> {
    let mut db = log::begin_change(store).await?;
    let name = tables::remove(&mut db, id).await?.ok_or_else(Error::not_found)?;

    let details = json!({"id": id, "name": name});
    Audit { action: AuditAction::RequiredHookRemoved, actor, details }.append(&mut db).await?;
    Ok(db.commit().await?)
}
