//! All values of one field, which a list's page shows in place of its rows.

use super::breakdown::Value;
use super::{Facet, Listing};
use crate::query::CountPage;
use crate::query::filter::Field;

pub struct ValueTable {
    pub field: Field,
    /// On all pages.
    pub values: usize,
    pub rows: Vec<Value>,
}

impl Listing {
    pub(super) fn show_values(&mut self, field: Field, skipped: usize, page: CountPage) {
        let first_page = self.here().with("by", field);
        self.older = page.next_cursor.map(|cursor| first_page.with("cursor", cursor));
        self.newer = (skipped > 0).then_some(first_page);
        self.not_searched = page.not_searched;

        // Each link leads to the rows with its value, also if the search already asks for that.
        let row = |count| match Facet::new("", field).value(self, count) {
            value if value.chosen => Value { link: Some(self.here()), ..value },
            value => value,
        };
        let rows = page.items.into_iter().map(row).collect();
        self.values = Some(ValueTable { field, values: page.values, rows });
    }
}
