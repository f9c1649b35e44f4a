//! A page of a search that has to read its items to know whether they match.

use super::filter::{ListField, Pattern};
use super::{Item, ItemPage, PageCursor, Search, SearchError};
use crate::sql;
use crate::store::{Db, Sql};

/// The most items that one page reads.
const MAX_SCANNED: usize = 10_000;

impl Search {
    pub(super) async fn scan<T: Item>(
        &self,
        db: &mut Db,
        limit: usize,
    ) -> Result<ItemPage<T>, SearchError> {
        let mut rest = Self { filter: self.filter.before_scan(), ..self.clone() };
        let mut items = Vec::new();
        for _ in 0..MAX_SCANNED / T::LOADED_AT_ONCE {
            let places = rest.places(db, T::TARGET, T::LOADED_AT_ONCE).await?;
            let mut matches = self.matches_among::<T>(db, &places).await?;

            for place in &places {
                if let Some(index) = matches.iter().position(|item| item.id() == place.id) {
                    if items.len() == limit {
                        return Ok(ItemPage {
                            items,
                            next_cursor: rest.cursor,
                            scan_stopped: false,
                        });
                    }
                    items.push(matches.swap_remove(index));
                }
                rest.cursor = Some(*place);
            }
            if places.len() < T::LOADED_AT_ONCE {
                return Ok(ItemPage::whole(items));
            }
        }
        Ok(ItemPage { items, next_cursor: rest.cursor, scan_stopped: true })
    }

    async fn matches_among<T: Item>(
        &self,
        db: &mut Db,
        places: &[PageCursor],
    ) -> Result<Vec<T>, SearchError> {
        let ids: Vec<i64> = places.iter().map(|place| place.id).collect();
        let mut items = T::load(db, &ids).await?;

        let filter = self.filter.after_scan(|field: &ListField, pattern: &Pattern| {
            items.iter().filter(|item| item.holds(field, pattern)).map(T::id).collect()
        });
        let also = Some(sql!("? ?", T::TARGET.id_column(), Sql::in_ints(ids)));
        let matches =
            Self { filter, also, ..self.clone() }.places(db, T::TARGET, places.len()).await?;

        items.retain(|item| matches.iter().any(|place| place.id == item.id()));
        Ok(items)
    }
}
