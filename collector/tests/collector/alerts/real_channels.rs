//! Real ntfy, Alertmanager and SMTP servers, each started here on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use hooktrail_tests::{Collector, Engine, eventually, path};
use serde_json::Value;
use tempfile::TempDir;

use super::delivery::settled_deliveries;
use super::{channel, refused, rule};

struct Server {
    process: Child,
    address: String,
}

impl Server {
    /// `{}` in an argument stands for the address.
    async fn start(
        program: impl AsRef<std::ffi::OsStr>,
        arguments: &[&str],
        folder: &TempDir,
    ) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|argument| argument.replace("{}", &address)));
        command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self { process: command.spawn().unwrap(), address };
        eventually("the server to listen", async || TcpStream::connect(&server.address).ok()).await;
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test]
#[ignore = "needs ntfy, Alertmanager and aiosmtpd; run tests/run"]
async fn real_servers_take_the_messages() {
    let folder = TempDir::new().unwrap();
    fs::write(
        folder.path().join("alertmanager.yml"),
        "route: {receiver: none}\nreceivers: [{name: none}]",
    )
    .unwrap();
    fs::write(folder.path().join("ntfy.yml"), "").unwrap();
    let tool = |name: &str| path(&format!("../target/tools/{name}/bin/{name}"));
    let ntfy = ["serve", "--config", "ntfy.yml", "--listen-http", "{}"];
    let ntfy = Server::start(tool("ntfy"), &ntfy, &folder).await;
    let smtp = ["--nosetuid", "--listen", "{}", "--class", "aiosmtpd.handlers.Mailbox", "mail"];
    let smtp = Server::start(tool("aiosmtpd"), &smtp, &folder).await;
    let manager = [
        "--config.file=alertmanager.yml",
        "--storage.path=.",
        "--web.listen-address={}",
        "--cluster.listen-address=",
    ];
    let manager = Server::start("prometheus-alertmanager", &manager, &folder).await;
    let config = [
        channel("team", "ntfy", &format!("http://{}/team", ntfy.address), ""),
        channel("phone", "ntfy", &format!("http://{}", ntfy.address), "address = 'agents-{user}'"),
        channel(
            "mail",
            "email",
            &format!("smtp://{}", smtp.address),
            "from = 'Hooktrail <hooktrail@example.com>'\naddress = '{user}@example.com'",
        ),
        channel(
            "signed-in",
            "email",
            &format!("smtp://me:otter@{}", smtp.address),
            "from = 'a@example.com'\nto = 'b@example.com'",
        ),
        channel("pager", "alertmanager", &format!("http://{}", manager.address), ""),
        rule(
            "blocks",
            "blocked",
            "channels = ['team', 'phone', 'mail', 'pager']\nseverity = 'high'",
        ),
    ];
    let collector = Collector::with_config(Engine::Sqlite, &config.concat()).await;
    let mut call = refused("s-1", "make\r\nBcc: other@example.com");
    call["project"] = "café\r\nBcc: other@example.com".into();
    collector.device("ana", "laptop").await.send(&[call]).await;

    let deliveries = settled_deliveries(&collector, "").await;
    assert!(deliveries.iter().all(|it| it["state"] == "delivered"), "{deliveries:?}");
    let fetch = async |url: String| {
        eventually("the message", async || {
            let text = collector.http.get(&url).send().await.ok()?.text().await.ok()?;
            text.contains("ana").then_some(text)
        })
        .await
    };
    for topic in ["team", "agents-ana"] {
        let pushed = fetch(format!("http://{}/{topic}/json?poll=1", ntfy.address)).await;
        let pushed: Value = serde_json::from_str(&pushed).unwrap();
        assert!(
            pushed["title"]
                .as_str()
                .unwrap()
                .starts_with("A tool call was blocked: ana on laptop in café")
        );
        assert!(
            pushed["click"].as_str().unwrap().contains("/sessions/") && pushed["priority"] == 4
        );
    }
    let firing = fetch(format!("http://{}/api/v2/alerts", manager.address)).await;
    let firing: Value = serde_json::from_str(&firing).unwrap();
    assert_eq!(
        [&firing[0]["labels"]["alertname"], &firing[0]["annotations"]["session_id"]],
        ["blocks", "s-1"]
    );
    let mail = eventually("the mail", async || {
        fs::read_to_string(fs::read_dir(folder.path().join("mail/new")).ok()?.next()?.ok()?.path())
            .ok()
    })
    .await;
    assert!(mail.lines().any(|line| line == "X-RcptTo: ana@example.com"), "{mail}");
    assert!(mail.contains("Subject: A tool call was blocked"), "{mail}");
    assert!(!mail.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with("Bcc")));

    for test in [&["team"][..], &["pager"], &["mail", "--to", "bo@example.com"]] {
        assert!(collector.run(&[&["alert", "test"], test].concat()).status.success());
    }
    let in_the_clear = collector.run(&["alert", "test", "signed-in"]);
    let message = String::from_utf8(in_the_clear.stderr).unwrap();
    assert!(!in_the_clear.status.success() && message.contains("STARTTLS"), "{message}");
}
