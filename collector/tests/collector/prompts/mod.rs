//! Permission rules tried on history, and the ranking of permission prompts. The commands are only
//! data in events.

mod ranking;
mod trials;

use hooktrail_tests::Collector;
use serde_json::Value;

async fn answer(collector: &Collector, path: &str, parameters: &[(&str, &str)]) -> Value {
    let url = reqwest::Url::parse_with_params(&collector.url, parameters).unwrap();
    let body = collector.text(&format!("/api/v1/{path}?{}", url.query().unwrap())).await;
    serde_json::from_str(&body).unwrap()
}

async fn expire_content_of(collector: &Collector, user: &str) {
    crate::retention::support::age(collector).await;
    collector.set_config(&format!("[[retention]]\nfilter = 'user:{user}'\ncontent = '1s'"));
    let removal = collector.run(&["retention", "run"]);
    assert!(removal.status.success(), "{}", String::from_utf8_lossy(&removal.stderr));
}
