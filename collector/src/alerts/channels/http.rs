//! Posting a message, and what the answer means.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, StatusCode, header, redirect};
use sha2::Sha256;

use super::{Channel, ChannelKind, Failure, Retry, bodies, network_failure};
use crate::alerts::message::Message;
use crate::clock::{self, SECOND_US};

const ALERTMANAGER_PATH: &str = "/api/v2/alerts";
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3_600);
/// Any other answer is left unquoted, because it may repeat the URL.
#[rustfmt::skip]
const SLACK_ERRORS: &[&str] = &[
    "invalid_payload", "action_prohibited", "channel_not_found", "channel_is_archived", "no_text",
    "no_service", "no_active_hooks", "invalid_token", "team_disabled", "rollup_error",
];

pub(super) fn client() -> Result<Client, Failure> {
    let agent = concat!("hooktrail/", env!("CARGO_PKG_VERSION"));
    let client = Client::builder().user_agent(agent).redirect(redirect::Policy::none()).build();
    client.map_err(|_| Failure::new("cannot load the system's certificates", Retry::BackOff))
}

pub(super) async fn send(
    client: &Client,
    channel: &Channel,
    message: &Message,
    to: Option<&str>,
) -> Result<(), Failure> {
    let mut url = channel.url.clone();
    let path = channel.url.path().trim_end_matches('/');
    let body = match channel.kind {
        ChannelKind::Slack => bodies::slack(message, to),
        ChannelKind::Ntfy => {
            if !channel.personal {
                url.set_path(path.strip_suffix(channel.topic()).unwrap_or(path));
            }
            bodies::ntfy(message, to.unwrap_or(channel.topic()))
        }
        ChannelKind::Alertmanager => {
            url.set_path(
                &(path.trim_end_matches(ALERTMANAGER_PATH).to_owned() + ALERTMANAGER_PATH),
            );
            bodies::alertmanager(message, to)
        }
        ChannelKind::Webhook | ChannelKind::Email => bodies::webhook(message, to),
    };
    let body = body.to_string();
    let mut request = client.post(url).header(header::CONTENT_TYPE, "application/json");
    if let Some(token) = &channel.token {
        request = request.bearer_auth(token.expose());
    }
    if channel.kind == ChannelKind::Webhook {
        let (id, seconds) = (&message.message_id, clock::now_us() / SECOND_US);
        request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
        let signed = channel.signing_keys.iter().map(|key| signature(key, id, seconds, &body));
        if !channel.signing_keys.is_empty() {
            request = request.header("webhook-signature", signed.collect::<Vec<_>>().join(" "));
        }
    }
    let mut response = request.body(body).send().await.map_err(|it| network_failure(&it))?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let asked = response.headers().get(header::RETRY_AFTER);
    let pause = asked.and_then(|value| pause(value.to_str().ok()?, clock::now_us()));
    let answer = response.chunk().await.ok().flatten().unwrap_or_default();
    let known = SLACK_ERRORS.iter().find(|code| code.as_bytes() == answer.trim_ascii());
    let code = known.map(|code| format!(" ({code})")).unwrap_or_default();
    Err(Failure::new(
        format!("the server answered {status}{code}"),
        retry(channel.kind, status, pause),
    ))
}

fn retry(kind: ChannelKind, status: StatusCode, pause: Option<Duration>) -> Retry {
    let may_pass = match status.as_u16() {
        408 | 429 | 500.. => true,
        410 => false,
        // Standard Webhooks asks for a retry of everything else.
        _ => kind == ChannelKind::Webhook,
    };
    if may_pass { pause.map_or(Retry::BackOff, Retry::After) } else { Retry::Never }
}

/// `Retry-After`, which is seconds or a date.
fn pause(value: &str, now_us: i64) -> Option<Duration> {
    let seconds = value.trim().parse().ok().or_else(|| {
        let until = chrono::DateTime::parse_from_rfc2822(value).ok()?;
        u64::try_from(until.timestamp() - now_us / SECOND_US).ok()
    })?;
    Some(Duration::from_secs(seconds).clamp(Duration::from_secs(1), LONGEST_PAUSE))
}

fn signature(key: &[u8], id: &str, seconds: i64, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    let tag = mac.chain_update(format!("{id}.{seconds}.{body}")).finalize();
    format!("v1,{}", BASE64_STANDARD.encode(tag.into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_that_of_standard_webhooks() {
        let key: Vec<u8> = (0..32).collect();
        assert_eq!(
            signature(&key, "msg_1", 1_700_000_000, r#"{"type":"alert.fired"}"#),
            "v1,Mrai8849IeKlq2r8/iVYZveEMWy4lmaX0tZhxzQDAWc="
        );
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now_us = 1_700_000_000 * SECOND_US;
        assert_eq!(pause("7", now_us), Some(Duration::from_secs(7)));
        assert_eq!(pause("Tue, 14 Nov 2023 22:14:20 GMT", now_us), Some(Duration::from_secs(60)));
        assert_eq!(pause("99999999999", now_us), Some(LONGEST_PAUSE));
        assert_eq!(pause("soon", now_us), None);
    }
}
