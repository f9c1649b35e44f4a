//! An HTTP server on loopback whose answers a test chooses, and which keeps what it is sent.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;

use crate::eventually;

#[derive(Clone)]
pub struct Request {
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// A status and a body. A 429 asks for a pause of 4 seconds.
type Answer = Box<dyn FnMut(&Request) -> (u16, Vec<u8>) + Send>;

struct State {
    answer: Answer,
    /// Each with the status that it got.
    requests: Vec<(Request, u16)>,
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    pub fn start(answer: impl FnMut(&Request) -> (u16, Vec<u8>) + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(State { answer: Box::new(answer), requests: Vec::new() }));
        let shared = state.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let request = Request { at: Instant::now(), path: uri.path().into(), headers, body };
            let mut state = shared.lock().unwrap();
            let (status, body) = (state.answer)(&request);
            state.requests.push((request, status));
            let pause = (status == 429).then_some([("retry-after", "4")]);
            (StatusCode::from_u16(status).unwrap(), pause, body)
        };
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        // On a thread of its own, so that it answers while the test waits for a process.
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
            })
        });
        Self { url, state }
    }

    pub fn answer(&self, answer: impl FnMut(&Request) -> (u16, Vec<u8>) + Send + 'static) {
        self.state.lock().unwrap().answer = Box::new(answer);
    }

    /// All that has come, once that is at least `count` requests.
    pub async fn requests(&self, count: usize) -> Vec<Request> {
        eventually("the receiver to be called", async || {
            let requests = &self.state.lock().unwrap().requests;
            (requests.len() >= count).then(|| requests.iter().map(|it| it.0.clone()).collect())
        })
        .await
    }

    /// The bodies that it answered with 200 at this path, end to end.
    pub fn taken(&self, path: &str) -> Vec<u8> {
        let state = self.state.lock().unwrap();
        let taken = state.requests.iter().filter(|(it, status)| it.path == path && *status == 200);
        taken.flat_map(|(request, _)| request.body.to_vec()).collect()
    }
}
