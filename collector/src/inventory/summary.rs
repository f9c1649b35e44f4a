//! The inventory across devices, for the top of its page.

use hooktrail_core::wire::ItemKind;

use super::fields;
use crate::base::clock::{self, DAY_US};
use crate::identity::Scope;
use crate::sql;
use crate::store::Db;
use crate::views::device_health;

pub(super) const NEW_FOR_DAYS: i64 = 7;
const SHOWN_OF_KIND: i64 = 8;

/// What adds to an agent's reach by its name alone.
const REACHING: [(ItemKind, &str); 3] = [
    (ItemKind::McpServer, "MCP servers"),
    (ItemKind::Plugin, "Plugins"),
    (ItemKind::Skill, "Skills"),
];

pub(super) struct Summary {
    pub groups: Vec<Group>,
    pub unread_files: i64,
    /// Those that have reported no item. They configure nothing, or their shim is too old to tell.
    pub silent_devices: i64,
}

pub(super) struct Group {
    pub kind: ItemKind,
    pub title: &'static str,
    /// The new ones first, and then the commonest.
    pub names: Vec<Name>,
}

#[derive(sqlx::FromRow)]
pub(super) struct Name {
    pub name: String,
    pub devices: i64,
    /// No device has had it for longer than [`NEW_FOR_DAYS`], or since its first report.
    pub is_new: bool,
    /// How many names its kind has.
    pub of_kind: i64,
}

impl Summary {
    pub async fn load(db: &mut Db, scope: Scope) -> sqlx::Result<Self> {
        let (now_us, within) = (clock::now_us(), device_health::within(scope));

        let mut groups = Vec::new();
        for (kind, title) in REACHING {
            let names = sql!(
                "SELECT x.name, COUNT(DISTINCT d.id) AS devices, COUNT(*) OVER () AS of_kind,
                   MIN(COALESCE(x.added_us, 0)) > ? AS is_new
                 FROM inventory_items x JOIN inventory_sources f ON f.id = x.source_id ?
                 WHERE x.kind = ? AND ? GROUP BY x.name ORDER BY is_new DESC, devices DESC, x.name LIMIT ?",
                now_us - NEW_FOR_DAYS * DAY_US,
                fields::device_in_service("f.device_id", now_us),
                kind.as_str(),
                within.clone(),
                SHOWN_OF_KIND,
            );
            groups.push(Group { kind, title, names: db.all(names).await? });
        }

        let unread = sql!(
            "SELECT COUNT(*) FROM inventory_sources x ?
             WHERE x.state <> 'read' AND NOT x.is_gone AND ?",
            fields::device_in_service("x.device_id", now_us),
            within.clone(),
        );
        let silent = sql!(
            "SELECT COUNT(*) FROM devices d WHERE ? AND ?
               AND NOT EXISTS (SELECT 1 FROM inventory_sources WHERE device_id = d.id AND NOT is_gone)",
            within,
            device_health::is_at_work("d.id", now_us),
        );
        Ok(Self {
            groups,
            unread_files: db.value(unread).await?,
            silent_devices: db.value(silent).await?,
        })
    }
}

impl Group {
    pub fn total(&self) -> i64 {
        self.names.first().map_or(0, |name| name.of_kind)
    }
}
