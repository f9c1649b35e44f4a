//! A place in a list: the sort key of the last item seen, so that new rows shift nothing.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::filter::Target;
use super::{Search, SortOrder};
use crate::sql;
use crate::store::Sql;

const FORMAT: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct PageCursor {
    pub time_us: i64,
    pub id: i64,
}

impl PageCursor {
    /// The places of the rows that follow the search's cursor.
    pub(super) fn select(target: Target, search: &Search, matching: Sql, limit: usize) -> Sql {
        let (time, id) = (|| target.time_column(), || target.id_column());
        let (past, direction) = match search.order {
            SortOrder::Oldest => (sql!(">"), sql!("ASC")),
            SortOrder::Newest | SortOrder::LastActive => (sql!("<"), sql!("DESC")),
        };
        let by_time = search.order == SortOrder::LastActive || target.is_ordered_by_time();
        let after = search.cursor.map(|Self { time_us, id: last }| {
            if by_time {
                sql!("AND (?, ?) ? (?, ?)", time(), id(), past, time_us, last)
            } else {
                sql!("AND ? ? ?", id(), past, last)
            }
        });
        sql!(
            "SELECT ? AS time_us, ? AS id ? ? ORDER BY ? ? ? LIMIT ?",
            time(),
            id(),
            matching,
            after.unwrap_or_default(),
            if by_time { sql!("? ?,", time(), direction.clone()) } else { Sql::default() },
            id(),
            direction,
            limit as i64,
        )
    }
}

impl fmt::Display for PageCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = [&[FORMAT][..], &self.time_us.to_be_bytes(), &self.id.to_be_bytes()].concat();
        formatter.write_str(&URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl std::str::FromStr for PageCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        match bytes.strip_prefix(&[FORMAT]).map(<[u8]>::as_chunks) {
            Some((&[time, id], [])) => {
                Ok(Self { time_us: i64::from_be_bytes(time), id: i64::from_be_bytes(id) })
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
