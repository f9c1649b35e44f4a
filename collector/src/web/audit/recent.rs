//! The views of the present ten minutes, so that one that is made again gets no second entry.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Trail;
use crate::base::clock::MINUTE_US;
use crate::base::ids::TokenId;
use crate::identity::tokens;
use crate::log::AuditAction;

const WINDOW_US: i64 = 10 * MINUTE_US;
/// Of one caller and route in a window. All further ones share one entry.
const MAX_SEARCHES: usize = 100;
const MAX_PAGES: usize = 2_000;

/// A caller and a route.
type Key = (TokenId, &'static str);

pub struct RecentViews<T = Trail>(Mutex<Window<T>>);

struct Window<T> {
    number: i64,
    routes: HashMap<Key, Views<T>>,
}

/// By the digest of each view. Those past the limit have none.
type Views<T> = HashMap<Option<Vec<u8>>, Arc<T>>;

impl<T> Default for RecentViews<T> {
    fn default() -> Self {
        Self(Mutex::new(Window { number: 0, routes: HashMap::new() }))
    }
}

impl<T> RecentViews<T> {
    pub(super) fn find_or_begin(
        &self,
        now_us: i64,
        key: Key,
        view: &str,
        begin: impl FnOnce(AuditAction) -> T,
    ) -> Arc<T> {
        let mut window = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if window.number != now_us / WINDOW_US {
            *window = Window { number: now_us / WINDOW_US, routes: HashMap::new() };
        }

        let most = if key.1.contains('{') { MAX_PAGES } else { MAX_SEARCHES };
        let (views, digest) = (window.routes.entry(key).or_default(), Some(tokens::digest(view)));
        let (place, action) = match views.len() < most || views.contains_key(&digest) {
            true => (digest, AuditAction::ContentViewed),
            false => (None, AuditAction::ContentViewedMany),
        };
        views.entry(place).or_insert_with(|| Arc::new(begin(action))).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poller_gets_a_bounded_number_of_entries_in_each_window() {
        let (recent, mut begun) = (RecentViews::default(), Vec::new());
        let mut view = |now_us, view: &str| {
            recent.find_or_begin(now_us, (TokenId(1), "/calls"), view, |action| begun.push(action));
        };
        for number in 0..1_000 {
            view(1, "again");
            view(2, &number.to_string());
        }
        view(WINDOW_US, "again");

        let mut expected = vec![AuditAction::ContentViewed; MAX_SEARCHES];
        expected.extend([AuditAction::ContentViewedMany, AuditAction::ContentViewed]);
        assert_eq!(begun, expected);
    }
}
