//! What a search says while the calls of an earlier release wait to be analysed.

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine};

use super::tried;
use crate::retention::support::{change, succeeds};

#[tokio::test]
async fn only_a_filter_that_needs_the_backlog_reports_it() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    collector.device("ana", "laptop").await.send(&[tried("early", "make")]).await;
    collector.settle().await;
    collector.terminate();
    change(&collector, sql!("UPDATE analysis_progress SET backlog_end = followed_to")).await;

    for (filter, needs_it) in [
        ("is:rewritten,failed-open OR is:objection", false),
        ("is:partly-read -is:unverified", false),
        ("is:asked -is:unverified", true),
        ("is:rewritten,asked", true),
        ("program:make -is:rewritten", true),
    ] {
        let said = succeeds(&collector, &["search", filter]);
        assert_eq!(said.contains("not analysed"), needs_it, "{filter}: {said}");
    }
}
