//! Each number leads to just the rows that it counts.

use hooktrail::base::clock::MINUTE_US;
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::StatusCode;

use super::{between, call, get, links};

on_both_engines!(
    numbers_agree_with_their_rows_for_an_admin_and_a_member,
    a_long_list_is_counted_on_request
);

fn number(text: &str) -> Option<u64> {
    text.replace(',', "").parse().ok()
}

/// What a figure, a legend, a facet or a bar says of the list that it links to.
fn claim(anchor: &str) -> Option<u64> {
    if anchor.contains("<title>From") {
        let parts = between(anchor, "UTC: ", "\"").split(", ");
        return parts.map(|part| number(part.split_once(' ')?.1)).sum();
    }
    let mut figures = [("<b>", "</b>"), ("<strong>", "</strong>")].into_iter();
    let (open, close) = figures.find(|(open, _)| anchor.contains(open))?;
    number(between(anchor, open, close))
}

/// Returns how many numbers it checked.
async fn check_numbers(collector: &Collector, token: &str, path: &str) -> usize {
    let (status, html) = get(collector, token, path).await;
    assert_eq!(status, StatusCode::OK, "{path}: {html}");
    let claims = links(&html).into_iter().filter_map(|(href, it)| Some((href, claim(it)?)));
    let claims: Vec<_> = claims.collect();
    for (href, claimed) in &claims {
        let (status, rows) = get(collector, token, href).await;
        assert_eq!(status, StatusCode::OK, "{href}");
        let found = match rows.contains("Nothing matches") {
            true => Some(0),
            false => number(between(&rows, "<h2 id=\"count\">", " ")),
        };
        assert_eq!(found, Some(*claimed), "{href}, from {path}");
    }
    claims.len()
}

async fn numbers_agree_with_their_rows_for_an_admin_and_a_member(engine: Engine) {
    let collector = Collector::start(engine).await;
    assert!(collector.text("/").await.contains("hooktrail-shim install --url"));
    let (ana, bo) = (collector.device("ana", "a").await, collector.device("bo", "b").await);
    ana.send(&call("own", "1", "rm -rf x", Some(("my guard", "Not \"that\"")))).await;
    ana.send(&call("own", "2", "ls", None)).await;
    bo.send(&call("other", "1", "bos-command", Some(("bos-hook", "bos-reason")))).await;
    for name in ["claude-guarded", "codex-guarded"] {
        bo.send(&Recording::load(name).records()).await;
    }
    collector.settle().await;
    let member = collector.run(&["token", "create", "--role", "member", "--person", "ana"]);
    let member = String::from_utf8(member.stdout).unwrap().trim().to_owned();
    let hook = "/hooks/detail?hook=my+guard&event=PreToolUse";
    for path in
        ["/", "/?range=24h", "/calls", "/blocks", "/sessions", "/hooks", "/hooks/runs", hook]
    {
        for token in [&collector.admin_token, &member] {
            assert!(check_numbers(&collector, token, path).await >= 3, "{path}");
        }
        assert!(!get(&collector, &member, path).await.1.contains("bos-"), "{path}");
    }
    for list in ["/calls?q=tool:Read+OR+user:ana", "/blocks?q=user:bo+OR+user:ana"] {
        assert!(check_numbers(&collector, &collector.admin_token, list).await >= 3, "{list}");
        let html = collector.text(list).await;
        let (download, _) =
            links(&html).into_iter().find(|it| it.1.ends_with("JSON Lines")).unwrap();
        let rows = collector.text(&download).await.lines().count() as u64;
        assert_eq!(number(between(&html, "<h2 id=\"count\">", " ")), Some(rows), "{download}");
    }
    let theirs = &collector.items("tool-calls", "bos-command").await[0];
    let session = format!("/sessions/{}", theirs["session_key"]);
    for path in [format!("/calls/{}", theirs["id"]), session, "/sessions/other".to_owned()] {
        assert!(collector.text(&path).await.contains("bos-reason"));
        assert_eq!(get(&collector, &member, &path).await.0, StatusCode::NOT_FOUND);
    }
}

async fn a_long_list_is_counted_on_request(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "a").await;
    let block = |index: i64| {
        call("long", &index.to_string(), "rm x", Some(("guard", "no"))).map(|mut record| {
            record["time_us"] = (record["time_us"].as_i64().unwrap() - index * MINUTE_US).into();
            record
        })
    };
    let records: Vec<_> = (0..2_050).flat_map(block).collect();
    for batch in records.chunks(1_500) {
        device.send(batch).await;
    }
    collector.settle().await;

    let whole = collector.text("/blocks").await;
    assert!(whole.contains(">2,050 blocked calls<") && whole.contains("/blocks?counts=all"));
    let recent = collector.text("/blocks?q=since:121230s").await;
    let expected = collector.items("tool-calls", "until:121230s").await.len() as u64;
    let shown = number(between(&recent, "<h2 id=\"count\">", " ")).unwrap();
    assert!((2_050 - expected).abs_diff(shown) <= 1, "a call may age between the two requests");
    let waiting = collector.text("/blocks?q=rm").await;
    assert!(waiting.contains("counts=all") && !waiting.contains("id=\"count\""));
    for path in ["/blocks?q=rm&counts=all", "/blocks?q=input:rm&counts=all", "/calls?q=rm"] {
        let counted = collector.text(path).await;
        assert!(counted.contains("id=\"count\">2,050 "), "{path}");
        let claims = links(&counted).into_iter().filter_map(|(_, anchor)| claim(anchor));
        let (whole, bars): (Vec<u64>, Vec<u64>) = claims.partition(|claim| *claim == 2_050);
        assert!(whole.len() >= 7 && bars.iter().sum::<u64>() == 2_050, "{path}");
    }

    let newest = &collector.items("tool-calls", "call:0").await[0]["id"];
    let story = collector.text(&format!("/sessions/long?call={newest}")).await;
    assert!(story.contains("Page 11 of 11") && story.contains(&format!("id=\"call-{newest}\"")));
}
