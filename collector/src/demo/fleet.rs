//! Who is in the made-up fleet, and when they work.

use std::time::Duration;

use hooktrail_core::wire::{Record, RecordKind};
use serde_json::json;

use super::dice::Dice;
use super::machine::Agent::{self, ClaudeCode, Codex};
use super::machine::{Machine, Profile, Trouble, Uplink};
use super::session::Session;
use super::tasks::{self, Task};
use crate::app::App;
use crate::base::clock::{self, DAY_US, HOUR_US, MINUTE_US};
use crate::identity::devices;

const fn profile(
    (user, host, os): (&'static str, &'static str, &'static str),
    agent: Agent,
    projects: &'static [&'static str],
    wrapped: bool,
    trouble: Option<Trouble>,
) -> Profile {
    Profile { user, host, os, agent, projects, wrapped, trouble }
}

#[rustfmt::skip]
static PROFILES: [Profile; 8] = [
    profile(("ana", "demo-mac-1", "macos"), ClaudeCode, &["shop", "billing"], true, None),
    profile(("bo", "demo-linux-2", "linux"), Codex, &["shop", "search"], true, None),
    profile(("chen", "demo-mac-3", "macos"), ClaudeCode, &["billing"], true, Some(Trouble::BrokenGuard)),
    profile(("dara", "demo-linux-4", "linux"), ClaudeCode, &["platform", "shop"], false, None),
    profile(("eli", "demo-mac-5", "macos"), Codex, &["search"], false, Some(Trouble::FullSpool)),
    profile(("femi", "demo-linux-6", "linux"), ClaudeCode, &["shop", "platform"], true, None),
    profile(("gus", "demo-mac-7", "macos"), ClaudeCode, &["website"], false, Some(Trouble::NewAgent)),
    profile(("ci-bot", "demo-ci-8", "linux"), ClaudeCode, &["shop", "billing"], true, None),
];

/// The first few machines are at work for as long as the demo runs.
const BUSY_MACHINES: usize = 3;
const TICK: Duration = Duration::from_secs(1);
const TICKS_BETWEEN_CHECK_INS: u64 = 60;

pub struct Fleet {
    app: App,
    pub uplink: Uplink,
    machines: Vec<Machine>,
    dice: Dice,
}

