//! The list of what is configured: one item for each thing on each device.

use hooktrail_core::wire::{Flaw, ItemKind, ItemScope, SourceState};
use schemars::JsonSchema;
use serde::Serialize;

use super::fields::{
    self, DEVICE, DIGEST, HOST, Holder, KIND, NAME, PROJECT, SCOPE, TEXT, TRAIT, USER, Words,
};
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::web::list::Facet;

const AGENT: ListField = ListField::new("agent", Values::Text("f.agent"));
const FILE: ListField = ListField::new("file", Values::Text("f.file"));
const STATE: ListField = ListField::new("state", Values::Words(SourceState::WORDS, "f.state"));
const EVENT: ListField = ListField::new("event", Values::Text("h.event"));
const FLAW: ListField = ListField::new("flaw", Values::Text("h.flaw"));

pub(super) const FACETS: &[Facet] = &[
    Facet::new("Kind", Field::Own(&KIND)),
    Facet::new("Trait", Field::Own(&TRAIT)),
    Facet::new("Scope", Field::Own(&SCOPE)),
    Facet::new("Agent", Field::Own(&AGENT)),
    Facet::new("Project", Field::Own(&PROJECT)),
    Facet::new("Person", Field::Own(&USER)),
];

static ITEMS: Rows = Rows {
    tables: |now_us, _| {
        sql!(
            "inventory_items x JOIN inventory_sources f ON f.id = x.source_id ?
             LEFT JOIN hook_versions h
               ON h.source_id = x.source_id AND h.item_key = x.item_key AND h.until_us IS NULL",
            fields::device_in_service("f.device_id", now_us),
        )
    },
    always: "TRUE",
    of_person: fields::of_person,
    id_column: "x.id",
    time_column: "x.changed_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[
            KIND, NAME, AGENT, SCOPE, PROJECT, TRAIT, DIGEST, FILE, STATE, EVENT, FLAW, USER, HOST,
            DEVICE,
        ],
        common: fields::TIMES,
        text: Some(&TEXT),
    },
    activity: None,
};

/// Something that is configured for an agent on a device, whether or not it was ever used.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "InventoryItem")]
pub struct Configured {
    pub id: i64,
    #[sqlx(try_from = "String")]
    pub kind: ItemKind,
    pub name: String,
    pub agent: String,
    #[sqlx(try_from = "String")]
    pub scope: ItemScope,
    /// SHA-256, taken after redaction: of a hook's script, a skill's text, or else the definition.
    pub digest: String,
    /// A command, an address, a decision or a value.
    pub detail: String,
    #[sqlx(try_from = "Words")]
    pub traits: Vec<String>,
    pub project: Option<String>,
    pub file: String,
    /// Of its file. Unless that was read, the item is as it was last known.
    #[sqlx(try_from = "String")]
    pub state: SourceState,
    /// These three are a hook's.
    pub event: Option<String>,
    pub matcher: Option<String>,
    #[schemars(with = "Option<Flaw>")]
    pub flaw: Option<String>,
    /// Null if the device had it from its first report on.
    #[serde(rename = "added", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub added_us: Option<i64>,
    /// When it was first reported as it is now.
    #[serde(rename = "changed", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub changed_us: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub holder: Holder,
}

impl Item for Configured {
    const TARGET: Target = Target::Declared(&ITEMS);
    const LIST: &'static str = "inventory";
    const NOUN: &'static str = "configured item";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            "SELECT x.*, f.device_id, f.agent, f.file, f.state, h.event, h.matcher, h.flaw, ?
             FROM ? WHERE x.id ?",
            sql!(Holder::COLUMNS),
            Self::TARGET.tables(),
            Sql::in_ints(ids.iter().copied()),
        );
        db.all(query).await
    }

    fn id(&self) -> i64 {
        self.id
    }
}
