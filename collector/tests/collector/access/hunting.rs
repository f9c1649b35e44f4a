//! Somebody searches for a secret that they fear has leaked.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use hooktrail::base::random;
use hooktrail_tests::{Collector, Database, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::json;

use super::browser::header;
use super::logged;
use super::mock_provider::MockProvider;

on_both_engines!(
    no_shape_of_secret_is_written_down,
    ordinary_filters_and_known_names_stay_readable
);

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

async fn queries(collector: &Collector) -> Vec<String> {
    let mut entries = logged(collector, "content.viewed").await;
    entries.extend(logged(collector, "content.downloaded").await);
    entries.iter().map(|entry| entry["details"]["query"].as_str().unwrap().to_owned()).collect()
}

async fn no_shape_of_secret_is_written_down(engine: Engine) {
    let database = Arc::new(Database::new(engine));
    let collector = Collector::on(database, "", &[("HOOKTRAIL_LOG", "trace,sqlx=debug")]).await;
    let secrets = [
        hex::encode(random::bytes::<24>()),
        hex::encode(random::bytes::<20>()),
        BASE64_STANDARD.encode(random::bytes::<31>()),
        "Tr0mbone&Walrus3".to_owned(),
        "marmaladewombat".to_owned(),
        "walrus:p%40ss)w0rd".to_owned(),
        "4929731846502917".to_owned(),
    ];
    let get = async |path: String| {
        let request = collector.request(Method::GET, &path).bearer_auth(&collector.admin_token);
        request.send().await.unwrap().text().await.unwrap()
    };

    for secret in &secrets {
        let fields = ["file", "reason", "session", "user", "mcp", "hook", "-project"];
        let in_fields = fields.map(|field| format!("{field}:\"{secret}\"")).join(" ");
        for (list, filter) in [
            ("/api/v1/tool-calls?", secret.clone()),
            ("/api/v1/events?format=csv&", format!("\"curl -u {secret}\" OR *'{secret}'*")),
            ("/api/v1/sessions?", in_fields),
            ("/api/v1/records?", format!("exit:{secret}")),
            ("/calls?", format!("tool:(Bash OR {secret})")),
            ("/sessions?", format!("\"{secret}")),
            ("/findings?", encoded(secret)),
        ] {
            get(format!("{list}q={}", encoded(&filter))).await;
        }
        let value = encoded(secret);
        get(format!("/calls?q={secret}")).await;
        get(format!("/?{value}=1&format={value}&call={value}&hook={value}")).await;
        get(format!("/audit?topic={value}")).await;
        get(format!("/sessions/{value}")).await;
        let bundle = get(format!("/api/v1/evidence?q=%22{value}%22")).await;
        assert!(bundle.contains("[hidden:") && !bundle.contains(secret), "{bundle}");
    }
    get(format!("/api/v1/hook-runs?q={}", encoded("yodel quokka gravy"))).await;
    let remote =
        ["search", &secrets[0], "--url", &collector.url, "--token", &collector.admin_token];
    assert!(collector.run(&remote).status.success());

    let queries = queries(&collector).await;
    assert!(queries.len() > 6 * secrets.len(), "{queries:?}");
    let written = (queries.concat() + &collector.output()).to_lowercase();
    for secret in secrets.iter().map(|secret| secret.to_lowercase()) {
        for start in 0..=secret.len() - 8 {
            assert!(!written.contains(&secret[start..start + 8]), "{secret}: {queries:#?}");
        }
    }
    assert!(["yodel", "quokka", "gravy", "walrus"].iter().all(|word| !written.contains(word)));

    // Whoever has the secret can still see who looked for it.
    for (typed, found) in
        [(secrets[0].as_str(), true), ("curl -u marmaladewombat", true), ("x7q", false)]
    {
        let page = collector.text(&format!("/audit?q={}", encoded(typed))).await;
        assert_eq!(page.contains("[hidden:"), found, "{typed}");
    }
}

async fn ordinary_filters_and_known_names_stay_readable(engine: Engine) {
    let collector = Collector::start(engine).await;
    let session = "3f2c9a1e-7b4d-4e8a-9c51-0d6e2b7f8a43";
    let call = json!({"tool_name": "mcp__ticket-desk2__open", "tool_use_id": "toolu_01Xy7"});
    let mut call = event(session, "PreToolUse", call);
    call["project"] = "payments-v2".into();
    collector.device("ana.silva", "mbp-0417").await.send(&[call]).await;
    collector.settle().await;

    let filters = [
        "outcome:blocked tool:Bash user:bob* -project:sandbox \"rm -rf\" since:7d".to_owned(),
        "(file:.env OR file:*.pem) exit:>0 duration:>500ms until:2026-03-31T14:00:00Z".to_owned(),
        "user:Ana.Silva host:mbp-04* project:payments-v2 mcp:ticket-desk2".to_owned(),
        "tool:mcp__ticket-desk2__open call:toolu_01Xy7 event:PreToolUse".to_owned(),
        format!("session:{session} OR {session}"),
    ];
    for filter in &filters {
        collector.items("tool-calls", filter).await;
    }
    let commit = hex::encode(random::bytes::<20>());
    collector.items("tool-calls", &format!("git {commit}")).await;

    let queries = queries(&collector).await;
    assert_eq!(queries[..filters.len()], filters.map(|filter| format!("q={filter}")));
    assert!(queries.last().unwrap().starts_with(&format!("q=git {}[hidden:", &commit[..7])));
}

#[tokio::test]
async fn the_page_to_come_back_to_is_neither_stored_readably_nor_sent_to_the_provider() {
    let provider = MockProvider::start();
    let config = provider.config("roles = { member = ['*'] }");
    let collector = Collector::with_config(Engine::Sqlite, &config).await;
    let secret = hex::encode(random::bytes::<12>());

    let path = format!("/sign-in/oidc?next={}", encoded(&format!("/calls?q={secret}")));
    let begun = collector.request(Method::GET, &path).send().await.unwrap();
    for name in ["set-cookie", "location"] {
        let sent = header(&begun, name);
        assert!(
            !sent.is_empty() && !sent.contains(&secret) && !sent.contains(&hex::encode(&secret))
        );
    }
}
