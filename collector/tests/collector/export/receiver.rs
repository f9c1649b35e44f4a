//! An HTTP server whose answers a test chooses, and which keeps the requests that it took.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};

pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

type Answer = Box<dyn FnMut(&Request) -> (u16, Vec<u8>) + Send>;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Answer, Vec<Request>)>>,
}

impl Receiver {
    pub fn start(answer: impl FnMut(&Request) -> (u16, Vec<u8>) + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new((Box::new(answer) as Answer, Vec::new())));
        let shared = state.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let request = Request { path: uri.path().to_owned(), headers, body };
            let (answer, taken) = &mut *shared.lock().unwrap();
            let (status, body) = answer(&request);
            taken.extend((status == 200).then_some(request));
            (StatusCode::from_u16(status).unwrap(), body)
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
        self.state.lock().unwrap().0 = Box::new(answer);
    }

    /// The bodies that it took at this path, end to end.
    pub fn taken(&self, path: &str) -> Vec<u8> {
        let state = self.state.lock().unwrap();
        let requests = state.1.iter().filter(|request| request.path == path);
        requests.flat_map(|request| request.body.to_vec()).collect()
    }
}