impl Fleet {
    pub async fn enroll(app: &App, token: &str) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let uplink = Uplink { http, url: app.site.public_url.clone() };
        let mut machines = Vec::new();
        for profile in &PROFILES {
            machines.push(Machine::enroll(uplink.clone(), token, profile).await?);
        }
        Ok(Self { app: app.clone(), uplink, machines, dice: Dice::default() })
    }

    /// Day by day, so that the log is roughly in order of time, as a real one is.
    pub async fn send_history(&mut self, days: i64) -> anyhow::Result<()> {
        let now_us = clock::now_us();
        for machine in &mut self.machines {
            machine.planned.extend(super::inventory::reports(machine.profile, now_us, days));

            // The first of those reports comes before all else.
            let first_us = machine.planned.first().map_or(now_us, |report| report.time_us);
            let mut db = self.app.site.store.write_each().await?;
            devices::backdate(&mut db, machine.id, first_us - MINUTE_US).await?;
        }

        for days_ago in (0..days).rev() {
            let end_us = now_us - days_ago * DAY_US;
            for index in 0..self.machines.len() {
                self.plan_day(index, end_us);
                if days_ago == 0 {
                    self.plan_present(index, now_us);
                }
                self.machines[index].send_until(end_us).await?;
            }
        }
        Ok(())
    }

    /// A build job that posts its hook events directly, which makes them unverified.
    pub async fn send_without_shim(&mut self, token: &str) -> anyhow::Result<()> {
        let start_us = clock::now_us();
        let session =
            Session::start(&PROFILES[7], &self.app.ingest.capture, &mut self.dice, start_us);
        for record in session.work_on(&[&tasks::UPGRADE]) {
            if record.kind == RecordKind::Event.as_str() {
                let request = self.uplink.post("/api/v1/hooks/claude-code", token);
                request.json(&record.body).send().await?.error_for_status()?;
            }
        }
        Ok(())
    }

    pub async fn keep_working(&mut self) -> anyhow::Result<()> {
        for tick in 0.. {
            let now_us = clock::now_us();
            for index in 0..self.machines.len() {
                if index < BUSY_MACHINES && self.machines[index].planned.is_empty() {
                    self.plan_session(index, now_us);
                }
                self.machines[index].send_until(now_us).await?;
                if tick % TICKS_BETWEEN_CHECK_INS == 0 {
                    self.machines[index].check_in().await?;
                }
            }
            tokio::time::sleep(TICK).await;
        }
        Ok(())
    }

    fn plan_day(&mut self, index: usize, end_us: i64) {
        const SATURDAY_AND_SUNDAY: [i64; 2] = [2, 3];
        for _ in 0..self.dice.between(1, 4) {
            // Two throws bunch the work in the hours before the one in which the demo started.
            let before_us = (0..2).map(|_| self.dice.between(0, 22 * HOUR_US)).min().unwrap_or(0);
            let start_us = end_us - before_us - HOUR_US;
            let weekend = SATURDAY_AND_SUNDAY.contains(&(start_us / DAY_US % 7));
            if !weekend || self.dice.one_in(4) {
                self.plan_session(index, start_us);
            }
        }
    }

    fn plan_session(&mut self, index: usize, start_us: i64) {
        let turns = self.dice.between(1, 4);
        let first = self.dice.between(0, tasks::ALL.len() as i64);
        let chosen = tasks::ALL.iter().cycle().skip(first as usize).take(turns as usize);
        let machine = &mut self.machines[index];
        let session =
            Session::start(machine.profile, &self.app.ingest.capture, &mut self.dice, start_us);
        machine.planned.extend(session.work_on(&Vec::from_iter(chosen.copied())));
    }

    /// What the overview should have to tell, whatever the dice did.
    fn plan_present(&mut self, index: usize, now_us: i64) {
        let machine = &mut self.machines[index];
        let profile = machine.profile;
        let (minutes_ago, tasks): (i64, &[&Task]) = match profile.user {
            "ana" => (16, &[&tasks::CLEAN_UP, &tasks::AUDIT]),
            "bo" => (9, &[&tasks::MIGRATE]),
            "dara" => (31, &[&tasks::FLAKY_TEST, &tasks::MIGRATE]),
            "eli" => (200, &[&tasks::UPGRADE, &tasks::REPORT]),
            "femi" => (310, &[&tasks::INCIDENT]),
            _ => (420, &[&tasks::ROUNDING]),
        };
        let start_us = now_us - minutes_ago * MINUTE_US;
        let mut session =
            Session::start(profile, &self.app.ingest.capture, &mut self.dice, start_us);
        session.takes_every_step = true;
        if profile.trouble == Some(Trouble::FullSpool) {
            session.add(RecordKind::Dropped, json!({"reason": "spool-full", "count": 12}));
        }

        let records = session.work_on(tasks);
        let waiting = records.last().filter(|_| profile.user == "dara").cloned();
        machine.planned.extend(records);
        if let Some(last) = waiting {
            machine.planned.extend(signs_of_life(&last, now_us));
        }
    }
}

/// What a shim sends for a day while its agent waits, so that the session does not fall silent.
fn signs_of_life(last: &Record, from_us: i64) -> Vec<Record> {
    let sign = |time_us| Record {
        kind: RecordKind::Status.as_str().to_owned(),
        time_us,
        session_id: last.session_id.clone(),
        agent: last.agent.clone(),
        body: json!({"status": "alive"}),
        ..Record::default()
    };
    (0..24 * 6).map(|count| sign(from_us + count * 10 * MINUTE_US)).collect()
}
