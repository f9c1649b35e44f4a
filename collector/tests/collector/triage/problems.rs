use hooktrail::base::clock::HOUR_US;
use hooktrail::findings::problems::count_verdicts;
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::{Value, json};

use super::{Analyst, DOWNLOAD, PUSH, call, each, items_for, send, states};
use crate::alerts::{member_token, post};
use crate::retention::support::{ALL_GOES, age, change, number, succeeds};

on_both_engines!(
    a_problem_is_worked_to_a_verdict_and_only_a_later_occurrence_reopens_it,
    a_member_gets_their_own_part_of_a_problem_until_it_is_erased_or_expires,
);

async fn a_problem_is_worked_to_a_verdict_and_only_a_later_occurrence_reopens_it(engine: Engine) {
    let mut collector = Collector::with_config(engine, "").await;
    let ana = collector.device("ana", "laptop").await;
    let calls = [("a", "shop", DOWNLOAD), ("b", "shop", DOWNLOAD), ("c", "docs", DOWNLOAD)];
    send(&collector, &ana, &calls.map(|(id, project, command)| call(id, project, command))).await;
    send(&collector, &ana, &[call("d", "shop", PUSH)]).await;

    // This is how an earlier release left its findings.
    collector.terminate();
    for statement in [
        "UPDATE findings SET problem_id = NULL",
        "UPDATE findings SET state = 'acknowledged' WHERE id = 1",
        "DELETE FROM problems",
    ] {
        change(&collector, sql!(statement)).await;
    }
    collector.restart().await;

    let sam = Analyst::new(&collector);
    assert_eq!(each(&collector.items("problems", "").await, "occurrences"), "1 1 2");
    let problem = async || collector.items("problems", "session:a").await.remove(0);
    let (id, docs) = (problem().await["id"].take(), collector.items("problems", "session:c").await);
    let of_problem = format!("problem:{id}");
    let is_serious = async || collector.text("/api/v1/health").await.contains("high-findings");
    let verdicts = async || {
        let rule = problem().await["rule"].take();
        let mut db = collector.store.read().await.unwrap();
        let verdicts = count_verdicts(&mut db, rule.as_str().unwrap()).await.unwrap();
        (verdicts.true_positives, verdicts.false_positives)
    };
    assert_eq!(states(&collector, &of_problem).await, "acknowledged open");
    assert!(is_serious().await);

    let route = "/api/v1/problems/triage";
    for (order, status) in [
        (json!({"ids": [id, 999], "action": "resolve-true"}), 404),
        (json!({"ids": [], "action": "undo"}), 400),
        (json!({"ids": [id], "action": "assign", "assignee": "ana"}), 400),
        (json!({"ids": [id], "action": "assign", "assignee": "sam", "comment": "<b>Yours"}), 204),
    ] {
        assert_eq!(post(&collector, &collector.admin_token, route, order).await, status);
    }
    assert_eq!(each(&collector.items("problems", "assignee:sam").await, "state"), "open");

    sam.does("resolve-true", &[&id, &docs[0]["id"]]).await;
    sam.does("resolve-false", &[&id]).await;
    assert_eq!((verdicts().await, is_serious().await), ((1, 1), false));
    sam.does("undo", &[&id]).await;
    assert_eq!(states(&collector, &of_problem).await, "acknowledged open");
    assert_eq!((verdicts().await, is_serious().await), ((1, 0), true));

    assert_eq!(
        sam.post("/problems/triage", json!({"id": id, "action": "resolve-false"})).await,
        303
    );
    let mut late = call("late", "shop", DOWNLOAD);
    late["time_us"] = (late["time_us"].as_i64().unwrap() - HOUR_US).into();
    send(&collector, &ana, &[late]).await;
    let settled = collector.items("problems", "state:resolved resolution:false-positive").await;
    assert_eq!(each(&settled, "occurrences"), "3");

    send(&collector, &ana, &[call("later", "shop", DOWNLOAD)]).await;
    assert_eq!(states(&collector, &of_problem).await, "open resolved resolved resolved");
    assert_eq!((&problem().await["state"], is_serious().await), (&json!("open"), true));

    let history = items_for(&collector, &sam.token, &format!("problems/{id}/history")).await;
    let events = Vec::from_iter(history.iter().filter_map(|entry| entry["event"].as_str()));
    let expected = "assigned commented true-positive false-positive undone false-positive \
                    late-upload reopened";
    assert_eq!(events.join(" "), expected);
    let page = collector.text(&format!("/problems/{id}")).await;
    assert!(page.contains("resolved 2 occurrences as false") && page.contains("Yours"));
    assert!(!page.contains("<b>Yours"));
    assert!(collector.text("/problems").await.contains(">reopened<"));

    let logged = collector.items("audit", "action:problem.*").await;
    let expected = "problem.assigned problem.commented problem.resolved problem.resolved \
                    problem.resolved problem.resolved problem.undone";
    assert_eq!(each(&logged, "action"), expected);
}

