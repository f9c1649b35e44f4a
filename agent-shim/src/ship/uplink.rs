//! An enrolled device's dealings with its collector: batches out, policy in.

use std::time::Duration;

use hooktrail_core::wire::{self, CheckIn, CheckInReply, TokenFault};

use super::client::{Client, Denial, Failure};
use super::enrollment::{SHIM_VERSION, current_device, successor};
use super::ledger::Ledger;
use crate::spool::{Batch, DropReason};
use crate::state::{Device, Managed, State};
use crate::{install, random};

/// How long a command waits for the current policy, when it has a stored one to go on.
pub const WAIT_FOR_POLICY: Duration = Duration::from_secs(2);

pub struct Uplink {
    state: State,
    pub device: Device,
    client: Client,
    /// A managed machine enrols again if the collector does not know it.
    may_return: bool,
}

/// What became of a batch, while the way to the collector was open.
pub enum Sent {
    Stored,
    /// These have taken its place in the spool.
    Halved(Vec<Batch>),
    /// Its one record does not get through. It stays in the spool, and the others can pass it.
    Held(Failure),
    /// The collector has refused its one record, which is counted.
    Dropped(Failure),
}

impl Uplink {
    pub fn open(state: &State) -> anyhow::Result<Self> {
        Self::refreshed(None, state)
    }

    /// As this device and no other.
    pub fn of(state: &State, device: Device) -> anyhow::Result<Self> {
        let client = Client::new(&device.setup.connection)?;
        Ok(Self { state: state.clone(), device, client, may_return: false })
    }

    /// Keeps the open connection, unless the device has changed meanwhile.
    pub fn refreshed(previous: Option<Self>, state: &State) -> anyhow::Result<Self> {
        let device = current_device(state)?;
        match previous {
            Some(uplink) if uplink.device == device => Ok(uplink),
            _ => Ok(Self { may_return: true, ..Self::of(state, device)? }),
        }
    }

    /// A record leaves the spool only on an answer that names its batch.
    pub fn send(&self, batch: &Batch, timeout: Duration) -> Result<Sent, Failure> {
        self.as_device(|device| self.send_as(device, batch, timeout))
    }

    fn send_as(&self, device: &Device, batch: &Batch, timeout: Duration) -> Result<Sent, Failure> {
        let spool = self.state.spool();
        let halve = || spool.halve(batch).map(Sent::Halved);
        let remove = || spool.remove_acknowledged(batch).map(|()| Sent::Stored);
        if batch.is_halving {
            return halve().map_err(Failure::unavailable);
        }
        let read = spool.read_batch(batch, device.first_seq);
        let Some(bytes) = read.map_err(Failure::unavailable)? else { return Ok(Sent::Stored) };

        let sent = match self.client.send_batch(&device.token, &batch.id, &bytes, timeout) {
            Ok(_) => remove(),
            Err(Failure::Refused(_)) if batch.records > 1 => halve(),
            Err(failure @ Failure::Refused(_)) => {
                spool.give_up(batch, DropReason::Refused).map(|()| Sent::Dropped(failure))
            }
            // Halving helps only if a batch with no records gets through.
            Err(failure) if failure.may_be_about_the_body() => {
                match (self.is_stored(device, batch, timeout), failure) {
                    (Ok(true), _) => remove(),
                    (Ok(false), _) if batch.records > 1 => halve(),
                    (Ok(false), failure) => Ok(Sent::Held(failure)),
                    (Err(_), Failure::TurnedAway(cause)) => {
                        return Err(Failure::unavailable(cause));
                    }
                    (Err(_), failure) => return Err(failure),
                }
            }
            Err(failure) => return Err(failure),
        };
        sent.map_err(Failure::unavailable)
    }

    /// An earlier attempt may have been stored and its answer lost. Halves would then repeat it.
    fn is_stored(&self, device: &Device, batch: &Batch, timeout: Duration) -> anyhow::Result<bool> {
        // One record is sent again under its own id, so for it only the way is in question.
        let id = if batch.records > 1 { batch.id.clone() } else { random::hex::<16>()? };
        Ok(self.client.send_batch(&device.token, &id, &Batch::inquiry(&id)?, timeout)?.duplicate)
    }

    /// Reports on this device and stores the policy. Returns the collector's time.
    pub fn check_in(&self, timeout: Duration) -> Result<i64, Failure> {
        self.as_device(|device| {
            let report = self.report(device).map_err(Failure::unavailable)?;
            let reply: CheckInReply =
                self.client.exchange(wire::CHECK_IN_PATH, &device.token, &report, timeout)?;
            self.state.save_policy(reply.policy, &device.setup).map_err(Failure::unavailable)?;
            Ok(reply.time_us)
        })
    }

    /// Makes the request once more if the collector has lost the device and another takes over.
    fn as_device<T>(&self, request: impl Fn(&Device) -> Result<T, Failure>) -> Result<T, Failure> {
        let outcome = request(&self.device);
        let Err(Failure::Unauthorized(Denial { fault: Some(fault), .. })) = &outcome else {
            return outcome;
        };
        if !self.may_return && *fault != TokenFault::Revoked {
            return outcome;
        }

        match successor(&self.state, &self.device, *fault) {
            Ok(Some(device)) => request(&device),
            Ok(None) => outcome,
            Err(error) => {
                let cause = format!("401: it is {fault}, and {error:#}");
                Err(Failure::Unauthorized(Denial { cause, fault: Some(*fault) }))
            }
        }
    }

    fn report(&self, device: &Device) -> anyhow::Result<CheckIn> {
        let spool = self.state.spool();
        let ledger = Ledger::load(&spool)?;
        let backlog = spool.backlog()?;
        let found = install::report(&self.state, device.enrolled_us);
        let mut agents = found.agents;
        for status in &mut agents {
            status.version = ledger.agent_version(&status.agent).or(status.version.take());
        }
        let managed = Managed::load().ok().flatten();
        let managed = managed.filter(|config| config.setup.connection == device.setup.connection);
        Ok(CheckIn {
            v: wire::VERSION,
            shim_version: SHIM_VERSION.to_owned(),
            os: std::env::consts::OS.to_owned(),
            agents,
            backlog_records: backlog.records,
            backlog_bytes: backlog.bytes,
            settled_seq: ledger.settled_seq(&spool)?.saturating_sub(device.first_seq),
            installation: managed.as_ref().and_then(Managed::installation),
            in_ci: device.setup.in_ci,
            uninstalled: found.uninstalled,
            unrecorded_agent: found.unrecorded.map(|turn| turn.agent.to_owned()),
            unrecorded_us: found.unrecorded.map(|turn| turn.ended_us),
            managed_token: managed.map(|config| config.enroll_token),
        })
    }
}
