//! A place in a list: the sort key of the last item seen, so that new rows shift nothing.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::filter::{Field, FilterError, Target};
use super::{Search, SortOrder, Tally};
use crate::sql;
use crate::store::Sql;

const FORMAT: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct PageCursor {
    pub time_us: i64,
    pub id: i64,
    /// What a scan has read up to here, so that its last page can speak for all of it.
    #[sqlx(skip)]
    pub tally: Tally,
}

impl PageCursor {
    /// The places of the rows that follow the search's cursor. `more` may add columns.
    pub(super) fn select(
        target: Target,
        search: &Search,
        more: Sql,
        limit: usize,
    ) -> Result<Sql, FilterError> {
        let (time, id) = (|| target.time_column(), || target.id_column());
        let past = sql!(if search.order == SortOrder::Oldest { ">" } else { "<" });
        let after = search.cursor.map(|Self { time_us, id: last, .. }| {
            if search.goes_by_time(target) {
                sql!("AND (?, ?) ? (?, ?)", time(), id(), past, time_us, last)
            } else {
                sql!("AND ? ? ?", id(), past, last)
            }
        });
        Ok(sql!(
            "SELECT ? AS time_us, ? AS id ? ? ? ORDER BY ? LIMIT ?",
            time(),
            id(),
            more,
            search.without_passed_bound(target).matching(target)?,
            after.unwrap_or_default(),
            search.order_by(target, time(), id()),
            limit as i64,
        ))
    }
}

impl Search {
    fn goes_by_time(&self, target: Target) -> bool {
        self.order == SortOrder::LastActive || target.is_ordered_by_time()
    }

    pub(super) fn order_by(&self, target: Target, time: Sql, id: Sql) -> Sql {
        let direction = || sql!(if self.order == SortOrder::Oldest { "ASC" } else { "DESC" });
        match self.goes_by_time(target) {
            true => sql!("? ?, ? ?", time, direction(), id, direction()),
            false => sql!("? ?", id, direction()),
        }
    }

    /// Leaves it to the cursor to say where in an index the next rows start.
    fn without_passed_bound(&self, target: Target) -> Self {
        let (since_us, until_us) = self.filter.time_range(self.now_us);
        let cursor = self.cursor.filter(|_| matches!(target, Target::Calls | Target::Runs));
        let passed = cursor.and_then(|cursor| match self.order {
            SortOrder::Oldest => (cursor.time_us >= since_us?).then_some(Field::Since),
            _ => (cursor.time_us < until_us?).then_some(Field::Until),
        });
        match passed {
            Some(field) => Self { filter: self.filter.without_bound(field), ..self.clone() },
            None => self.clone(),
        }
    }
}

impl fmt::Display for PageCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbers = vec![self.time_us, self.id];
        if self.tally != Tally::default() {
            let Tally { searched, matched, cut, withheld, expired, unreadable, undecided } =
                self.tally;
            numbers.extend([searched, matched, cut, withheld, expired, unreadable, undecided]);
        }
        let bytes = [FORMAT].into_iter().chain(numbers.into_iter().flat_map(i64::to_be_bytes));
        formatter.write_str(&URL_SAFE_NO_PAD.encode(Vec::from_iter(bytes)))
    }
}

impl std::str::FromStr for PageCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        let numbers = match bytes.strip_prefix(&[FORMAT]).map(<[u8]>::as_chunks) {
            Some((numbers, [])) => Vec::from_iter(numbers.iter().copied().map(i64::from_be_bytes)),
            _ => Vec::new(),
        };
        match numbers[..] {
            [time_us, id] => Ok(Self { time_us, id, tally: Tally::default() }),
            [time_us, id, searched, matched, cut, withheld, expired, unreadable, undecided] => {
                let tally =
                    Tally { searched, matched, cut, withheld, expired, unreadable, undecided };
                Ok(Self { time_us, id, tally })
            }
            _ => Err("expected the next_cursor of an earlier answer"),
        }
    }
}

impl serde::Serialize for PageCursor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
