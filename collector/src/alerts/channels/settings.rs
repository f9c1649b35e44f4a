//! `[[channel]]`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hooktrail_core::words;
use lettre::message::Mailbox;
use serde::Deserialize;
use url::Url;

use crate::alerts::rule::Name;
use crate::base::values::{Secret, one_or_more, parsed};
use crate::outbound::{Authorities, Headers, Options};

const MAX_ADDRESS_BYTES: usize = 254;

words! {
    pub enum ChannelKind {
        Webhook = "webhook",
        Slack = "slack",
        Ntfy = "ntfy",
        Email = "email",
        Alertmanager = "alertmanager",
    }
}

#[derive(Clone)]
pub struct Channel {
    pub name: String,
    pub kind: ChannelKind,
    /// It goes to the session's own person.
    pub personal: bool,
    /// Messages may quote the agent.
    pub details: bool,
    /// For a person who has set no address. `{user}` stands for their name.
    pub(super) pattern: Option<String>,
    pub(super) url: Url,
    pub(super) options: Options,
    pub(super) signing_keys: Vec<Vec<u8>>,
    pub(super) from: Option<Mailbox>,
    pub(super) to: Vec<Mailbox>,
    domains: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Name,
    #[serde(deserialize_with = "parsed")]
    kind: ChannelKind,
    url: Secret,
    token: Option<Secret>,
    headers: Option<Headers>,
    ca_file: Option<Authorities>,
    secret: Option<Secret>,
    from: Option<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    to: Vec<String>,
    #[serde(default)]
    personal: bool,
    address: Option<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    domains: Vec<String>,
    details: Option<bool>,
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Written::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Channel {
    fn new(written: Written) -> Result<Self, String> {
        let (kind, mails) = (written.kind, written.kind == ChannelKind::Email);
        let misplaced = [
            ("secret", written.secret.is_some() && kind != ChannelKind::Webhook),
            ("token", written.token.is_some() && (mails || kind == ChannelKind::Slack)),
            ("headers", written.headers.is_some() && mails),
            ("from", written.from.is_some() && !mails),
            ("to", !written.to.is_empty() && !mails),
            ("domains", !written.domains.is_empty() && !mails),
        ];
        if let Some((key, _)) = misplaced.iter().find(|(_, misplaced)| *misplaced) {
            return Err(format!("a channel of kind {kind} takes no `{key}`"));
        }
        let schemes = if mails { ["smtps", "smtp"] } else { ["https", "http"] };
        let url = Url::parse(written.url.expose()).ok();
        let url = url.filter(|url| schemes.contains(&url.scheme()) && url.has_host());
        let mailbox = |text: &String| text.parse().map_err(|_| format!("{text:?} is no address"));
        let keys = written.secret.iter().flat_map(|secret| secret.expose().split_whitespace());
        let headers = written.headers.unwrap_or_default();
        let headers = headers.with_token("Bearer", written.token.as_ref())?;
        let channel = Self {
            name: written.name.0,
            kind,
            personal: written.personal || written.address.is_some(),
            details: written.details.unwrap_or(true),
            pattern: written.address,
            url: url
                .ok_or(format!("`url` must start with {}:// or {}://", schemes[0], schemes[1]))?,
            options: Options { authorities: written.ca_file, headers },
            signing_keys: keys.map(signing_key).collect::<Result<_, _>>()?,
            from: written.from.as_ref().map(mailbox).transpose()?,
            to: written.to.iter().map(mailbox).collect::<Result<_, _>>()?,
            domains: written.domains,
        };
        channel.check().map(|()| channel)
    }

    fn check(&self) -> Result<(), String> {
        if let Some(address) = self.default_address("name") {
            self.check_address(&address).map_err(|cause| format!("`address`: {cause}"))?;
        }
        let tls = self.url.query_pairs().find(|(key, _)| key == "tls").map(|(_, value)| value);
        let fault = match self.kind {
            ChannelKind::Email if self.from.is_none() => "an email channel needs `from`",
            ChannelKind::Email if self.to.is_empty() != self.personal => {
                "an email channel needs either `to` or `personal = true`"
            }
            ChannelKind::Email
                if !matches!(tls.as_deref(), None | Some("required" | "opportunistic")) =>
            {
                "`tls` in the URL must be required or opportunistic"
            }
            ChannelKind::Ntfy if !self.personal && !is_handle(self.topic(), "-_") => {
                "`url` must end in the topic, unless the channel is personal"
            }
            _ => return Ok(()),
        };
        Err(fault.to_owned())
    }

    pub(super) fn topic(&self) -> &str {
        self.url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn default_address(&self, user: &str) -> Option<String> {
        let pattern = self.pattern.as_ref()?;
        Some(pattern.replace("{user}", user))
    }

    /// What a person's address is on this channel.
    pub fn address_label(&self) -> &'static str {
        match self.kind {
            ChannelKind::Email => "e-mail address",
            ChannelKind::Ntfy => "ntfy topic",
            ChannelKind::Slack => "Slack member ID",
            ChannelKind::Webhook | ChannelKind::Alertmanager => "handle",
        }
    }

    /// An address only ever goes into a message. It cannot choose the server.
    pub fn check_address(&self, address: &str) -> Result<(), String> {
        let valid = match self.kind {
            ChannelKind::Email => match address.parse::<lettre::Address>() {
                Ok(mail) if !self.allows_domain(mail.domain()) => {
                    return Err(format!("the address must be at {}", self.domains.join(" or ")));
                }
                parsed => parsed.is_ok() && !address.contains(['"', '[']),
            },
            ChannelKind::Ntfy => is_handle(address, "-_"),
            ChannelKind::Slack => is_handle(address, ""),
            ChannelKind::Webhook | ChannelKind::Alertmanager => is_handle(address, "-_.@+:"),
        };
        let valid = valid && address.len() <= MAX_ADDRESS_BYTES;
        valid.then_some(()).ok_or_else(|| format!("that is no valid {}", self.address_label()))
    }

    fn allows_domain(&self, domain: &str) -> bool {
        self.domains.is_empty() || self.domains.iter().any(|it| it.eq_ignore_ascii_case(domain))
    }
}

fn is_handle(text: &str, punctuation: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn signing_key(secret: &str) -> Result<Vec<u8>, &'static str> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).ok();
    key.filter(|key| (24..=64).contains(&key.len()))
        .ok_or("`secret` must be whsec_ and the base64 of 24 to 64 random bytes")
}
