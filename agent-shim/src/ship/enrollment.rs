//! How a machine becomes a device, and when it does so again by itself.
//!
//! Only a managed machine does, and never once it is revoked. Records that wait are parked before
//! the machine becomes a device of another collector, or of another person.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, ensure};
use hooktrail_core::wire::{self, EnrollRequest, Enrollment, TokenFault};
use sha2::{Digest, Sha256};

use super::client::Client;
use super::ledger::Ledger;
use super::seal::{seal_entries, unpark};
use super::uplink::Uplink;
use crate::files::Stamp;
use crate::spool::Role;
use crate::state::{self, Device, FORMAT, Managed, Rules, Setup, State};
use crate::{clock, files};

pub const SHIM_VERSION: &str = env!("CARGO_PKG_VERSION");
const ENROLL_TIMEOUT: Duration = Duration::from_secs(20);

/// Two databases behind one URL would otherwise gain a device with every other request.
const MAX_RETURNS: usize = 5;
const RETURNS_COUNT_FOR: Duration = Duration::from_secs(60 * 60);

/// In place of a collector's name, for the records that only a request takes out again.
const EARLIER_OWNER: &str = "earlier-owner";

pub const NOT_ENROLLED: &str = "not enrolled; run `hooktrail-shim install --url URL --token TOKEN`";
const REVOKED: &str = "this device was revoked; to enrol it again, run `hooktrail-shim install \
    --token TOKEN` with another token than the managed one";

pub fn enroll(state: &State, setup: Setup, enroll_token: &str) -> anyhow::Result<Device> {
    let earlier = state.device().ok().flatten();
    let is_managed = Managed::load()?.is_some_and(|managed| managed.enroll_token == enroll_token);
    let renewed = earlier.as_ref().filter(|_| is_managed);
    ensure!(renewed.is_none_or(|device| !device.revoked), REVOKED);

    let mut earlier_tokens = earlier.as_ref().map(tokens_until).unwrap_or_default();
    let known = |name: Option<String>| name.unwrap_or_else(|| "unknown".to_owned());
    let request = EnrollRequest {
        v: wire::VERSION,
        user: known(setup.user.clone().or_else(crate::platform::user_name)),
        host: known(setup.host.clone().or_else(|| whoami::hostname().ok())),
        os: std::env::consts::OS.to_owned(),
        shim_version: SHIM_VERSION.to_owned(),
        expires_in_seconds: setup.expires_in_seconds,
        last_token_digest: renewed.map(token_digest),
        earlier_token_digests: earlier_tokens.values().cloned().collect(),
        whole_machine: false,
    };
    let enrolled_us = clock::now_us();
    let reply: Enrollment = Client::new(&setup.connection)?
        .exchange(wire::ENROLL_PATH, enroll_token, &request, ENROLL_TIMEOUT)
        .with_context(|| format!("cannot enrol with {}", setup.connection.url))?;
    state.create().with_context(|| format!("cannot create {}", state.folder().display()))?;

    let collector = state::collector_of(&reply.policy);
    let other_collector =
        last_collector(state, earlier.as_ref(), &setup).filter(|last| *last != collector);
    let changed_hands = reply.changed_hands.unwrap_or_else(|| {
        let last_owner = earlier.as_ref().and_then(|device| device.owner.as_ref());
        let owners = last_owner.zip(reply.owner.as_ref());
        other_collector.is_none() && owners.is_some_and(|(last, new)| last != new)
    });

    // On a managed machine, what was recorded since the config changed is for the new device.
    let changed = Stamp::of(&Managed::path()).filter(|_| is_managed);
    let changed_us = changed.map(|stamp| stamp.modified_us);
    let since_us = earlier.as_ref().map_or(0, |device| device.enrolled_us);
    let until_us = changed_us.filter(|changed_us| *changed_us > since_us).unwrap_or(i64::MAX);
    if let Some(last) = &other_collector {
        park_waiting(state, last, until_us, None)?;
    } else if let Some(device) = earlier.clone().filter(|_| changed_hands) {
        // The URL may be new, and the old token still good there.
        let uplink = Uplink::of(state, Device { setup: setup.clone(), ..device })?;
        park_waiting(state, EARLIER_OWNER, until_us, Some(&uplink))?;
    }

    let spool = state.spool();
    if changed_hands {
        spool.repark(&collector, EARLIER_OWNER)?;
    }
    earlier_tokens.remove(&collector);
    let device = Device {
        v: FORMAT,
        id: reply.device_id,
        token: reply.token,
        enrolled_us,
        first_seq: Ledger::load(&spool)?.settled_seq(&spool)?,
        collector: Some(collector.clone()),
        owner: reply.owner,
        earlier_tokens,
        revoked: false,
        returned_us: earlier.map(|device| device.returned_us).unwrap_or_default(),
        setup,
    };
    state.save_device(&device)?;
    state.save_policy(reply.policy, &device.setup)?;
    if spool.parked_records() > 0 {
        unpark(&spool, ENROLL_TIMEOUT, |parked_for| parked_for == collector)?;
    }
    Ok(device)
}

