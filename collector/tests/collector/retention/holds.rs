use hooktrail::base::clock;
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::Method;

use super::support::*;

on_both_engines!(
    each_kind_of_hold_beats_the_rules_until_it_is_released,
    nothing_is_removed_for_someone_who_edits_holds_or_times_of_receipt,
    the_page_shows_the_state_and_lets_only_admins_hold,
);

async fn each_kind_of_hold_beats_the_rules_until_it_is_released(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (ana, bo) = (collector.device("ana", "a").await, collector.device("bo", "b").await);
    let mut earlier = call("s4", "Bash", "period");
    let march_us = clock::parse_rfc3339("2021-03-31T23:00:00Z").unwrap();
    earlier.iter_mut().for_each(|record| record["time_us"] = march_us.into());
    let mut in_project = call("s3", "Bash", "project");
    in_project[0]["project"] = "Vault".into();
    ana.send(&call("s1", "Bash", "person")).await;
    bo.send(
        &[call("s2", "Bash", "session"), in_project, earlier, call("s5", "Bash", "free")].concat(),
    )
    .await;
    let period = "2021-01-01..2021-03-31";
    let holds = [("person", "ANA"), ("session", "s2"), ("project", "vault"), ("period", period)];
    let hold = |(kind, name)| {
        let output = collector.run(&["hold", "add", kind, name, "--reason", "case 7"]);
        let number = String::from_utf8(output.stdout.clone()).unwrap();
        assert!(ended(0, output).contains("covers 1 session so far"), "{kind}");
        number
    };
    let numbers = holds.map(hold);
    fails(&collector, &["hold", "add", "person", "anna", "--reason", "x"], "no person is known");
    assert_eq!(succeeds(&collector, &["hold", "list"]).matches("case 7").count(), 4);

    age(&collector).await;
    collector.set_config(ALL_GOES);
    assert!(succeeds(&collector, &["retention", "run"]).contains("Holds kept 8 records"));
    assert_eq!(summaries(&collector, "").await, ["period", "person", "project", "session"]);
    succeeds(&collector, &["hold", "release", numbers[0].trim()]);
    succeeds(&collector, &["retention", "run"]);
    assert_eq!(summaries(&collector, "").await, ["period", "project", "session"]);
    succeeds(&collector, &["verify"]);
}

async fn nothing_is_removed_for_someone_who_edits_holds_or_times_of_receipt(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.device("ana", "laptop").await.send(&call("s1", "Bash", "make")).await;
    succeeds(&collector, &["checkpoint", "create"]);
    let shift = |by_us: i64| {
        sql!("UPDATE batches SET received_us = received_us + ? WHERE device_id > 0", by_us)
    };
    age(&collector).await;
    change(&collector, shift(-500 * clock::DAY_US)).await;
    collector.set_config("[[retention]]\nfilter = 'tool:Read'\nfacts = '1s'");
    fails(&collector, &["retention", "run"], "kept 2 records that the chain does not vouch for");
    change(&collector, shift(500 * clock::DAY_US)).await;

    succeeds(&collector, &["hold", "add", "session", "s1", "--reason", "case 7"]);
    change(&collector, sql!("DELETE FROM holds")).await;
    collector.set_config(ALL_GOES);
    fails(&collector, &["retention", "run"], "the table of holds was changed");
    fails(&collector, &["verify"], "the table of holds is not the one that was last signed");
    assert!(collector.text("/retention").await.contains("Retention has stopped"));
    assert_eq!(summaries(&collector, "").await, ["make"]);
}

async fn the_page_shows_the_state_and_lets_only_admins_hold(engine: Engine) {
    let rule = "[[retention]]\nfilter = 'tool:Read'\ncontent = '7d'\n[storage]\nmax_size = '5GB'";
    let collector = Collector::with_config(engine, rule).await;
    let device = collector.device("ana", "<laptop>").await;
    device.batch(&["never sent"; 37]);
    device.send(&call("s1", "Bash", "make")).await;
    collector.settle().await;
    succeeds(&collector, &["verify"]);
    let post = async |token: &str, path: &str| {
        let form = [("kind", "person"), ("name", "ana"), ("reason", "<b>case 7")];
        let request = collector.request(Method::POST, path).bearer_auth(token).form(&form);
        request.send().await.unwrap().status().as_u16()
    };
    assert_eq!(post(&collector.token("auditor"), "/retention/holds").await, 403);
    assert_eq!(post(&collector.admin_token, "/retention/holds").await, 303);
    let page = collector.text("/retention").await;
    for part in ["tool:Read", "400d", "person ana", "case 7", ">whole<", ">37<", "laptop"] {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert!(!page.contains("<b>") && !page.contains("<laptop>"));
    let release =
        format!("/retention/holds/{}/release", number(&collector, "SELECT id FROM holds").await);
    assert_eq!(post(&collector.admin_token, &release).await, 303);
    assert!(collector.text("/retention").await.contains("Nothing is on hold"));

    for (kind, name, sessions) in [("person", "ana", 1), ("period", "2001-01-01", 0)] {
        let request = collector.request(Method::POST, "/retention/holds");
        let request =
            request.bearer_auth(&collector.admin_token).header("accept", "application/json");
        let answer = request.form(&[("kind", kind), ("name", name), ("reason", "case 8")]).send();
        let placed: serde_json::Value = answer.await.unwrap().json().await.unwrap();
        assert_eq!(placed["sessions"], sessions);

        let page = collector.text(&format!("/retention?placed={}", placed["id"])).await;
        assert!(page.contains(&format!("covers {sessions} session")), "{page}");
    }
}
