use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};

use super::support::*;

on_both_engines!(a_record_that_is_set_aside_stays_until_it_is_analysed_or_erased);

async fn a_record_that_is_set_aside_stays_until_it_is_analysed_or_erased(engine: Engine) {
    let collector = Collector::start(engine).await;
    for (user, command) in [("ana", "unread"), ("bo", "erased"), ("cy", "read")] {
        collector.device(user, "laptop").await.send(&call(user, "Bash", command)).await;
    }
    age(&collector).await;
    let set_aside = "INSERT INTO set_aside (record_id, follower, cause, noticed_us)
        SELECT r.id, 'findings', 'error', 0 FROM records r JOIN sessions s ON s.id = r.session_id
        WHERE s.external_id <> 'cy' AND r.event = 'PreToolUse'";
    change(&collector, sql!(set_aside)).await;

    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    assert_eq!(summaries(&collector, "").await, ["erased", "unread"]);
    succeeds(&collector, &["erase", "bo", "--yes"]);
    assert_eq!(summaries(&collector, "").await, ["-", "unread"]);

    // The sweeps are past the record by the time that it is analysed.
    succeeds(&collector, &["retention", "run"]);
    succeeds(&collector, &["not-analysed", "retry"]);
    let waiting = async || number(&collector, "SELECT COUNT(*) FROM set_aside").await;
    hooktrail_tests::eventually("the retry", async || (waiting().await == 0).then_some(())).await;
    succeeds(&collector, &["retention", "run"]);
    assert!(summaries(&collector, "").await.is_empty());
    succeeds(&collector, &["verify"]);
}