fn token_digest(device: &Device) -> String {
    hex::encode(Sha256::digest(&device.token))
}

/// By collector, the digests of this device's token and of those before it.
fn tokens_until(device: &Device) -> BTreeMap<String, String> {
    let before = device.earlier_tokens.clone().into_iter().take(wire::MAX_EARLIER_TOKENS - 1);
    let mut tokens: BTreeMap<_, _> = before.collect();
    tokens
        .insert(device.collector.clone().unwrap_or_else(|| "unknown".into()), token_digest(device));
    tokens
}

/// The collector that the spool was filled for. `None` if that can only be the one of `setup`.
fn last_collector(state: &State, earlier: Option<&Device>, setup: &Setup) -> Option<String> {
    let named = earlier.and_then(|device| device.collector.clone());
    let has_moved = earlier.is_some_and(|own| own.setup.connection.url != setup.connection.url);
    named
        .or_else(|| state.rules().as_ref().map(Rules::collector))
        .or_else(|| has_moved.then(|| "unknown".to_owned()))
}

/// Also takes the transcripts' unread rows, which a full spool yields only round by round. What
/// `last_chance` can still deliver is not parked.
fn park_waiting(
    state: &State,
    parked_for: &str,
    until_us: i64,
    last_chance: Option<&Uplink>,
) -> anyhow::Result<()> {
    let spool = state.spool();
    let rules = state.rules().map_or_else(Rules::provisional, Ok)?;
    spool.adopt_abandoned()?;

    let mut records = 0;
    loop {
        seal_entries(&spool, &spool.ready_before(until_us)?, &rules, None, ENROLL_TIMEOUT, || ())?;
        let rows_wait = spool.is_full(&rules);
        let batches = spool.batches()?;
        if let Some(uplink) = last_chance {
            let _sending = files::lock(&spool.lock_path(Role::Sender), ENROLL_TIMEOUT)?;
            let _ =
                batches.iter().try_for_each(|batch| uplink.send(batch, ENROLL_TIMEOUT).map(drop));
        }

        records += spool.park(parked_for)?;
        if !rows_wait || batches.is_empty() {
            break;
        }
    }

    if records > 0 {
        warn!("{}", parked_notice(records));
    }
    Ok(())
}

pub fn parked_notice(records: u64) -> String {
    format!(
        "{records} record(s) were made for another collector or owner and stay on this machine; \
         `hooktrail-shim flush --include-parked` sends them as this device's"
    )
}

/// The device as it should be now. On a managed machine that may take an enrolment.
pub fn current_device(state: &State) -> anyhow::Result<Device> {
    let Some(managed) = Managed::load()? else {
        return state.device()?.context(NOT_ENROLLED);
    };
    let _lock = lock_enrollment(state)?;
    match state.device().ok().flatten() {
        Some(device) if device.fits(&managed.setup) => {
            Ok(Device { setup: managed.setup, ..device })
        }
        _ => enroll(state, managed.setup, &managed.enroll_token),
    }
}

/// Acts on the collector's word that it does not take `device`. Returns the one to use instead.
pub fn successor(
    state: &State,
    device: &Device,
    fault: TokenFault,
) -> anyhow::Result<Option<Device>> {
    let _lock = lock_enrollment(state)?;
    let Some(mut stored) = state.device()? else { return Ok(None) };
    let url = &device.setup.connection.url;
    if stored.token != device.token {
        return Ok(Some(stored).filter(|stored| stored.setup.connection.url == *url));
    }
    if fault == TokenFault::Revoked {
        // Only once: `install` takes no lock, and may be saving the next device by now.
        if !stored.revoked {
            state.save_device(&Device { revoked: true, ..stored })?;
        }
        return Ok(None);
    }
    let Some(managed) = Managed::load()?.filter(|managed| managed.setup.connection.url == *url)
    else {
        return Ok(None);
    };

    stored.returned_us.retain(|time_us| clock::age(*time_us) < RETURNS_COUNT_FOR);
    ensure!(
        stored.returned_us.len() < MAX_RETURNS,
        "it has forgotten this device {MAX_RETURNS} times in an hour; do all collectors at this \
         URL share one database?"
    );
    let mut returned = enroll(state, managed.setup, &managed.enroll_token)?;
    returned.returned_us = [stored.returned_us, vec![returned.enrolled_us]].concat();
    state.save_device(&returned)?;
    Ok(Some(returned))
}

fn lock_enrollment(state: &State) -> anyhow::Result<File> {
    let lock = files::lock(&state.spool().lock_path(Role::Enroller), ENROLL_TIMEOUT)?;
    lock.context("another hooktrail-shim is enrolling")
}
