//! The list of changes to what is configured.

use hooktrail_core::wire::{ItemKind, ItemScope};
use schemars::JsonSchema;
use serde::Serialize;

use super::fields::{
    self, AGENT, DEVICE, DIGEST, HOST, Holder, KIND, NAME, PROJECT, SCOPE, TEXT, TRAIT, USER, Words,
};
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::inventory::ChangeKind;
use crate::web::list::Facet;

const CHANGE: ListField = ListField::new("change", Values::Words(ChangeKind::WORDS, "x.change"));
const FILE: ListField = ListField::new("file", Values::Text("x.file"));
const RECORD: ListField =
    ListField::new("record", Values::Matching(|pattern| fields::is_id("x.record_id", pattern)));

pub(super) const FACETS: &[Facet] = &[
    Facet::new("Change", Field::Own(&CHANGE)),
    Facet::new("Kind", Field::Own(&KIND)),
    Facet::new("Trait", Field::Own(&TRAIT)),
    Facet::new("Project", Field::Own(&PROJECT)),
    Facet::new("Person", Field::Own(&USER)),
];

static CHANGES: Rows = Rows {
    tables: |_, _| sql!("inventory_changes x JOIN devices d ON d.id = x.device_id"),
    always: "TRUE",
    of_person: fields::of_person,
    id_column: "x.id",
    time_column: "x.time_us",
    ordered_by_time: true,
    fields: Fields {
        own: &[
            CHANGE, KIND, NAME, AGENT, SCOPE, PROJECT, TRAIT, DIGEST, FILE, RECORD, USER, HOST,
            DEVICE,
        ],
        common: fields::TIMES,
        text: Some(&TEXT),
    },
    activity: None,
};

/// A change to an item on a device. A device's first report has none.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct InventoryChange {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[sqlx(try_from = "String")]
    pub change: ChangeKind,
    #[sqlx(try_from = "String")]
    pub kind: ItemKind,
    pub name: String,
    pub agent: String,
    #[sqlx(try_from = "String")]
    pub scope: ItemScope,
    pub digest: String,
    pub detail: String,
    /// If both are as they were, what has changed is withheld, such as a variable's value.
    pub earlier_digest: Option<String>,
    pub earlier_detail: Option<String>,
    #[sqlx(try_from = "Words")]
    pub traits: Vec<String>,
    pub project: Option<String>,
    pub file: String,
    record_id: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub holder: Holder,
}

impl InventoryChange {
    /// What it was before, in the words of whichever part shows the change.
    pub fn before(&self) -> Option<String> {
        let (detail, digest) = self.earlier_detail.as_ref().zip(self.earlier_digest.as_ref())?;
        Some(if *detail != self.detail {
            format!("Was {detail}")
        } else if *digest != self.digest {
            format!("Digest {}, was {}", short(&self.digest), short(digest))
        } else {
            "Something else in it has changed, such as a matcher, a file or a withheld value"
                .to_owned()
        })
    }
}

pub(super) fn short(digest: &str) -> &str {
    const DIGITS: usize = 12;
    digest.get(..DIGITS).unwrap_or(digest)
}

impl Item for InventoryChange {
    const TARGET: Target = Target::Declared(&CHANGES);
    const LIST: &'static str = "inventory-changes";
    const NOUN: &'static str = "change";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let (tables, ids) = (Self::TARGET.tables(), Sql::in_ints(ids.iter().copied()));
        let query = sql!("SELECT x.*, ? FROM ? WHERE x.id ?", sql!(Holder::COLUMNS), tables, ids);
        db.all(query).await
    }

    fn id(&self) -> i64 {
        self.id
    }
}