async fn a_member_gets_their_own_part_of_a_problem_until_it_is_erased_or_expires(engine: Engine) {
    let mut collector = Collector::with_config(engine, "").await;
    let (ana, bo) = (collector.device("ana", "one").await, collector.device("bo", "two").await);
    send(&collector, &ana, &[call("a", "shop", PUSH)]).await;
    let others = [call("b", "shop", "git push -f secret-remote"), call("c", "shop", PUSH)];
    send(&collector, &bo, &others).await;
    send(&collector, &bo, &[call("d", "docs", PUSH)]).await;

    let (sam, member) = (Analyst::new(&collector), member_token(&collector, "ana").await);
    let shared = collector.items("problems", "project:shop").await.remove(0);
    assert_eq!((&shared["occurrences"], &shared["people"]), (&json!(3), &json!(2)));
    let (id, theirs) = (&shared["id"], collector.items("problems", "project:docs").await.remove(0));
    let comments = |id: &Value| format!("/api/v1/problems/{id}/comments");
    let order =
        json!({"ids": [id], "action": "assign", "assignee": "me", "comment": "Which remote"});
    assert_eq!(sam.post("/api/v1/problems/triage", order).await, 204);
    let mine = json!({"text": "Mine"});
    assert_eq!(post(&collector, &member, &comments(id), mine.clone()).await, 204);
    assert_eq!(post(&collector, &member, &comments(&theirs["id"]), mine).await, 404);

    let own = items_for(&collector, &member, "problems").await;
    let own = ["occurrences", "people", "user", "assignee"].map(|field| each(&own, field));
    assert_eq!(own, ["1", "1", "ana", "null"]);
    for filter in ["user:bo", "secret-remote", "assignee:sam", "-user:ana"] {
        let found = items_for(&collector, &member, &format!("problems?q={filter}")).await;
        assert_eq!(found, Vec::<Value>::new(), "{filter}");
    }
    assert_eq!(
        each(&items_for(&collector, &member, "problems/counts?by=user").await, "key"),
        "ana"
    );
    let history = format!("problems/{id}/history");
    assert_eq!(each(&items_for(&collector, &member, &history).await, "text"), "Mine");

    // A comment may quote any occurrence that came before it.
    assert_eq!(sam.post(&comments(&theirs["id"]), json!({"text": "Kept"})).await, 204);
    succeeds(&collector, &["erase", "ana", "--yes"]);
    let texts = "SELECT COUNT(text) FROM problem_history";
    assert_eq!(number(&collector, texts).await, 1);

    age(&collector).await;
    collector.terminate();
    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    let left = "SELECT (SELECT COUNT(*) FROM problems) + (SELECT COUNT(*) FROM problem_history)
                  + (SELECT COUNT(*) FROM finding_changes)";
    assert_eq!(number(&collector, left).await, 0);
}
