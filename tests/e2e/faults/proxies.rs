//! The real shim and collector, with a proxy between them that is set up wrongly.

use std::fs::File;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Engine, Machine, eventually};

use super::{assert_each_stored_once, numbered};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    Answers(u16, &'static str),
    DamagesBodies,
    LosesEncoding,
    LosesAnswers,
    LimitsBodies(usize),
}

struct Route {
    collector: Collector,
    machine: Machine,
    trouble: Arc<Mutex<Trouble>>,
}

impl Route {
    async fn new() -> Self {
        let collector = Collector::start(Engine::Sqlite).await;
        let trouble = Arc::new(Mutex::new(Trouble::None));
        let (url, shared) = (collector.url.clone(), trouble.clone());
        let proxy = axum::Router::new().fallback(move |uri: Uri, headers, body| {
            let is_batch = uri.path() == wire::BATCHES_PATH;
            let trouble = if is_batch { *shared.lock().unwrap() } else { Trouble::None };
            relay(format!("{url}{uri}"), headers, body, trouble)
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, proxy).into_future());

        let route = Self { collector, machine: Machine::default(), trouble };
        let token = &route.collector.enroll_token;
        let install = ["install", "--url", &url, "--token", token, "--agent", "claude-code"];
        assert!(route.succeeds(&install).await);
        route
    }

    async fn succeeds(&self, arguments: &[&str]) -> bool {
        let mut shim = tokio::process::Command::from(self.machine.shim(arguments));
        shim.output().await.unwrap().status.success()
    }

    /// Returns what it says.
    async fn fails_to_flush(&self) -> String {
        let flush = self.machine.shim(&["flush", "--timeout", "1s"]);
        let output = tokio::process::Command::from(flush).output().await.unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8_lossy(&output.stderr).into_owned()
    }

    fn cause(&self, trouble: Trouble) {
        *self.trouble.lock().unwrap() = trouble;
    }

    fn record(&self, numbers: std::ops::Range<usize>) {
        numbers.for_each(|number| self.machine.hook(&numbered(number)["body"]));
    }

    fn block_shipper(&self) -> File {
        let lock = File::open(self.machine.home().join(".hooktrail/spool/shipper.lock")).unwrap();
        lock.lock().unwrap();
        lock
    }
}

async fn relay(
    url: String,
    mut headers: HeaderMap,
    body: Bytes,
    trouble: Trouble,
) -> (StatusCode, Bytes) {
    let mut body = body.to_vec();
    match trouble {
        Trouble::Answers(status, text) => return (status.try_into().unwrap(), text.into()),
        Trouble::LimitsBodies(limit) if body.len() > limit => {
            return (StatusCode::PAYLOAD_TOO_LARGE, Bytes::new());
        }
        Trouble::DamagesBodies => body[20] ^= 0x55,
        Trouble::LosesEncoding => drop(headers.remove("content-encoding")),
        _ => {}
    }

    let onward = reqwest::Client::builder().no_proxy().build().unwrap().post(url);
    let answer = onward.headers(headers).body(body).send().await.unwrap();
    if trouble == Trouble::LosesAnswers {
        return (StatusCode::BAD_GATEWAY, Bytes::new());
    }
    (answer.status(), answer.bytes().await.unwrap())
}

#[tokio::test]
async fn no_answer_of_a_proxy_costs_a_record() {
    const OWN_JSON: &str = r#"{"error": "Bad Request", "batch": "another"}"#;
    let route = Route::new().await;
    let _no_shipper = route.block_shipper();
    route.record(0..4);

    let answers = [200, 302, 400, 401, 403, 413, 422].map(|code| Trouble::Answers(code, OWN_JSON));
    for trouble in answers.into_iter().chain([Trouble::DamagesBodies]) {
        route.cause(trouble);
        assert!(route.fails_to_flush().await.contains("keeps 4 record(s)"), "{trouble:?}");
    }

    route.cause(Trouble::LosesEncoding);
    route.machine.flush(&route.collector).await;
    assert_each_stored_once(&route.collector, 4).await;
}

#[tokio::test]
async fn records_pass_a_low_body_limit_and_one_that_cannot_holds_nothing_up() {
    let route = Route::new().await;
    let no_shipper = route.block_shipper();
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<_> = (0..1_000).map(|_| random.u16(..).to_string()).collect();
    let mut large = numbered(0)["body"].take();
    large["tool_input"]["command"] = words.join(" ").into();
    route.machine.hook(&large);
    route.record(1..40);

    route.cause(Trouble::LimitsBodies(450));
    assert!(!route.succeeds(&["flush"]).await);
    route.collector.settle().await;
    assert_eq!(route.collector.items("events", "").await.len(), 39);

    // The shipper does as `flush` does, and comes back to the large one by itself.
    // To close the file is not enough while another test's new child has a copy of it.
    no_shipper.unlock().unwrap();
    route.record(40..41);
    let holds =
        async |count| (route.collector.items("events", "").await.len() == count).then_some(());
    eventually("the small one arrives", async || holds(40).await).await;
    route.cause(Trouble::None);
    eventually("the large one arrives", async || holds(41).await).await;
    assert_each_stored_once(&route.collector, 41).await;
}

#[tokio::test]
async fn a_batch_that_is_stored_already_is_not_sent_again_in_halves() {
    let route = Route::new().await;
    let _no_shipper = route.block_shipper();
    route.record(0..40);
    route.cause(Trouble::LosesAnswers);
    let is_stored = async || {
        route.fails_to_flush().await;
        route.collector.items("events", "").await.pop()
    };
    eventually("the batch is stored", is_stored).await;

    route.cause(Trouble::LimitsBodies(450));
    route.machine.flush(&route.collector).await;
    assert_each_stored_once(&route.collector, 40).await;
}
