//! A collector that speaks the protocol, remembers everything, and misbehaves on request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use hooktrail_core::wire::{self, BatchHeader, Record};
use serde_json::{Value, json};

use super::fake_token;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Well,
    /// Refuses everything with this status.
    Refusing(u16),
    /// Refuses each batch by its id.
    RefusingBatches,
    /// Answers everything with this status and a web page, as a proxy or a captive portal does.
    Page(u16),
    /// Answers 429, and asks for this many seconds of quiet.
    Busy(u32),
    /// Stores a batch and hangs up without a word.
    LosingAcknowledgements,
    /// Reads a request and never answers.
    Hung,
    /// Answers one batch with 503, and then hangs.
    Fading,
}

#[derive(Default)]
pub struct Seen {
    pub mood: Mood,
    pub policy: Value,
    pub clock_ahead_us: i64,
    pub enrollments: Vec<Value>,
    pub check_ins: Vec<Value>,
    pub batches: Vec<BatchHeader>,
    pub records: Vec<Record>,
    pub resends: usize,
    pub requests: usize,
}

pub struct Collector {
    pub url: String,
    seen: Arc<Mutex<Seen>>,
}

pub trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

impl Collector {
    pub fn start() -> Self {
        Self::serve("http", |socket| Box::new(socket))
    }

    pub fn serve(
        scheme: &str,
        open: impl Fn(std::net::TcpStream) -> Box<dyn Stream + Send> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let policy = json!({"fingerprint_key": "ab".repeat(32)});
        let seen = Arc::new(Mutex::new(Seen { policy, ..Seen::default() }));
        let shared = Arc::clone(&seen);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (seen, mut stream) = (Arc::clone(&shared), BufReader::new(open(socket)));
                thread::spawn(move || while answer(&mut stream, &seen).is_some() {});
            }
        });
        Self { url, seen }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    pub fn be(&self, mood: Mood) {
        self.seen().mood = mood;
    }

    pub fn records(&self, kind: &str) -> Vec<Record> {
        self.seen().records.iter().filter(|record| record.kind == kind).cloned().collect()
    }

    pub fn bodies(&self, kind: &str) -> Vec<Value> {
        self.records(kind).into_iter().map(|record| record.body).collect()
    }

    pub fn dropped(&self, reason: &str) -> u64 {
        let reports = self.bodies("dropped").into_iter().filter(|body| body["reason"] == reason);
        reports.map(|body| body["count"].as_u64().unwrap()).sum()
    }
}

fn answer(stream: &mut BufReader<Box<dyn Stream + Send>>, seen: &Mutex<Seen>) -> Option<()> {
    let head: Vec<String> =
        stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header =
        |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length")?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    let path = head[0].split(' ').nth(1)?;
    let token = fake_token(if path == wire::ENROLL_PATH { 'e' } else { 'd' });
    let authorised = header("authorization") == Some(&format!("Bearer {token}"));
    header(wire::SENT_AT_HEADER)?.parse::<i64>().ok()?;

    let mut seen = seen.lock().unwrap();
    seen.requests += 1;
    let (status, reply) = match seen.mood {
        Mood::Refusing(status) => (status, json!({"error": "not today"}).to_string()),
        Mood::Busy(_) => (429, json!({"error": "busy"}).to_string()),
        Mood::Page(status) => (status, "<html>Please sign in</html>".to_owned()),
        Mood::Hung => {
            drop(seen);
            return stream.read_to_end(&mut body).ok().and(None);
        }
        _ if !authorised => (401, json!({"error": "unknown token"}).to_string()),
        Mood::LosingAcknowledgements => return Some(seen.take(path, &body)).and(None),
        Mood::RefusingBatches if path == wire::BATCHES_PATH => {
            let header = BufReader::new(flate2::read::GzDecoder::new(&body[..])).lines().next()?;
            let header: BatchHeader = serde_json::from_str(&header.ok()?).ok()?;
            (422, json!({"error": "never", "batch": header.id}).to_string())
        }
        Mood::Fading if path == wire::BATCHES_PATH => {
            seen.mood = Mood::Hung;
            (503, json!({"error": "going down"}).to_string())
        }
        Mood::Well | Mood::RefusingBatches | Mood::Fading => {
            (200, seen.take(path, &body).to_string())
        }
    };
    let wait = if let Mood::Busy(seconds) = seen.mood { seconds } else { 0 };
    drop(seen);
    let length = reply.len();
    let response = format!(
        "HTTP/1.1 {status} X\r\nlocation: /moved\r\nretry-after: {wait}\r\ncontent-length: {length}\r\n\r\n{reply}"
    );
    stream.get_mut().write_all(response.as_bytes()).ok()
}

impl Seen {
    fn take(&mut self, path: &str, body: &[u8]) -> Value {
        if path == wire::BATCHES_PATH {
            return self.store(body);
        }
        if path == wire::CLAIM_PATH {
            return json!({"v": 1, "owner": null, "taken": false});
        }
        let messages =
            if path == wire::ENROLL_PATH { &mut self.enrollments } else { &mut self.check_ins };
        messages.push(serde_json::from_slice(body).unwrap());
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros() as i64 + self.clock_ahead_us;
        json!({"v": 1, "device_id": self.enrollments.len(), "token": fake_token('d'), "time_us": now, "policy": self.policy})
    }

    fn store(&mut self, gzipped: &[u8]) -> Value {
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(gzipped)).unwrap();
        assert!(
            text.len() <= wire::MAX_BATCH_BYTES
                && text.lines().count() <= wire::MAX_BATCH_RECORDS + 1
        );
        let mut lines = text.lines();
        let header: BatchHeader = serde_json::from_str(lines.next().unwrap()).unwrap();
        let reply = json!({"v": 1, "batch": header.id});
        if self.batches.iter().any(|stored| stored.id == header.id) {
            self.resends += 1;
        } else {
            self.records.extend(lines.map(|line| serde_json::from_str::<Record>(line).unwrap()));
            self.batches.push(header);
        }
        reply
    }
}
