//! The JSON that each kind of receiver takes. Agent text goes only where it cannot be markup.

use serde_json::{Value, json};

use crate::alerts::message::Message;
use crate::base::clock::{self, HOUR_US};
use crate::triage::Severity;

pub(super) fn webhook(message: &Message, to: Option<&str>) -> Value {
    let mut data = json!(message);
    data["to"] = to.into();
    json!({"type": format!("alert.{}", message.on), "timestamp": message.time, "data": data})
}

pub(super) fn slack(message: &Message, to: Option<&str>) -> Value {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mention = to.map(|member| format!("<@{member}> ")).unwrap_or_default();
    let words = format!("{}\n{}\n{}", message.title, message.text, message.byline());
    let footer = format!("{mention}<{}|Open in Hooktrail>", escape(&message.url));
    json!({
        "text": format!("{mention}{}", escape(&words)),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": escape(&words), "emoji": false}},
            {"type": "section", "text": {"type": "mrkdwn", "text": footer, "verbatim": true}},
        ],
    })
}

pub(super) fn ntfy(message: &Message, topic: &str) -> Value {
    let priority = match message.severity {
        Severity::Low | Severity::Medium => 3,
        Severity::High => 4,
        Severity::Critical => 5,
    };
    json!({
        "topic": topic,
        "title": message.title,
        "message": format!("{}\n{}", message.text, message.byline()),
        "click": message.url,
        "priority": priority,
    })
}

/// An alert here is a moment, and Alertmanager's is a state, so each gets its own and an end.
pub(super) fn alertmanager(message: &Message, to: Option<&str>) -> Value {
    let place = &message.context;
    json!([{
        "labels": {
            "alertname": message.rule,
            "service": "hooktrail",
            "on": message.on,
            "severity": message.severity,
            "alert_id": message.id.to_string(),
            "user": place.user.as_deref().unwrap_or_default(),
            "host": place.host.as_deref().unwrap_or_default(),
            "project": place.project.as_deref().unwrap_or_default(),
            "to": to.unwrap_or_default(),
        },
        "annotations": {
            "summary": message.title,
            "description": message.text,
            "session_id": place.session_id.as_deref().unwrap_or_default(),
        },
        "startsAt": message.time,
        "endsAt": clock::rfc3339(clock::now_us() + HOUR_US),
        "generatorURL": message.url,
    }])
}
