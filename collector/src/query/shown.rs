//! Gathers the sessions whose rows searches hand out, for the audit log.
//!
//! Whoever answers a reader wraps the work in [`during`], so no list and no page can forget it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use futures_util::{Stream, StreamExt, stream};

use crate::base::ids::SessionId;

pub type Sessions = BTreeSet<SessionId>;

tokio::task_local! {
    static SHOWN: RefCell<Sessions>;
}

/// What the work gives, and the sessions that it has shown.
pub async fn during<T>(work: impl Future<Output = T>) -> (T, Sessions) {
    SHOWN.scope(RefCell::default(), async { (work.await, SHOWN.with(RefCell::take)) }).await
}

/// Each part of a download, with the sessions in it.
pub fn in_each<S: Stream + Unpin>(parts: S) -> impl Stream<Item = (S::Item, Sessions)> {
    stream::unfold(parts, |mut parts| async move {
        let (part, sessions) = during(parts.next()).await;
        Some(((part?, sessions), parts))
    })
}

/// For whatever shows a session by other means than a search. Outside [`during`] it does nothing.
pub fn note(sessions: impl IntoIterator<Item = SessionId>) {
    let _ = SHOWN.try_with(|shown| shown.borrow_mut().extend(sessions));
}
