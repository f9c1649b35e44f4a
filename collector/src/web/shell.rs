//! What surrounds every page: its title, the navigation and who is looking.

use super::Access;
use crate::identity::{Caller, Role};

pub struct Destination {
    pub path: &'static str,
    pub label: &'static str,
    /// Follows `g` in the keyboard shortcut.
    pub key: char,
    /// An SVG path in a square of 16.
    pub icon: &'static str,
    access: Access,
}

const fn to(
    path: &'static str,
    label: &'static str,
    key: char,
    access: Access,
    icon: &'static str,
) -> Destination {
    Destination { path, label, key, icon, access }
}

/// Each group is one job of its readers, and the first has no heading. A group lists the page that
/// answers its commonest question first.
#[rustfmt::skip]
const NAVIGATION: &[(&str, &[Destination])] = &[
    ("", &[
        to("/", "Overview", 'o', Access::READ, "M2.5 2.5h4v6h-4zM9.5 2.5h4v3h-4zM9.5 8.5h4v5h-4zM2.5 11.5h4v2h-4z"),
    ]),
    ("Investigate", &[
        to("/sessions", "Sessions", 's', Access::READ, "M2.5 3h11v8h-6l-3 2.5V11h-2zM5.5 6h5M5.5 8.2h3"),
        to("/calls", "Tool calls", 'c', Access::READ, "M2.5 4l4 4-4 4M8.5 12.5h5"),
        to("/blocks", "Blocks", 'b', Access::READ, "M8 2a6 6 0 100 12A6 6 0 008 2zM3.8 3.8l8.4 8.4"),
        to("/explore", "Explore", 'x', Access::READ, "M8 2a6 6 0 100 12A6 6 0 008 2zM10.5 5.5L9.2 9.2l-3.7 1.3 1.3-3.7z"),
    ]),
    ("Respond", &[
        to("/problems", "Problems", 'p', Access::READ, "M8 2.5l6 10.5H2zM8 6.5v3M8 11.2v.1"),
        to("/findings", "Findings", 'f', Access::READ, "M3.5 14V2.5h9l-2 3.2 2 3.3h-9"),
        to("/alerts", "Alerts", 'a', Access::READ, "M2.5 11.5h11L12 9V6.2a4 4 0 00-8 0V9zM6.5 14h3"),
        to("/rules", "Rules", 'w', Access::AUDIT, "M2 3h12L9.5 8.5V13l-3-1.5v-3z"),
    ]),
    ("Govern the fleet", &[
        to("/coverage", "Coverage", 'n', Access::AUDIT, "M6 3a2.3 2.3 0 100 4.6A2.3 2.3 0 006 3zM1.5 13.5a4.5 4 0 019 0M10.5 6.5l1.5 1.5 2.5-3"),
        to("/inventory", "Inventory", 'i', Access::READ, "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5L8 8l5.5-3M8 8v6"),
        to("/guards", "Guards", 'q', Access::READ, "M8 2l5 2v4c0 3-2.2 5-5 6-2.8-1-5-3-5-6V4zM5.8 8l1.6 1.6 2.8-3"),
        to("/devices", "Devices", 'd', Access::READ, "M3 3.5h10v7H3zM1.5 13h13"),
    ]),
    ("Tune the agents", &[
        to("/permission-prompts", "Permission prompts", 'm', Access::READ, "M8 2a6 6 0 100 12A6 6 0 008 2zM6.2 6.5a1.8 1.8 0 112.6 1.6c-.5.3-.8.6-.8 1.1M8 11.2v.1"),
        to("/hooks", "Hooks", 'h', Access::READ, "M11 5v5.5a3.5 3.5 0 01-7 0V8l2 2M11 2a1.5 1.5 0 100 3 1.5 1.5 0 000-3z"),
        to("/usage", "Usage", 't', Access::READ, "M3 13.5V8M8 13.5v-11M13 13.5V5.5"),
    ]),
    ("Keep the record", &[
        to("/audit", "Audit log", 'l', Access::AUDIT, "M3.5 2h9v12h-9zM6 5h4M6 8h4M6 11h2"),
        to("/verify", "Verify", 'v', Access::AUDIT, "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4zM5.8 8l1.6 1.6 2.8-3"),
        to("/retention", "Retention", 'r', Access::AUDIT, "M2 3h12v3H2zM3 6v7.5h10V6M6.5 8.8h3"),
        to("/exports", "Exports", 'e', Access::AUDIT, "M8 10V2.5M5 5l3-3 3 3M2.5 9.5v4h11v-4"),
        to("/access", "Access", 'u', Access::ADMIN, "M3.5 7h9v6.5h-9zM5.5 7V4.8a2.5 2.5 0 015 0V7"),
    ]),
];

pub struct Shell {
    pub title: String,
    /// The path of the navigation's entry that this page belongs to.
    pub section: &'static str,
    pub viewer: String,
    pub role: Role,
}

impl Shell {
    pub fn new(caller: &Caller, section: &'static str, title: impl AsRef<str>) -> Self {
        let title = super::show::plain(title.as_ref());
        Self { title, section, viewer: super::show::plain(&caller.name), role: caller.role }
    }

    pub fn may_audit(&self) -> bool {
        self.may(Access::AUDIT)
    }

    pub fn may_triage(&self) -> bool {
        self.may(Access::TRIAGE)
    }

    pub fn may_administer(&self) -> bool {
        self.may(Access::ADMIN)
    }

    /// The groups of destinations that the viewer may open.
    pub fn navigation(&self) -> impl Iterator<Item = (&'static str, Vec<&'static Destination>)> {
        let open = |all: &'static [Destination]| all.iter().filter(|page| self.may(page.access));
        let groups = NAVIGATION.iter().map(move |(name, all)| (*name, Vec::from_iter(open(all))));
        groups.filter(|(_, destinations)| !destinations.is_empty())
    }

    fn may(&self, access: Access) -> bool {
        !matches!(access, Access::Roles(roles) if !roles.contains(&self.role))
    }
}
