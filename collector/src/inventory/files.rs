//! The list of the files and folders behind the inventory, and of those that could not be read.

use hooktrail_core::wire::{ItemScope, SourceState};
use schemars::JsonSchema;
use serde::Serialize;

use super::fields::{self, AGENT, DEVICE, HOST, Holder, PROJECT, SCOPE, USER};
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::web::list::Facet;

const STATE: ListField = ListField::new("state", Values::Words(SourceState::WORDS, "x.state"))
    .also_parameter("Only files in this state.");
const FILE: ListField = ListField::new("file", Values::Text("x.file"));
const TEXT: ListField =
    ListField::new("text", Values::Matching(|pattern| pattern.anywhere().matches("x.file")));

pub(super) const FACETS: &[Facet] = &[
    Facet::new("State", Field::Own(&STATE)),
    Facet::new("Agent", Field::Own(&AGENT)),
    Facet::new("Person", Field::Own(&USER)),
];

static FILES: Rows = Rows {
    tables: |now_us, _| {
        sql!("inventory_sources x ?", fields::device_in_service("x.device_id", now_us))
    },
    always: "NOT x.is_gone",
    of_person: fields::of_person,
    id_column: "x.id",
    time_column: "x.reported_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[STATE, FILE, AGENT, SCOPE, PROJECT, USER, HOST, DEVICE],
        common: &[],
        text: Some(&TEXT),
    },
    activity: None,
};

/// A file or folder that configures an agent, or that could not be read. None is listed if absent.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct InventoryFile {
    pub id: i64,
    pub file: String,
    #[sqlx(try_from = "String")]
    pub state: SourceState,
    pub agent: String,
    #[sqlx(try_from = "String")]
    pub scope: ItemScope,
    pub project: Option<String>,
    pub items: i64,
    #[serde(rename = "reported", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub reported_us: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub holder: Holder,
}

impl Item for InventoryFile {
    const TARGET: Target = Target::Declared(&FILES);
    const LIST: &'static str = "inventory-files";
    const NOUN: &'static str = "file";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT x.*, ?, (SELECT COUNT(*) FROM inventory_items WHERE source_id = x.id) AS items
             FROM ? WHERE x.id ?",
            sql!(Holder::COLUMNS),
            Self::TARGET.tables(),
            Sql::in_ints(ids.iter().copied()),
        ))
        .await
    }

    fn id(&self) -> i64 {
        self.id
    }
}
