//! Who may do what: sign-in, roles, tokens, the audit trail, devices and deployment.

mod accounts;
mod browser;
mod deployment;
mod devices;
mod forms;
mod hunting;
mod mock_provider;
mod oidc;
mod owners;
pub mod private_ca;
mod providers;
mod readers;
mod routes;
mod scope;
mod sign_in;
mod tls;
mod trail;

use hooktrail_tests::Collector;
use serde_json::Value;

/// What a command that must succeed prints. No argument has a space in it.
fn printed(collector: &Collector, arguments: &str) -> String {
    let output = collector.run(&arguments.split(' ').collect::<Vec<_>>());
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The bodies of the log's entries about this action, oldest first.
async fn logged(collector: &Collector, action: &str) -> Vec<Value> {
    let query = hooktrail::sql!(
        "SELECT body FROM records JOIN contents ON record_id = id WHERE event = ? ORDER BY id",
        action
    );
    let rows: Vec<(Vec<u8>,)> = collector.store.read().await.unwrap().all(query).await.unwrap();
    rows.iter().map(|(body,)| hooktrail::log::decode(body).unwrap().body).collect()
}
