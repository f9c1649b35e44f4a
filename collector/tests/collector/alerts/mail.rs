//! STARTTLS, signing in and the greeting, against aiosmtpd on loopback.

use std::fs;
use std::process::Stdio;

use hooktrail_tests::{Database, Engine, path};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::channel;
use crate::access::private_ca::PrivateCa;

struct MailServer {
    address: String,
    events: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

impl MailServer {
    async fn start(ca: &PrivateCa, flags: &[&str]) -> Self {
        let mut python = Command::new(path("../target/tools/aiosmtpd/bin/python"));
        python.arg(path("mail/server.py")).args(flags).current_dir(&ca.0);
        let mut process = python.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

        let mut events = BufReader::new(process.stdout.take().unwrap()).lines();
        let address = events.next_line().await.unwrap().unwrap();
        Self { address, events, _process: process }
    }

    /// The next sign-in or mail that it has seen.
    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.events.next_line().await.unwrap().unwrap()).unwrap()
    }
}

/// Sends a sample, and returns the complaint if that fails.
fn send(top: &str, url: &str, trust: &str) -> Result<(), String> {
    let database = Database::new(Engine::Sqlite);
    let file = database.data_dir().join("config.toml");
    let rest = format!("from = 'trail@mail.example.com'\nto = 'ana@example.com'\n{trust}");
    fs::write(&file, format!("{top}\n{}", channel("mail", "email", url, &rest))).unwrap();

    let output = database.command(&["alert", "test", "mail"]).arg("--config").arg(file).output();
    let output = output.unwrap();
    output.status.success().then_some(()).ok_or_else(|| String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn assert_refused(sent: Result<(), String>, cause: &str) {
    let complaint = sent.unwrap_err();
    assert!(complaint.contains(cause) && !complaint.contains("otter"), "{complaint}");
}

#[tokio::test]
#[ignore = "needs openssl and aiosmtpd; run tests/run"]
async fn starttls_guards_the_password_and_trusts_a_private_ca_only_when_told() {
    let ca = PrivateCa::new();
    let mut server = MailServer::start(&ca, &["--starttls", "--password", "quiet otter"]).await;
    let (address, trust) = (server.address.clone(), ca.setting());
    let url = format!("smtp://me:quiet%20otter@{address}");

    assert_refused(send("", &url, ""), "its certificate is not trusted");
    assert_refused(send("", &format!("smtps://{address}"), &trust), "does not speak TLS");
    send("", &url, &trust).unwrap();
    assert_eq!(server.next().await, json!({"sign_in": true, "tls": true}));
    assert_eq!(server.next().await, json!({"greeting": "mail.example.com", "tls": true}));

    let wrong = format!("smtp://me:loud-otter@{address}");
    assert_refused(send("", &wrong, &trust), "refused the name or the password");
    assert_refused(send("", &format!("smtp://{address}?tls=required"), &trust), "answered 530");
}

#[tokio::test]
#[ignore = "needs openssl and aiosmtpd; run tests/run"]
async fn a_server_without_starttls_gets_nothing_unless_the_url_allows_that() {
    let ca = PrivateCa::new();
    let mut server = MailServer::start(&ca, &[]).await;
    let (url, trust) = (format!("smtp://{}", server.address), ca.setting());

    assert_refused(send("", &format!("{url}?tls=required"), ""), "lacks STARTTLS");
    assert_refused(send("", &url, &trust), "lacks STARTTLS");
    assert_refused(send("", &url.replace("//", "//me:otter@"), ""), "lacks STARTTLS");

    let public = "public_url = 'https://trail.example.com:8443'";
    for (top, tail, greeting) in [
        (public, "?tls=opportunistic", "trail.example.com"),
        (public, "/relay.example.com", "relay.example.com"),
        ("public_url = 'http://localhost:7878'", "", "mail.example.com"),
    ] {
        send(top, &format!("{url}{tail}"), "").unwrap();
        assert_eq!(server.next().await, json!({"greeting": greeting, "tls": false}));
    }
}
