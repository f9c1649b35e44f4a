//! Splunk's HTTP Event Collector.

use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde_json::{Value, json};

use super::endpoint::{Cookies, Poster};
use super::{Answer, Failure};
use crate::base::clock::{MILLISECOND_US, SECOND_US};
use crate::base::random;
use crate::export::entry::Entry;
use crate::export::settings::{Endpoint, Format};
use crate::outbound::Reply;

const EVENT_PATH: &str = "/services/collector/event";
const ACK_PATH: &str = "/services/collector/ack";
const JSON: &str = "application/json";
const ACK_POLL: Duration = Duration::from_millis(500);
const ACK_PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Splunk {
    poster: Poster,
    /// Those in the config, which go along with a load balancer's.
    cookies: Cookies,
    index: Option<String>,
    sourcetype: Option<String>,
}

impl Splunk {
    pub fn new(
        mut endpoint: Endpoint,
        index: Option<String>,
        sourcetype: Option<String>,
    ) -> anyhow::Result<Self> {
        // A token with indexer acknowledgement needs a channel, and any other ignores it.
        let channel = [4, 2, 2, 2, 6].map(|bytes| hex::encode(&random::bytes::<6>()[..bytes]));
        endpoint.options.headers.insert("x-splunk-request-channel", channel.join("-").parse()?);
        let own_paths = [EVENT_PATH, "/services/collector/event/1.0", "/services/collector"];
        let cookies = Cookies::of_header(endpoint.options.headers.text("cookie"));
        Ok(Self { poster: Poster::new(endpoint, &own_paths), cookies, index, sourcetype })
    }

    pub fn event(&self, entry: &Entry, json: &str, format: Format) -> Vec<u8> {
        let sourcetype = self.sourcetype.clone().unwrap_or_else(|| match format {
            Format::Hooktrail => format!("hooktrail:{}", entry.kind),
            Format::Ocsf => "hooktrail:ocsf".to_owned(),
        });
        let host = entry.body.origin().and_then(|origin| origin.host.as_ref());
        let optional = [("host", host), ("index", self.index.as_ref())].map(|(key, value)| {
            value.map_or(String::new(), |value| format!("\"{key}\":{},", json!(value)))
        });
        let time_us = entry.body.time_us().max(0);
        format!(
            "{{\"time\":{}.{:03},{}\"source\":\"hooktrail\",\"sourcetype\":{},\"event\":{json}}}\n",
            time_us / SECOND_US,
            time_us % SECOND_US / MILLISECOND_US,
            optional.concat(),
            json!(sourcetype),
        )
        .into_bytes()
    }

    pub async fn send(&self, body: Vec<u8>) -> Result<Answer, Failure> {
        let mut reply = self.poster.post(EVENT_PATH, JSON, body).await?;
        let answer: Value = serde_json::from_slice(&reply.read_body().await?).unwrap_or_default();
        let code = answer["code"].as_i64();
        match (reply.status, code) {
            (StatusCode::OK, Some(_)) => {
                if let Some(id) = answer["ackId"].as_u64().or(answer["ackID"].as_u64()) {
                    self.await_indexing(id, &reply).await?;
                }
                Ok(Answer::Taken { but_for: 0 })
            }
            (StatusCode::PAYLOAD_TOO_LARGE, _)
            | (StatusCode::BAD_REQUEST, Some(5 | 6 | 12 | 13 | 15)) => {
                Ok(Answer::Refused(describe(&reply, code)))
            }
            _ => Err(reply.failure(describe(&reply, code))),
        }
    }

    /// Each indexer counts its ids from 0, so only the one that took the events may be asked.
    async fn await_indexing(&self, id: u64, taken: &Reply) -> Result<(), Failure> {
        let mut cookies = self.cookies.clone();
        cookies.learn(taken);

        let deadline = Instant::now() + ACK_PATIENCE;
        while Instant::now() < deadline {
            let question = json!({"acks": [id]}).to_string().into_bytes();
            let mut reply = self.poster.post_with(&cookies, ACK_PATH, JSON, question).await?;
            cookies.learn(&reply);
            let answer: Value =
                serde_json::from_slice(&reply.read_body().await?).unwrap_or_default();
            match answer["acks"][id.to_string()].as_bool() {
                Some(true) => return Ok(()),
                Some(false) => tokio::time::sleep(ACK_POLL).await,
                None => return Err(reply.failure(describe(&reply, answer["code"].as_i64()))),
            }
        }
        Err(Failure::new("Splunk took the events, but did not acknowledge indexing them"))
    }
}

fn describe(reply: &Reply, code: Option<i64>) -> String {
    let Some(code) = code else {
        return format!("the receiver answered {}, and not as an event collector", reply.status);
    };
    let meaning = match code {
        1..=4 | 21 | 22 => ": the token is disabled or wrong",
        7 => ": the token may not write to this index",
        5 | 6 | 12 | 13 | 15 => ": it cannot read the events",
        9 | 18..=20 | 23 | 26 | 27 => ": it is busy",
        _ => "",
    };
    format!("Splunk answered {} with code {code}{meaning}", reply.status)
}
