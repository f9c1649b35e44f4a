//! A running `hooktrail serve`.

use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus, Output};
use std::sync::Arc;
use std::time::Duration;

use hooktrail::identity::Role;
use hooktrail::identity::tokens::NewToken;
use hooktrail::log::{Head, cursor};
use hooktrail::sql;
use hooktrail::store::{Engine, Store};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::{Database, Device, eventually};

/// The collector closes a connection that has been idle for 30 s.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

pub struct Collector {
    pub url: String,
    pub admin_token: String,
    pub enroll_token: String,
    /// Follows no redirects.
    pub http: Client,
    pub store: Store,
    process: Process,
    pub database: Arc<Database>,
    /// Holds the config and the output.
    folder: TempDir,
    environment: Vec<(String, String)>,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Collector {
    pub async fn start(engine: Engine) -> Self {
        Self::with_config(engine, "").await
    }

    pub async fn with_config(engine: Engine, config: &str) -> Self {
        Self::on(Arc::new(Database::new(engine)), config, &[]).await
    }

    /// Several collectors may share one database.
    pub async fn on(database: Arc<Database>, config: &str, environment: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config.toml"), config).unwrap();
        let environment: Vec<_> =
            environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let (process, address) = launch(&database, &folder, &environment, "127.0.0.1:0").await;
        let http = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let mut collector = Self {
            url: format!("http://{address}"),
            admin_token: String::new(),
            enroll_token: String::new(),
            // The system's roots take long to load, and plain HTTP needs none.
            http: http.tls_certs_only([]).pool_idle_timeout(IDLE_LIMIT).build().unwrap(),
            store: database.open().await,
            process,
            database,
            folder,
            environment,
        };
        let output = collector.output();
        let mut printed = output.split_whitespace().filter(|word| word.starts_with("hooktrail_"));
        // Not through the command: to wait for it here would stall a neighbour that is starting too.
        let mut token = async |role| match printed.next() {
            Some(token) => token.to_owned(),
            None => {
                let mut db = collector.store.write().await.unwrap();
                let token = NewToken::new(role, "test").create(&mut db, "test").await.unwrap();
                db.commit().await.unwrap();
                token
            }
        };
        let tokens = (token(Role::Admin).await, token(Role::Enroll).await);
        (collector.admin_token, collector.enroll_token) = tokens;
        collector
    }

    /// `hooktrail ARGUMENTS…` with this collector's database and config.
    pub fn command(&self, arguments: &[&str]) -> Command {
        command(&self.database, &self.folder, &self.environment, arguments)
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn token(&self, role: &str) -> String {
        let output = self.run(&["token", "create", "--role", role]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A machine of a managed fleet, which belongs to `user`. The enroll token stays managed.
    pub async fn device(&self, user: &str, host: &str) -> Device {
        let digest = Sha256::digest(&self.enroll_token).to_vec();
        let manage = hooktrail::sql!("UPDATE tokens SET managed = TRUE WHERE digest = ?", digest);
        self.store.write_each().await.unwrap().run(manage).await.unwrap();
        Device::enroll(&self.http, &self.url, &self.enroll_token, user, host).await
    }

    /// With no credentials yet.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// The body of a successful GET, as an admin.
    pub async fn text(&self, path: &str) -> String {
        let response = self.request(Method::GET, path).bearer_auth(&self.admin_token).send();
        let response = response.await.unwrap();
        let (status, body) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "GET {path}: {status} {body}");
        body
    }

    /// The first thousand items of `/api/v1/{list}` that match `filter`.
    pub async fn items(&self, list: &str, filter: &str) -> Vec<Value> {
        let url = reqwest::Url::parse_with_params(&self.url, [("q", filter), ("limit", "1000")]);
        let body = self.text(&format!("/api/v1/{list}?{}", url.unwrap().query().unwrap())).await;
        serde_json::from_value(serde_json::from_str::<Value>(&body).unwrap()["items"].take())
            .unwrap()
    }

    /// The sum of the series in `/metrics` that have this name and all of these labels.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let text = self.text("/metrics").await;
        let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let wanted = series.filter(|line| labels.iter().all(|label| line.contains(label)));
        wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// A counter rises only after the commit that it counts, which is what
    /// [`Collector::settle`] waits for.
    pub async fn assert_counter(&self, name: &str, labels: &[&str], expected: f64) {
        let what = format!("{name} {labels:?} to reach {expected}");
        let reached = async || Some(self.metric(name, labels).await).filter(|sum| *sum >= expected);
        assert_eq!(eventually(&what, reached).await, expected, "{name} {labels:?}");
    }

    /// Waits until the views have taken in all that has been acknowledged.
    pub async fn settle(&self) {
        let end = Head::read(&mut self.store.read().await.unwrap()).await.unwrap().last_record;
        eventually("the views to catch up", async || {
            let position = cursor::VIEWS.read(&mut self.store.read().await.ok()?).await.ok()??;
            (position >= end).then_some(())
        })
        .await;
    }

    /// Waits until every follower, and not only the views, is at the end of the log.
    pub async fn await_followers(&self) {
        let behind =
            "SELECT EXISTS (SELECT 1 FROM cursors, chain_head WHERE position < last_record)";
        eventually("the followers to catch up", async || {
            let is_behind: bool = self.store.read().await.ok()?.value(sql!(behind)).await.ok()?;
            (!is_behind).then_some(())
        })
        .await;
    }

    /// Waits for the two entries that a first start signs in the background: a checkpoint, and
    /// the rules of retention. Making the key waits for the disk, so they can come late.
    pub async fn await_first_signatures(&self) {
        eventually("the first signed entries", async || {
            let actions = sql!("SELECT COUNT(DISTINCT action) FROM signed_entries");
            let actions: i64 = self.store.read().await.ok()?.value(actions).await.ok()?;
            (actions >= 2).then_some(())
        })
        .await;
    }

    /// Stdout and stderr since the latest start.
    pub fn output(&self) -> String {
        output(&self.folder)
    }

    pub fn process_id(&self) -> u32 {
        self.process.0.id()
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        self.process.0.kill().unwrap();
        self.process.0.wait().unwrap();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        let signalled = Command::new("kill").arg(self.process_id().to_string()).status();
        assert!(signalled.unwrap().success());
        self.process.0.wait().unwrap()
    }

    /// Sends SIGHUP, and waits until the collector has taken its settings or refused them.
    pub async fn reload(&self) {
        let answers = || self.output().matches("SIGHUP").count();
        let earlier = answers();
        crate::succeed(Command::new("kill").args(["-HUP", &self.process_id().to_string()]));
        eventually("the reload", async || (answers() > earlier).then_some(())).await;
    }

    /// For the next start, reload or command.
    pub fn set_config(&self, config: &str) {
        fs::write(self.folder.path().join("config.toml"), config).unwrap();
    }

    /// Starts again on the same port, after [`Collector::kill`] or [`Collector::terminate`].
    pub async fn restart(&mut self) {
        let address = self.url.split("//").last().unwrap();
        self.process = launch(&self.database, &self.folder, &self.environment, address).await.0;
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The collector printed:\n{}", self.output());
        }
    }
}

fn command(
    database: &Database,
    folder: &TempDir,
    environment: &[(String, String)],
    arguments: &[&str],
) -> Command {
    let mut command = database.command(arguments);
    command.arg("--config").arg(folder.path().join("config.toml"));
    command.env("HOOKTRAIL_TEST_PATIENT", "1");
    command.envs(environment.iter().cloned());
    command
}

async fn launch(
    database: &Database,
    folder: &TempDir,
    environment: &[(String, String)],
    listen: &str,
) -> (Process, String) {
    let log = File::create(folder.path().join("output")).unwrap();
    let mut serve = command(database, folder, environment, &["serve", "--listen", listen]);
    let mut process = Process(serve.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    let address = eventually("the collector to start", async || {
        assert!(process.0.try_wait().unwrap().is_none(), "it stopped: {}", output(folder));
        let output = output(folder);
        Some(output.split_once("listening on ")?.1.split_once(',')?.0.to_owned())
    });
    let address = address.await;
    (process, address)
}

fn output(folder: &TempDir) -> String {
    String::from_utf8_lossy(&fs::read(folder.path().join("output")).unwrap()).into_owned()
}
