use hooktrail::identity::Scope;
use hooktrail::query::Search;
use hooktrail::query::filter::{Field, Target};
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::fleet::{self, each};

on_both_engines!(
    a_roundabout_path_is_found_by_where_it_leads,
    each_field_finds_its_rows,
    a_negation_finds_exactly_the_rest
);

const CALLS: &[(&str, &str)] = &[
    ("outcome:blocked tool:Bash user:ana* -project:sandbox \"rm -rf\" since:7d", "rm"),
    ("session:ses-a TOOL:bash", "percent plain rm"),
    ("session:ses", ""),
    ("user:ÉMILE host:büro* project:CAFÉ agent:Codex device:2 subagent:sub-1", "patch"),
    ("%_", "percent"),
    ("école", "percent"),
    ("\\NEW\\", "env"),
    ("echo*done", "percent plain"),
    ("\"echo*done\"", ""),
    ("gefährlich", "rm"),
    ("rm -rf /srv", "rm"),
    ("echo -x", ""),
    ("echo -école", "plain"),
    ("tool:Bash -x", "percent rm"),
    ("reason:gefährlich -reason:srv decided_by:hook", "rm"),
    ("file:.env", "env"),
    ("file:c:/new/shop", "env"),
    ("file:env", ""),
    ("file:/home/dev/shop/src/a.rs file:*.py file:lib/", "patch"),
    ("file:/src/a.rs OR file:src/*.py", ""),
    ("mcp:GitHub", "mcp"),
    ("mcp:git", ""),
    ("-permission_mode:default", "patch"),
    ("hook:guard.sh", "env percent rm"),
    ("hook:PRÜFUNG.sh", "rm"),
    ("verdict:error", "env rm"),
    ("hook:guard.sh verdict:error", "env"),
    ("is:failed-open evidence:wrap", "env"),
    ("tool:(Read OR mcp__*) OR call:rm", "env mcp rm"),
    ("-duration:>=40ms", "patch rm"),
    ("-event:PostToolUse state:idle", "rm"),
    ("until:9d", "patch"),
];

const OTHERS: &[(&str, &str, &str, &str)] = &[
    ("events", "outcome:blocked", "event", "PreToolUse"),
    ("events", "straße", "event", "UserPromptSubmit"),
    ("events", "école", "event", "PostToolUse PreToolUse"),
    ("events", "-tool:*", "event", "Stop UserPromptSubmit"),
    ("events", "-since:1d subagent:sub-1", "user", "Émile"),
    ("records", "tool:Read", "kind", "event event hook-run"),
    ("records", "kind:audit event:device*", "kind", "audit audit"),
    ("hook-runs", "tool:Bash", "verdict", "block error none"),
    ("hook-runs", "duration>0.5s -tool:Read", "hook", "Prüfung.sh"),
    ("hook-runs", "\"rm -rf\" event:pretooluse", "verdict", "block error"),
    ("sessions", "tool:Bash outcome:blocked", "session_id", "Ses-A"),
    ("sessions", "tool:Read outcome:blocked", "session_id", ""),
    ("sessions", "tool:Read tool:Bash räume", "session_id", "Ses-A"),
    ("sessions", "\"rm -rf\" outcome:blocked", "session_id", "Ses-A"),
    ("sessions", "echo outcome:blocked", "session_id", ""),
    ("sessions", "räume outcome:blocked", "session_id", "Ses-A"),
    ("sessions", "outcome:blocked -echo", "session_id", "Ses-A"),
    ("sessions", "tool:Read reason:gefährlich", "session_id", ""),
    ("sessions", "tool:Bash -outcome:succeeded -outcome:failed", "session_id", "Ses-A"),
    ("sessions", "tool:Read -outcome:succeeded", "session_id", ""),
    ("sessions", "tool:Read verdict:block", "session_id", ""),
    ("sessions", "tool:Bash -tool:Read", "session_id", ""),
    ("sessions", "hook:prüfung.sh reason:gefährlich", "session_id", ""),
    ("sessions", "hook:guard.sh -verdict:block", "session_id", "Ses-A"),
    ("sessions", "-outcome:blocked", "session_id", "ses-b"),
    ("sessions", "-hook:* state:silent until:yesterday", "session_id", "ses-b"),
];

