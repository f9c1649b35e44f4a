//! Where alerts go. A channel's URL and credentials never leave this folder, in an error or
//! otherwise.

mod bodies;
mod email;
mod http;
mod settings;

use std::time::Duration;

pub use settings::{Channel, ChannelKind};

use super::message::Message;
use crate::outbound::{Client, Failure};

/// For one attempt, from connecting to the last byte of the answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Sender {
    pub(super) channel: Channel,
    client: Client,
}

impl Sender {
    pub fn new(channel: Channel) -> Self {
        Self { client: Client::new(channel.options.clone(), TIMEOUT), channel }
    }

    /// `to` is a person's address, for a personal channel.
    pub async fn send(&self, message: &Message, to: Option<&str>) -> Result<(), Failure> {
        let channel = &self.channel;
        if let Some(to) = to {
            channel.check_address(to).map_err(Failure::permanent)?;
        }

        if channel.kind != ChannelKind::Email {
            return http::send(&self.client, channel, message, to).await;
        }
        let sent = tokio::time::timeout(TIMEOUT, email::send(channel, message, to)).await;
        sent.unwrap_or_else(|_| Err(Failure::timed_out(TIMEOUT)))
    }
}
