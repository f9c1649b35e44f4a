//! A server on loopback that notes what it is sent, and answers as it is told.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode};
use hooktrail_tests::eventually;
use serde_json::Value;

#[derive(Clone)]
pub struct Received {
    pub at: Instant,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

pub struct Receiver {
    /// Its path stands for a credential.
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

pub const SECRET_PATH: &str = "quiet-otter";

impl Receiver {
    /// Gives these statuses and bodies in turn, and then Slack's `ok`. A 429 asks for 4 seconds.
    pub async fn answering(answers: &[(u16, &'static str)]) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/{SECRET_PATH}", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::new()));
        let (log, answers) =
            (received.clone(), Arc::new(Mutex::new(VecDeque::from(answers.to_vec()))));
        let handler = async move |headers: HeaderMap, text: String| {
            let body = serde_json::from_str(&text).unwrap();
            log.lock().unwrap().push(Received { at: Instant::now(), headers, text, body });
            let (status, body) = answers.lock().unwrap().pop_front().unwrap_or((200, "ok"));
            let pause = (status == 429).then_some([("retry-after", "4")]);
            (StatusCode::from_u16(status).unwrap(), pause, body)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, received }
    }

    /// All that has come, once that is at least `count` requests.
    pub async fn requests(&self, count: usize) -> Vec<Received> {
        let so_far =
            async || Some(self.received.lock().unwrap().clone()).filter(|it| it.len() >= count);
        eventually("the receiver to be called", so_far).await
    }
}
