mod channel_state;
mod defaults;
mod delivery;
mod desktop;
mod developers;
mod mail;
mod real_agents;
mod real_channels;
mod real_waits;
mod security;
mod wording;

use hooktrail::sql;
use hooktrail_tests::{Collector, event, eventually};
use serde_json::{Value, json};

/// Waits until all that was sent has been looked at, and every timer has run out. What has not
/// alerted by then never will.
pub async fn come_to_rest(collector: &Collector) {
    eventually("the followers and timers to finish", async || {
        let busy = sql!(
            "SELECT EXISTS (SELECT 1 FROM cursors, chain_head WHERE position < last_record)
                 OR EXISTS (SELECT 1 FROM alert_hits WHERE due_us IS NOT NULL)"
        );
        (!collector.store.read().await.ok()?.value::<bool>(busy).await.ok()?).then_some(())
    })
    .await;
}

/// A rule's alerts, each as one of its fields, sorted.
pub async fn raised(collector: &Collector, rule: &str, field: &str) -> Vec<String> {
    come_to_rest(collector).await;
    let alerts = collector.items("alerts", "").await;
    let of_rule = alerts.iter().filter(|alert| alert["rule"] == rule);
    let mut values: Vec<String> =
        of_rule.map(|alert| alert[field].as_str().unwrap_or_default().to_owned()).collect();
    values.sort();
    values
}

pub fn rule(name: &str, on: &str, rest: &str) -> String {
    format!("[[alert]]\nname = '{name}'\non = '{on}'\n{rest}\n")
}

pub fn channel(name: &str, kind: &str, url: &str, rest: &str) -> String {
    format!("[[channel]]\nname = '{name}'\nkind = '{kind}'\nurl = '{url}'\n{rest}\n")
}

/// An event about a Bash call. The command is also its id.
pub fn bash(session: &str, name: &str, command: &str) -> Value {
    let id = (name != "PermissionRequest").then_some(command);
    let input = json!({"command": command});
    event(session, name, json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": id}))
}

/// A call that the classifier refused.
pub fn refused(session: &str, command: &str) -> Value {
    let mut denial = bash(session, "PermissionDenied", command);
    denial["body"]["reason"] = "Not on a Friday".into();
    denial
}

pub async fn post(collector: &Collector, token: &str, path: &str, body: Value) -> u16 {
    let request = collector.request(reqwest::Method::POST, path).bearer_auth(token);
    let request = if path.starts_with("/api") { request.json(&body) } else { request.form(&body) };
    request.send().await.unwrap().status().as_u16()
}

pub async fn member_token(collector: &Collector, user: &str) -> String {
    use hooktrail::identity::{Role, tokens::NewToken};
    let mut db = collector.store.write().await.unwrap();
    let person_id = hooktrail::identity::people::find(&mut db, user).await.unwrap();
    let token = NewToken { person_id, ..NewToken::new(Role::Member, user) };
    let token = token.create(&mut db, "test").await.unwrap();
    db.commit().await.unwrap();
    token
}
