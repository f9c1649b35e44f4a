use hooktrail::base::clock::{self, DAY_US};
use hooktrail::base::random;
use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::{ran, tried};
use crate::alerts::{come_to_rest, member_token};
use crate::retention::support::{contains, files};

on_both_engines!(explore_tells_what_is_new_to_each_viewer_and_follows_a_secret);

async fn page(collector: &Collector, token: &str, path: &str) -> String {
    let response = collector.request(Method::GET, path).bearer_auth(token).send().await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

async fn explore_tells_what_is_new_to_each_viewer_and_follows_a_secret(engine: Engine) {
    let collector = Collector::start(engine).await;
    let mut long_ago = tried("old", "curl known.example");
    long_ago["time_us"] = (clock::now_us() - 20 * DAY_US).into();
    collector.device("ana", "laptop").await.send(&[long_ago]).await;

    let prompt = event("s", "UserPromptSubmit", json!({"prompt": "Fetch both pages."}));
    let now = [prompt, tried("a", "curl known.example"), ran("b", "curl fresh.example", "")];
    collector.device("bo", "desktop").await.send(&now).await;
    collector.settle().await;

    let member = member_token(&collector, "bo").await;
    let new = collector.text("/explore?range=new").await;
    assert!(new.contains("domain%3Afresh.example") && !new.contains("known.example"));
    let all = collector.text("/explore?range=30d").await;
    assert!(all.contains("known.example") && all.contains(">ana<") && all.contains(">bo<"));
    let new_to_member = page(&collector, &member, "/explore?range=new").await;
    assert!(new_to_member.contains("known.example") && !new_to_member.contains(">ana<"));
    assert!(collector.text("/explore?kind=repo").await.contains("git.example.com/acme/shop"));

    let id = &collector.items("tool-calls", "domain:fresh.example").await[0]["id"];
    let call = collector.text(&format!("/calls/{id}")).await;
    for part in ["q=domain%3Afresh.example", "what the call asked for", "Fetch both pages."] {
        assert!(call.contains(part), "{part}");
    }

    a_leaked_value_is_followed_and_kept_nowhere(&collector, &member).await;
}

async fn a_leaked_value_is_followed_and_kept_nowhere(collector: &Collector, member: &str) {
    let random = hex::encode(random::bytes::<18>()).replace(['a', 'c', 'e'], "Q");
    let token = ["ghp", &random].join("_");
    let post = |path, bearer: &str| collector.request(Method::POST, path).bearer_auth(bearer);

    let prompt = event("leak", "UserPromptSubmit", json!({"prompt": format!("use {token}")}));
    let ingest = post("/api/v1/hooks/claude-code", &collector.token("ingest"));
    ingest.json(&prompt["body"]).send().await.unwrap().error_for_status().unwrap();
    collector.settle().await;

    let asked = post("/api/v1/fingerprints", member).json(&json!({"value": token}));
    let answer: Value = asked.send().await.unwrap().json().await.unwrap();
    let address = format!("/explore/secrets/{}", answer["fingerprint"].as_str().unwrap());
    assert!(collector.text(&address).await.contains("UserPromptSubmit"));
    assert!(page(collector, member, &address).await.contains("No sighting"));
    come_to_rest(collector).await;
    assert!(collector.text("/findings").await.contains(&address));

    let pasted = [("value", format!("Bearer {token}\r\n"))];
    let response = post("/explore/secrets", member).form(&pasted).send().await.unwrap();
    assert_eq!(response.headers()["location"], address.as_str());

    for (body, cause) in [(json!({"value": "hunter2"}), "guessed"), (json!(token), "JSON")] {
        let response = post("/api/v1/fingerprints", member).json(&body).send().await.unwrap();
        assert_eq!(response.status(), 400);
        let text = response.text().await.unwrap();
        assert!(text.contains(cause) && !text.contains(&random) && !text.contains("hunter2"));
    }

    let audit = collector.text("/api/v1/audit").await;
    assert!(!audit.contains(&random) && !collector.output().contains(&random));
    assert!(!contains(&files(collector), &random));
}
