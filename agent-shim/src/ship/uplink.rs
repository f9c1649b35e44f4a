//! An enrolled device's dealings with its collector: batches out, policy in.

use std::time::Duration;

use anyhow::Context;
use hooktrail_core::wire::{self, CheckIn, CheckInReply, EnrollRequest, Enrollment};

use super::client::{Client, Failure};
use super::ledger::Ledger;
use crate::spool::{Batch, DropReason, Role};
use crate::state::{Device, FORMAT, Managed, Setup, State};
use crate::{clock, files, install};

const SHIM_VERSION: &str = env!("CARGO_PKG_VERSION");
const ENROLL_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a command waits for the current policy, when it has a stored one to go on.
pub const WAIT_FOR_POLICY: Duration = Duration::from_secs(2);

pub const NOT_ENROLLED: &str = "not enrolled; run `hooktrail-shim install --url URL --token TOKEN`";

pub fn enroll(state: &State, setup: Setup, enroll_token: &str) -> anyhow::Result<Device> {
    let known = |name: Option<String>| name.unwrap_or_else(|| "unknown".to_owned());
    let request = EnrollRequest {
        v: wire::VERSION,
        user: known(setup.user.clone().or_else(|| whoami::username().ok())),
        host: known(setup.host.clone().or_else(|| whoami::hostname().ok())),
        os: std::env::consts::OS.to_owned(),
        shim_version: SHIM_VERSION.to_owned(),
        expires_in_seconds: setup.expires_in_seconds,
    };
    let enrolled_us = clock::now_us();
    let reply: Enrollment = Client::new(&setup.connection)?
        .exchange(wire::ENROLL_PATH, enroll_token, &request, ENROLL_TIMEOUT)
        .with_context(|| format!("cannot enrol with {}", setup.connection.url))?;
    state.create().with_context(|| format!("cannot create {}", state.folder().display()))?;
    let spool = state.spool();
    let first_seq = Ledger::load(&spool)?.settled_seq(&spool)?;
    let Enrollment { device_id: id, token, .. } = reply;
    let device = Device { v: FORMAT, id, token, enrolled_us, first_seq, setup };
    state.save_device(&device)?;
    state.save_policy(reply.policy, &device.setup)?;
    Ok(device)
}

/// The device as it should be now. On a managed machine that may take an enrolment.
fn current_device(state: &State) -> anyhow::Result<Device> {
    let Some(managed) = Managed::load()? else {
        return state.device()?.context(NOT_ENROLLED);
    };
    let lock = files::lock(&state.spool().lock_path(Role::Enroller), ENROLL_TIMEOUT)?;
    let _lock = lock.context("another hooktrail-shim is enrolling")?;
    match state.device().ok().flatten() {
        Some(device) if device.fits(&managed.setup) => {
            Ok(Device { setup: managed.setup, ..device })
        }
        _ => enroll(state, managed.setup, &managed.enroll_token),
    }
}

pub struct Uplink {
    state: State,
    pub device: Device,
    client: Client,
}

impl Uplink {
    pub fn open(state: &State) -> anyhow::Result<Self> {
        Self::of(state, current_device(state)?)
    }

    pub fn of(state: &State, device: Device) -> anyhow::Result<Self> {
        let client = Client::new(&device.setup.connection)?;
        Ok(Self { state: state.clone(), device, client })
    }

    /// Keeps the open connection, unless an install has changed the device meanwhile.
    pub fn refreshed(previous: Option<Self>, state: &State) -> anyhow::Result<Self> {
        let device = current_device(state)?;
        match previous {
            Some(uplink) if uplink.device == device => Ok(uplink),
            _ => Self::of(state, device),
        }
    }

    /// The batch leaves the spool if it is acknowledged, or refused for good.
    pub fn send(&self, batch: &Batch, timeout: Duration) -> Result<(), Failure> {
        let spool = self.state.spool();
        let read = spool.read_batch(batch, self.device.first_seq);
        let Some(bytes) = read.map_err(Failure::unavailable)? else {
            return Ok(());
        };
        let sent = self.client.send_batch(&self.device.token, &batch.id, &bytes, timeout);
        let settled = match &sent {
            Ok(()) => spool.remove_acknowledged(batch),
            Err(Failure::Refused(_)) => spool.give_up(batch, DropReason::Refused),
            Err(_) => Ok(()),
        };
        settled.map_err(Failure::unavailable).and(sent)
    }

    /// Reports on this device and stores the policy. Returns the collector's time.
    pub fn check_in(&self, timeout: Duration) -> Result<i64, Failure> {
        let report = self.report().map_err(Failure::unavailable)?;
        let reply: CheckInReply =
            self.client.exchange(wire::CHECK_IN_PATH, &self.device.token, &report, timeout)?;
        self.state.save_policy(reply.policy, &self.device.setup).map_err(Failure::unavailable)?;
        Ok(reply.time_us)
    }

    fn report(&self) -> anyhow::Result<CheckIn> {
        let spool = self.state.spool();
        let ledger = Ledger::load(&spool)?;
        let backlog = spool.backlog()?;
        let mut agents = install::statuses(&self.state);
        for status in &mut agents {
            status.version = ledger.agent_version(&status.agent).or(status.version.take());
        }
        Ok(CheckIn {
            v: wire::VERSION,
            shim_version: SHIM_VERSION.to_owned(),
            os: std::env::consts::OS.to_owned(),
            agents,
            backlog_records: backlog.records,
            backlog_bytes: backlog.bytes,
            settled_seq: ledger.settled_seq(&spool)?.saturating_sub(self.device.first_seq),
        })
    }
}
