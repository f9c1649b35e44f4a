//! Cost comes from the operator's table alone.

use hooktrail::base::clock;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::json;

use super::{usage, used};
use crate::retention::support::fails;

on_both_engines!(each_request_has_the_price_of_its_day_class_and_size);

const PRICES: &str = "
[usage]
currency = 'EUR'
price = [
  {model = 'large*', input = 1, output = 10, cache_read = 0.1, cache_write = 2, cache_write_1h = 4},
  {model = 'large*', above = 200_000, input = 3, output = 30},
  {model = 'large-old', input = 100, output = 100},
  {model = 'large-old', since = 2025-06-01, input = 50, output = 50},
  {model = 'large-old', since = '2999-01-01', input = 0, output = 0},
  {model = 'local', input = 0, output = 0},
]";

async fn each_request_has_the_price_of_its_day_class_and_size(engine: Engine) {
    let collector = Collector::with_config(engine, PRICES).await;
    let mut earlier = used("dated", "large-old", &[("1", [10_000, 0, 0, 0, 0])]);
    earlier["time_us"] = clock::parse_rfc3339("2025-05-31T23:59:59Z").into();
    let device = collector.device("ana", "a").await;
    device
        .send(&[
            earlier,
            used("dated", "large-old", &[("2", [10_000, 0, 0, 0, 0])]),
            used("classes", "Large-2", &[("3", [10_000; 5])]),
            used(
                "sizes",
                "large-2",
                &[("4", [200_000, 0, 0, 0, 0]), ("5", [200_000, 1_000, 1, 0, 0])],
            ),
            used("free", "local", &[("6", [5, 5, 0, 0, 0])]),
            used("unpriced", "mystery", &[("7", [5, 5, 0, 0, 0])]),
        ])
        .await;

    for (session, expected) in [
        ("dated", json!([1.5, 0])),
        ("classes", json!([0.171, 0])),
        ("sizes", json!([0.83, 1])),
        ("free", json!([0.0, 0])),
        ("unpriced", json!([null, 10])),
    ] {
        let line = &usage(&collector, &format!("q=session:{session}")).await["items"][0];
        assert_eq!(json!([line["cost"], line["unpriced_tokens"]]), expected, "{session}");
    }

    let page = usage(&collector, "").await;
    let said = [&page["total"]["cost"], &page["currency"], &page["unpriced_models"]];
    assert_eq!(json!(said), json!([2.501, "EUR", ["large-2", "mystery"]]));
    let html = collector.text("/usage").await;
    assert!(
        html.contains("The cost leaves out 11 tokens") && html.contains("≥\u{a0}1.50"),
        "{html}"
    );
    assert!(collector.text("/sessions/unpriced").await.contains("no price"));
}

#[tokio::test]
async fn a_wrong_price_is_refused_by_name() {
    let collector = Collector::start(Engine::Sqlite).await;
    for (fields, saying) in [
        ("input = -1, output = 1", "0 or more"),
        ("input = nan, output = 1", "0 or more"),
        ("input = 1", "missing field `output`"),
        ("input = 1, output = 1, cached = 1", "unknown field `cached`"),
        ("input = 1, output = 1, since = 'March'", "a day such as"),
        ("input = 1, output = 1, above = 1000", "one of 128000"),
        ("input = 1, output = 1}, {model = 'M', input = 2, output = 2", "two prices"),
    ] {
        collector.set_config(&format!("usage.price = [{{model = 'm', {fields}}}]"));
        fails(&collector, &["config", "check"], saying);
    }
}