async fn each_field_finds_its_rows(engine: Engine) {
    let collector = Collector::start(engine).await;
    fleet::send(&collector).await;
    let calls = CALLS.iter().map(|(filter, found)| ("tool-calls", *filter, "tool_use_id", *found));
    for (list, filter, field, expected) in calls.chain(OTHERS.iter().copied()) {
        assert_eq!(each(&collector.items(list, filter).await, field), expected, "{list}: {filter}");
    }
}

async fn a_roundabout_path_is_found_by_where_it_leads(engine: Engine) {
    let collector = Collector::start(engine).await;
    let read = |id, path| fleet::call("s", id, "Read", json!({"file_path": path}), true);
    let reads = [read("1", "/home/x/p/../../../etc/passwd"), read("2", "../../../etc/./passwd")];
    collector.device("ana", "laptop").await.send(&reads.concat()).await;
    collector.settle().await;
    for (filter, expected) in [("file:/etc/passwd", "1 2"), ("file:/home/x/p", "1")] {
        assert_eq!(each(&collector.items("tool-calls", filter).await, "tool_use_id"), expected);
    }
}

const TARGETS: [Target; 5] =
    [Target::Records, Target::Events, Target::Calls, Target::Runs, Target::Sessions];

async fn ids(collector: &Collector, target: Target, filter: &str) -> Vec<(i64,)> {
    let matching = Search::new(filter.parse().unwrap(), Scope::Everyone).matching(target).unwrap();
    let query = sql!("SELECT ? ? ORDER BY 1", target.id_column(), matching);
    let found = collector.store.read().await.unwrap().all(query).await;
    found.unwrap_or_else(|error| panic!("{target:?}, {filter}: {error}"))
}

/// Every field, with every word that it takes.
fn every_term() -> Vec<String> {
    let values = |field: &Field| match field {
        Field::Since | Field::Until => vec!["2d"],
        Field::Duration | Field::Wait => vec![">20ms"],
        Field::Device | Field::Exit => vec!["1"],
        Field::Commit | Field::Secret => vec!["0badcafe", "*"],
        _ => field.words().unwrap_or(&["*e*", "Ü*"]).to_vec(),
    };
    let terms = Field::ALL
        .iter()
        .filter(|field| !field.is_scanned())
        .flat_map(|field| values(field).into_iter().map(move |value| format!("{field}:{value}")));
    terms.chain(["e".to_owned()]).collect()
}

async fn a_negation_finds_exactly_the_rest(engine: Engine) {
    let collector = Collector::start(engine).await;
    fleet::send(&collector).await;
    for target in TARGETS {
        let all = ids(&collector, target, "until:now").await;
        for term in every_term() {
            let mut both = ids(&collector, target, &format!("--- OR {term}")).await;
            both.extend(ids(&collector, target, &format!("-{term}")).await);
            both.sort_unstable();
            // The collector may have added records of its own by now.
            both.retain(|id| id <= all.last().unwrap());
            assert_eq!(both, all, "{target:?}, {term}");
        }
    }
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn both_engines_give_the_same_rows() {
    let (sqlite, postgres) =
        (Collector::start(Engine::Sqlite).await, Collector::start(Engine::Postgres).await);
    fleet::send(&sqlite).await;
    fleet::send(&postgres).await;
    let term = prop_oneof![
        prop::sample::select(every_term()),
        "(|hook:|file:|reason:|host:|user:)\\*[eEnüÜÉßs%_\\\\.?\\[+/]{1,2}\\*",
    ];
    let filters = term.prop_recursive(3, 8, 2, |inner| {
        let operator = prop::sample::select(vec![" ", " OR ", " -", " OR -"]);
        (inner.clone(), operator, inner).prop_map(|(a, operator, b)| format!("({a}{operator}{b})"))
    });
    let mut runner = TestRunner::deterministic();
    for target in TARGETS.repeat(60) {
        let filter = format!("session:* -({})", filters.new_tree(&mut runner).unwrap().current());
        let (one, other) =
            (ids(&sqlite, target, &filter).await, ids(&postgres, target, &filter).await);
        // Ids are positions, which a checkpoint at another moment shifts.
        assert_eq!(one.len(), other.len(), "{target:?}, {filter}");
    }
}
