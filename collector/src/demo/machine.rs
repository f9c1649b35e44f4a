//! One made-up machine, speaking the shim's protocol.

use hooktrail_core::wire::{self, AgentStatus, BatchHeader, CheckIn, Enrollment, Record};
use hooktrail_core::words;
use reqwest::{Client, RequestBuilder};
use serde_json::json;

use crate::base::ids::DeviceId;
use crate::base::random;

const SHIM_VERSION: &str = env!("CARGO_PKG_VERSION");

words! {
    pub enum Agent {
        ClaudeCode = "claude-code",
        Codex = "codex",
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    /// Its secret scanner has lost its interpreter, and fails open.
    BrokenGuard,
    /// Its agent is too new for us to read the transcript.
    NewAgent,
    /// Its spool once ran full.
    FullSpool,
}

pub struct Profile {
    pub user: &'static str,
    pub host: &'static str,
    pub os: &'static str,
    pub agent: Agent,
    pub projects: &'static [&'static str],
    /// Installed with `--wrap`.
    pub wrapped: bool,
    pub trouble: Option<Trouble>,
}

impl Profile {
    pub fn agent_version(&self) -> &'static str {
        match self.agent {
            Agent::ClaudeCode if self.trouble == Some(Trouble::NewAgent) => "3.0.0-preview",
            Agent::ClaudeCode => "2.1.358",
            Agent::Codex => "0.177.3",
        }
    }
}

#[derive(Clone)]
pub struct Uplink {
    pub http: Client,
    pub url: String,
}

impl Uplink {
    pub fn post(&self, path: &str, token: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).bearer_auth(token)
    }
}

pub struct Machine {
    pub id: DeviceId,
    pub profile: &'static Profile,
    /// Records that have yet to be sent, some of them from the future.
    pub planned: Vec<Record>,
    uplink: Uplink,
    token: String,
    next_seq: u64,
}

impl Machine {
    pub async fn enroll(
        uplink: Uplink,
        token: &str,
        profile: &'static Profile,
    ) -> anyhow::Result<Self> {
        let Profile { user, host, os, .. } = profile;
        let request = json!({"v": wire::VERSION, "user": user, "host": host, "os": os,
                             "shim_version": SHIM_VERSION});
        let reply = uplink.post(wire::ENROLL_PATH, token).json(&request).send().await?;
        let Enrollment { token, device_id, .. } = reply.error_for_status()?.json().await?;
        Ok(Self {
            id: DeviceId(device_id),
            profile,
            planned: Vec::new(),
            uplink,
            token,
            next_seq: 0,
        })
    }

    /// Sends the planned records that have happened by then.
    pub async fn send_until(&mut self, time_us: i64) -> anyhow::Result<()> {
        let due: Vec<Record> = self.planned.extract_if(.., |it| it.time_us <= time_us).collect();
        for records in due.chunks(wire::MAX_BATCH_RECORDS) {
            let id = hex::encode(random::bytes::<16>());
            let header = BatchHeader { v: wire::VERSION, id, first_seq: self.next_seq };
            let mut batch = serde_json::to_vec(&header)?;
            for record in records {
                batch.push(b'\n');
                serde_json::to_writer(&mut batch, record)?;
            }
            let request = self.uplink.post(wire::BATCHES_PATH, &self.token).body(batch);
            request.send().await?.error_for_status()?;
            self.next_seq += records.len() as u64;
        }
        Ok(())
    }

    pub async fn check_in(&self) -> anyhow::Result<()> {
        self.send_report(&self.report()).await
    }

    pub fn report(&self) -> CheckIn {
        const HOOKS: u32 = 5;
        let status = AgentStatus {
            agent: self.profile.agent.to_string(),
            version: Some(self.profile.agent_version().to_owned()),
            hooks: "installed".to_owned(),
            user_hooks: HOOKS,
            wrapped_hooks: if self.profile.wrapped { HOOKS } else { 0 },
        };
        CheckIn {
            v: wire::VERSION,
            shim_version: SHIM_VERSION.to_owned(),
            os: self.profile.os.to_owned(),
            agents: vec![status],
            settled_seq: self.next_seq,
            ..CheckIn::default()
        }
    }

    pub async fn send_report(&self, report: &CheckIn) -> anyhow::Result<()> {
        let request = self.uplink.post(wire::CHECK_IN_PATH, &self.token).json(report);
        request.send().await?.error_for_status()?;
        Ok(())
    }
}
