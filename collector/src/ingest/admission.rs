//! Reads request bodies within limits, so that no sender can use up the collector.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use flate2::read::MultiGzDecoder;
use futures_util::StreamExt;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::allowance::{Allowances, Charge};
use crate::base::ids::TokenId;
use crate::identity::Caller;
use crate::web::WebError;

/// The memory that all requests under way may hold together.
const BUDGET_BYTES: usize = 128 << 20;
/// The part of that which one token may hold.
const BUDGET_BYTES_A_TOKEN: usize = 64 << 20;
/// A shipper sends one request at a time; a shared token stands for many machines.
const REQUESTS_A_DEVICE: usize = 8;
const REQUESTS_A_SHARED_TOKEN: usize = 1_024;
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);

/// What a request takes from a device's allowance at the least, since each costs a commit.
const LEAST_CHARGE_BYTES: usize = 4 << 10;

/// Neither JSON nor an OTLP message can start so.
const GZIP_START: &[u8] = &[0x1f, 0x8b];

/// The `[limits]` section.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    device_mib_per_day: DailyBytes,
}

/// Written in MiB, or as `"unlimited"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct DailyBytes(Option<u64>);

impl Default for DailyBytes {
    fn default() -> Self {
        Self(Some(4_096 << 20))
    }
}

impl TryFrom<serde_json::Value> for DailyBytes {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match (value.as_u64(), value.as_str()) {
            // There must be room for the largest batch.
            (Some(mib @ 16..), _) => Ok(Self(Some(mib.saturating_mul(1 << 20)))),
            (_, Some(word)) if word.eq_ignore_ascii_case("unlimited") => Ok(Self(None)),
            _ => Err("expected a number from 16 up, or \"unlimited\""),
        }
    }
}

#[derive(Default)]
struct Use {
    requests: usize,
    bytes: usize,
}

#[derive(Default)]
struct Usage {
    bytes: usize,
    by_token: HashMap<TokenId, Use>,
}

pub struct Admission {
    usage: Arc<Mutex<Usage>>,
    /// Unpacking is bounded by the cores, and with it the memory that unpacked bodies take.
    cores: Arc<Semaphore>,
    allowances: Option<Arc<Allowances>>,
}

/// A request's share of the budget, given back when it is dropped.
pub(super) struct Ticket {
    usage: Arc<Mutex<Usage>>,
    token_id: TokenId,
    bytes: usize,
    charge: Charge,
}

/// A body as it was sent.
pub(super) struct Upload {
    bytes: Vec<u8>,
    gzipped: bool,
    max_bytes: usize,
    charge: Charge,
}

impl Admission {
    pub fn new(limits: &Limits) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let allowances = limits.device_mib_per_day.0.map(Allowances::new).map(Arc::new);
        Self { usage: Arc::default(), cores: Arc::new(Semaphore::new(cores)), allowances }
    }

    pub(super) fn admit(&self, caller: &Caller) -> Result<Ticket, WebError> {
        let limit =
            if caller.device_id.is_some() { REQUESTS_A_DEVICE } else { REQUESTS_A_SHARED_TOKEN };
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        let of_token = usage.by_token.entry(caller.token_id).or_default();
        if of_token.requests >= limit {
            return Err(too_much_at_once());
        }
        of_token.requests += 1;
        let charge = Charge::new(self.allowances.as_ref(), caller.device_id);
        Ok(Ticket { usage: self.usage.clone(), token_id: caller.token_id, bytes: 0, charge })
    }

    /// Runs `work` off the async threads, when a core is free.
    pub(super) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, WebError> + Send + 'static,
    ) -> Result<T, WebError> {
        let core: OwnedSemaphorePermit =
            self.cores.clone().acquire_owned().await.map_err(WebError::internal)?;
        let working = tokio::task::spawn_blocking(move || {
            let _core = core;
            work()
        });
        working.await.map_err(WebError::internal)?
    }
}

