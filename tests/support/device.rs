//! Speaks the shim's protocol, for tests that choose exactly what is sent and when.

use std::io::Write;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use hooktrail_core::wire;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

pub struct Device {
    pub id: i64,
    pub token: String,
    /// Any collector on the device's database.
    pub url: String,
    http: Client,
    next_seq: AtomicU64,
}

/// A record made just now, and later than every one before it.
pub fn record(kind: &str, agent: &str, session_id: &str, body: Value) -> Value {
    static LAST_US: AtomicI64 = AtomicI64::new(0);
    LAST_US.fetch_max(hooktrail::base::clock::now_us() - 1, Ordering::Relaxed);
    let time_us = LAST_US.fetch_add(1, Ordering::Relaxed) + 1;
    json!({"kind": kind, "time_us": time_us, "agent": agent, "session_id": session_id, "body": body})
}

/// A Claude Code event in `/home/dev/shop`, with these fields of its own.
pub fn event(session_id: &str, name: &str, fields: Value) -> Value {
    let mut body =
        json!({"session_id": session_id, "cwd": "/home/dev/shop", "hook_event_name": name});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record("event", "claude-code", session_id, body)
}

/// A report that a project has gained a guard. Every text in it is `text`.
pub fn inventory(text: &str) -> Value {
    let hook = json!({"event": "PreToolUse", "matcher": text, "is_guard": true});
    let item = json!({"key": "k", "kind": "hook", "name": text, "detail": text, "digest": "ab".repeat(32), "hook": hook});
    let body = json!({
        "source": "s", "file": text, "scope": "project", "project": text, "state": "read",
        "occasion": "later", "items": [item],
    });
    record("inventory", "claude-code", "", body)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

impl Device {
    pub async fn enroll(http: &Client, url: &str, token: &str, user: &str, host: &str) -> Self {
        let request = json!({"v": 1, "user": user, "host": host, "os": "linux"});
        let response = http.post(format!("{url}{}", wire::ENROLL_PATH)).bearer_auth(token);
        let response = response.json(&request).send().await.unwrap().error_for_status().unwrap();
        Self::enrolled(http, url, response.json().await.unwrap())
    }

    pub fn enrolled(http: &Client, url: &str, enrollment: wire::Enrollment) -> Self {
        let wire::Enrollment { device_id: id, token, .. } = enrollment;
        Self { id, token, url: url.to_owned(), http: http.clone(), next_seq: AtomicU64::new(0) }
    }

    /// The next batch, compressed. `lines` need not be records.
    pub fn batch(&self, lines: &[impl ToString]) -> Vec<u8> {
        let first_seq = self.next_seq.fetch_add(lines.len() as u64, Ordering::Relaxed);
        let id = hex::encode(hooktrail::base::random::bytes::<16>());
        let header = json!({"v": 1, "id": id, "first_seq": first_seq}).to_string();
        let lines: Vec<String> =
            [header].into_iter().chain(lines.iter().map(ToString::to_string)).collect();
        gzip(lines.join("\n").as_bytes())
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub fn upload(&self, batch: Vec<u8>) -> RequestBuilder {
        self.upload_to(&self.url, batch)
    }

    /// To another collector on the same database.
    pub fn upload_to(&self, url: &str, batch: Vec<u8>) -> RequestBuilder {
        let request = self.http.post(format!("{url}{}", wire::BATCHES_PATH));
        request.bearer_auth(&self.token).header("content-encoding", "gzip").body(batch)
    }

    /// Sends one batch, which must be acknowledged.
    pub async fn send(&self, lines: &[impl ToString]) -> wire::Acknowledgement {
        let response = self.upload(self.batch(lines)).send().await.unwrap();
        let (status, body) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{status} {body}");
        serde_json::from_str(&body).unwrap()
    }
}
