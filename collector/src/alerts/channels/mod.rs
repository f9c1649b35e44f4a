//! Where alerts go. A channel's URL and credentials never leave this folder, in an error or
//! otherwise.

mod bodies;
mod email;
mod http;
mod settings;

use std::time::Duration;

pub use settings::{Channel, ChannelKind};

use super::message::Message;

/// For one attempt, from connecting to the last byte of the answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    /// Fit for a page and the log.
    pub cause: String,
    pub(super) retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Retry {
    Never,
    BackOff,
    /// The receiver has asked for a pause, which holds for all of the channel's messages.
    After(Duration),
}

impl Failure {
    pub(super) fn new(cause: impl Into<String>, retry: Retry) -> Self {
        Self { cause: cause.into(), retry }
    }
}

pub struct Sender {
    pub(super) channel: Channel,
    /// Made on first use, because loading the system's certificates is slow.
    client: tokio::sync::OnceCell<reqwest::Client>,
}

impl Sender {
    pub fn new(channel: Channel) -> Self {
        Self { channel, client: tokio::sync::OnceCell::new() }
    }

    /// `to` is a person's address, for a personal channel.
    pub async fn send(&self, message: &Message, to: Option<&str>) -> Result<(), Failure> {
        let channel = &self.channel;
        if let Some(to) = to {
            channel.check_address(to).map_err(|cause| Failure::new(cause, Retry::Never))?;
        }
        let attempt = async {
            if channel.kind == ChannelKind::Email {
                return email::send(channel, message, to).await;
            }
            let client = self.client.get_or_try_init(async || http::client()).await?;
            http::send(client, channel, message, to).await
        };
        let late = Failure::new(format!("no answer in {} s", TIMEOUT.as_secs()), Retry::BackOff);
        tokio::time::timeout(TIMEOUT, attempt).await.unwrap_or(Err(late))
    }
}

/// The operating system's reason, since a library's own message may name the host or the URL.
fn network_failure(error: &(dyn std::error::Error + 'static)) -> Failure {
    use std::io::{Error, ErrorKind};
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let cause = match causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        Some(error) if error.raw_os_error().is_some() => error.kind().to_string(),
        Some(error) if error.to_string().contains("lookup") => "its name is unknown".to_owned(),
        Some(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Other) => {
            "TLS failed; check its certificate".to_owned()
        }
        _ => "the connection broke".to_owned(),
    };
    Failure::new(format!("cannot reach the server: {cause}"), Retry::BackOff)
}
