//! Posting a message, and what the answer means.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{RequestBuilder, StatusCode, header};
use sha2::Sha256;

use super::{Channel, ChannelKind, bodies};
use crate::alerts::message::Message;
use crate::base::clock::{self, SECOND_US};
use crate::outbound::{Client, Failure};

const ALERTMANAGER_PATH: &str = "/api/v2/alerts";
/// Any other answer is left unquoted, because it may repeat the URL.
#[rustfmt::skip]
const SLACK_ERRORS: &[&str] = &[
    "invalid_payload", "action_prohibited", "channel_not_found", "channel_is_archived", "no_text",
    "no_service", "no_active_hooks", "invalid_token", "team_disabled", "rollup_error",
];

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

    let post = |http: &reqwest::Client| {
        let mut request = http.post(url).header(header::CONTENT_TYPE, "application/json");
        if channel.kind == ChannelKind::Webhook {
            request = as_standard_webhook(request, channel, &message.message_id, &body);
        }
        request.body(body)
    };
    let mut reply = client.send(post).await?;
    if reply.status.is_success() {
        return Ok(());
    }

    let answer = reply.read_body().await.unwrap_or_default();
    let known = SLACK_ERRORS.iter().find(|code| code.as_bytes() == answer.trim_ascii());
    let code = known.map(|code| format!(" ({code})")).unwrap_or_default();
    let cause = format!("the server answered {}{code}", reply.status);
    if may_pass(channel.kind, reply.status) {
        Err(reply.failure(cause))
    } else {
        Err(Failure::permanent(cause))
    }
}

fn as_standard_webhook(
    request: RequestBuilder,
    channel: &Channel,
    id: &str,
    body: &str,
) -> RequestBuilder {
    let seconds = clock::now_us() / SECOND_US;
    let request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
    if channel.signing_keys.is_empty() {
        return request;
    }

    let signatures = channel.signing_keys.iter().map(|key| signature(key, id, seconds, body));
    request.header("webhook-signature", signatures.collect::<Vec<_>>().join(" "))
}

fn may_pass(kind: ChannelKind, status: StatusCode) -> bool {
    match status.as_u16() {
        408 | 429 | 500.. => true,
        410 => false,
        // Standard Webhooks asks for a retry of everything else.
        _ => kind == ChannelKind::Webhook,
    }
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
}