impl Ticket {
    pub fn take(&mut self, bytes: usize) -> Result<(), WebError> {
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        if usage.bytes + bytes > BUDGET_BYTES {
            return Err(WebError::busy());
        }
        let of_token = usage.by_token.entry(self.token_id).or_default();
        if of_token.bytes + bytes > BUDGET_BYTES_A_TOKEN {
            return Err(too_much_at_once());
        }
        of_token.bytes += bytes;
        usage.bytes += bytes;
        self.bytes += bytes;
        self.charge.measure(self.bytes);
        Ok(())
    }

    /// `max_bytes` holds both before and after decompression.
    pub async fn read(
        &mut self,
        headers: &HeaderMap,
        body: Body,
        max_bytes: usize,
    ) -> Result<Upload, WebError> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let labelled = match text(header::CONTENT_ENCODING).map(str::to_ascii_lowercase).as_deref()
        {
            None | Some("identity" | "") => false,
            Some("gzip" | "x-gzip") => true,
            Some(_) => {
                let message = "the only Content-Encoding taken is gzip";
                return Err(WebError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
            }
        };
        let announced = text(header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if announced.is_some_and(|length: usize| length > max_bytes) {
            return Err(too_large("the body is", max_bytes));
        }
        // Asking for the route's most lets a device that is held back still check in.
        if !self.charge.covers(max_bytes) {
            let message = "this device has sent more than limits.device_mib_per_day allows";
            return Err(WebError::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        self.charge.measure(LEAST_CHARGE_BYTES);
        let reading = tokio::time::timeout(BODY_TIMEOUT, self.collect(body, max_bytes));
        let bytes = reading.await.map_err(|_| too_slow())??;

        // A proxy may lose the header, or unpack the body and leave the header on.
        let gzipped = bytes.starts_with(GZIP_START) || (labelled && !bytes.starts_with(b"{"));
        Ok(Upload { bytes, gzipped, max_bytes, charge: self.charge.clone() })
    }

    async fn collect(&mut self, body: Body, max_bytes: usize) -> Result<Vec<u8>, WebError> {
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        while let Some(chunk) =
            tokio::time::timeout(SILENCE_TIMEOUT, chunks.next()).await.map_err(|_| too_slow())?
        {
            // Not a 400, which would tell a shipper that the batch itself is bad.
            let chunk = chunk.map_err(|_| too_slow())?;
            if bytes.len() + chunk.len() > max_bytes {
                return Err(too_large("the body is", max_bytes));
            }
            self.take(chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        usage.bytes -= self.bytes;
        let of_token = usage.by_token.entry(self.token_id).or_default();
        of_token.bytes -= self.bytes;
        of_token.requests -= 1;
        if of_token.requests == 0 {
            usage.by_token.remove(&self.token_id);
        }
    }
}

impl Upload {
    pub fn unpack(&self) -> Result<Cow<'_, [u8]>, WebError> {
        if !self.gzipped {
            return Ok(Cow::Borrowed(&self.bytes));
        }
        let mut unpacked = Vec::with_capacity((self.bytes.len() * 6).min(self.max_bytes));
        let mut limited =
            MultiGzDecoder::new(self.bytes.as_slice()).take(self.max_bytes as u64 + 1);
        let read = limited.read_to_end(&mut unpacked);
        self.charge.measure(unpacked.len());
        read.map_err(|error| {
            WebError::bad_request(format!("the body is not valid gzip: {error}"))
        })?;
        if unpacked.len() > self.max_bytes {
            return Err(too_large("the body decompresses to", self.max_bytes));
        }
        Ok(Cow::Owned(unpacked))
    }
}

fn too_large(what: &str, max_bytes: usize) -> WebError {
    WebError::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("{what} more than the limit of {max_bytes} bytes"),
    )
}

fn too_slow() -> WebError {
    WebError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole and in time")
}

fn too_much_at_once() -> WebError {
    WebError::new(StatusCode::TOO_MANY_REQUESTS, "this token has too much under way at once")
}
