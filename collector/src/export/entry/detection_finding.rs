//! What OCSF's class Detection Finding says of a finding and of a change of its state.

use serde_json::{Value, json};

use super::ocsf::{Code, set};
use crate::base::clock::MILLISECOND_US;
use crate::findings::{FindingChange, Resolution};
use crate::triage::{Severity, State};

/// The tactics of ATT&CK: Sigma's tag for each, its id and its name.
const TACTICS: [(&str, &str, &str); 14] = [
    ("reconnaissance", "TA0043", "Reconnaissance"),
    ("resource-development", "TA0042", "Resource Development"),
    ("initial-access", "TA0001", "Initial Access"),
    ("execution", "TA0002", "Execution"),
    ("persistence", "TA0003", "Persistence"),
    ("privilege-escalation", "TA0004", "Privilege Escalation"),
    ("defense-evasion", "TA0005", "Defense Evasion"),
    ("credential-access", "TA0006", "Credential Access"),
    ("discovery", "TA0007", "Discovery"),
    ("lateral-movement", "TA0008", "Lateral Movement"),
    ("collection", "TA0009", "Collection"),
    ("exfiltration", "TA0010", "Exfiltration"),
    ("command-and-control", "TA0011", "Command and Control"),
    ("impact", "TA0040", "Impact"),
];

pub(super) fn activity(change: &FindingChange) -> Code {
    match change.finding.state {
        _ if change.new => (1, "Create"),
        State::Open | State::Acknowledged | State::Muted => (2, "Update"),
        State::Resolved | State::Excepted => (3, "Close"),
    }
}

pub(super) fn add(event: &mut Value, change: &FindingChange) {
    let (finding, context) = (&change.finding, &change.finding.context);
    set(event, "severity", severity(finding.severity));
    set(event, "status", status(finding.state));
    if let Some(resolution) = finding.resolution.as_deref().and_then(|word| word.parse().ok()) {
        set(event, "verdict", verdict(resolution));
    }

    event["metadata"]["profiles"] = json!(["host", "incident"]);
    event["status_code"] = json!(finding.state);
    event["is_alert"] = (change.new && finding.state == State::Open).into();
    event["message"] = json!(finding.title);
    event["finding_info"] = json!({
        // After a restore, ids are used again for other findings.
        "uid": format!("finding:{}:{}", finding.id, finding.time_us),
        "title": finding.title,
        "desc": finding.explanation,
        "types": [finding.kind],
        "first_seen_time": finding.time_us / MILLISECOND_US,
        "modified_time": (!change.new).then_some(change.changed_us / MILLISECOND_US),
        "analytic": {"type_id": 1, "type": "Rule", "uid": finding.rule, "name": finding.rule_title},
        "attacks": attacks(&finding.tags),
    });

    let actor = json!({
        "app_name": context.agent,
        "user": {"name": context.user},
        "session": {"uid": context.session_id},
    });
    let call = context
        .tool
        .as_ref()
        .map(|tool| json!({"operation": tool, "request": {"uid": context.tool_use_id}}));
    let data = json!({"summary": context.summary, "outcome": context.outcome});
    event["evidences"] = json!([{"actor": actor, "api": call, "data": data}]);
    event["actor"] = actor;
    event["device"] = json!({
        "type_id": 0,
        "name": context.host.as_deref().unwrap_or("unknown"),
        "hostname": context.host,
        "uid": context.device_id.map(|id| id.to_string()),
    });
    event["unmapped"] = json!({
        "project": context.project,
        "problem_id": finding.problem_id,
        "rule_author": finding.author,
        "changed_by": change.changed_by,
    });
}

fn severity(severity: Severity) -> Code {
    match severity {
        Severity::Low => (2, "Low"),
        Severity::Medium => (3, "Medium"),
        Severity::High => (4, "High"),
        Severity::Critical => (5, "Critical"),
    }
}

fn status(state: State) -> Code {
    match state {
        State::Open => (1, "New"),
        State::Acknowledged => (2, "In Progress"),
        State::Muted | State::Excepted => (3, "Suppressed"),
        State::Resolved => (4, "Resolved"),
    }
}

fn verdict(resolution: Resolution) -> Code {
    match resolution {
        Resolution::FalsePositive => (1, "False Positive"),
        Resolution::TruePositive => (2, "True Positive"),
    }
}

/// Sigma's tags do not say which technique serves which tactic. So a technique is given the rule's
/// tactic only if that has just one, and otherwise each stands alone.
fn attacks(tags: &str) -> Vec<Value> {
    let tags = tags.to_ascii_lowercase().replace('_', "-");
    let names = || tags.split(' ').filter_map(|tag| tag.strip_prefix("attack."));
    let tactics = TACTICS.iter().filter(|(tag, ..)| names().any(|name| name == *tag));
    let tactics = Vec::from_iter(tactics.map(|(_, uid, name)| json!({"uid": uid, "name": name})));

    let mut attacks = Vec::from_iter(names().filter_map(technique));
    match tactics.as_slice() {
        [only] if !attacks.is_empty() => {
            attacks.iter_mut().for_each(|attack| attack["tactic"] = only.clone());
        }
        all => attacks.extend(all.iter().map(|tactic| json!({"tactic": tactic}))),
    }
    attacks
}

/// From `t1552` or `t1552.001`.
fn technique(name: &str) -> Option<Value> {
    let whole = name.strip_prefix('t')?;
    let number = whole.split('.').next()?;
    number.parse::<u16>().ok()?;

    let part = (whole != number).then(|| format!("T{whole}"));
    Some(json!({"technique": {"uid": format!("T{number}")}, "sub_technique": {"uid": part}}))
}
