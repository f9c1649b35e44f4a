//! What actions name.

use hooktrail_actions::packages::Package;

use crate::store::Sql;

/// Postgres cannot index a much longer name.
const MAX_NAME_BYTES: usize = 1_024;

/// The numbers are stored. They also say what is kept first of a call that names too much.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::Type)]
#[repr(i64)]
pub enum EntityKind {
    /// A reason why the call could not be read whole.
    Gap = 1,
    /// By its fingerprint. The detail is its kind.
    Secret = 2,
    Repository = 3,
    Branch = 4,
    /// The detail is the tool.
    McpServer = 5,
    Domain = 6,
    /// The detail is `ECOSYSTEM` or `ECOSYSTEM@VERSION`.
    Package = 7,
    Program = 8,
    /// In full, or as short as git has printed it.
    Commit = 9,
    Deleted = 10,
    Written = 11,
    Read = 12,
    /// A path that a file tool names in some other way, such as a folder to list.
    Named = 13,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::FromRow)]
pub struct Entity {
    pub kind: EntityKind,
    pub name: String,
    pub detail: String,
}

impl EntityKind {
    /// A condition on a column of kinds.
    pub fn among(column: &'static str, kinds: &[Self]) -> Sql {
        let numbers = Sql::join(kinds.iter().map(|kind| Sql::from(*kind as i64)), ", ");
        crate::sql!("? IN (?)", crate::sql!(column), numbers)
    }

    pub fn is_path(self) -> bool {
        matches!(self, Self::Deleted | Self::Written | Self::Read | Self::Named)
    }
}

impl Entity {
    pub(super) fn new(kind: EntityKind, name: &str) -> Self {
        Self::with_detail(kind, name, "")
    }

    pub(super) fn with_detail(kind: EntityKind, name: &str, detail: &str) -> Self {
        Self { kind, name: fit_to_store(name), detail: fit_to_store(detail) }
    }

    pub(super) fn of_package(Package { ecosystem, name, version }: &Package) -> Self {
        let version = version.as_ref().map(|version| format!("@{version}")).unwrap_or_default();
        Self::with_detail(EntityKind::Package, name, &format!("{}{version}", ecosystem.name()))
    }

    pub(super) fn is_shortened(&self) -> bool {
        self.name.len() > MAX_NAME_BYTES
    }

    /// Of a package.
    pub fn ecosystem_and_version(&self) -> (&str, Option<&str>) {
        let parts = self.detail.split_once('@');
        parts.map_or((&self.detail, None), |(ecosystem, version)| (ecosystem, Some(version)))
    }
}

/// A long name keeps both of its ends, which say most about a path.
fn fit_to_store(name: &str) -> String {
    let name = name.replace('\0', "\u{fffd}");
    if name.len() <= MAX_NAME_BYTES {
        return name;
    }

    let head = &name[..name.ceil_char_boundary(MAX_NAME_BYTES / 2)];
    let tail = &name[name.floor_char_boundary(name.len() - MAX_NAME_BYTES / 2)..];
    format!("{head}…{tail}")
}
