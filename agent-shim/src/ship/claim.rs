//! Tells the collector whose this machine is.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hooktrail_core::wire::{self, ClaimReply, ClaimRequest};

use super::client::Client;
use super::enrollment::{NOT_ENROLLED, current_device};
use super::flush::{DEFAULT_FLUSH_TIMEOUT, flush};
use crate::state::{Device, State};

const TIMEOUT: Duration = Duration::from_secs(20);

/// `hooktrail-shim claim`.
pub fn claim(state: &State, secret: &str) -> anyhow::Result<()> {
    ensure!(state.is_set_up(), NOT_ENROLLED);
    let device = current_device(state)?;
    let reply = present(&device, secret).context("cannot claim this machine")?;
    match reply.owner {
        Some(owner) => announce(&device, &owner),
        None if reply.taken => {
            bail!("device {} is somebody else's; an admin can move it", device.id)
        }
        None => bail!("that token is tied to nobody; get a code on the dashboard's account page"),
    }
    Ok(())
}

/// For a reinstall with a token. Tells whether the device can stay: one that is somebody else's
/// keeps their sessions, and the machine must enrol anew.
pub fn serves_token(state: &State, device: &Device, token: &str) -> anyhow::Result<bool> {
    match present(device, token) {
        Ok(ClaimReply { taken: true, .. }) => {
            say!("Device {} is somebody else's, and keeps what it has recorded.", device.id);
            flush(state, DEFAULT_FLUSH_TIMEOUT).context("their records must be delivered first")?;
            return Ok(false);
        }
        Ok(ClaimReply { owner: Some(owner), .. }) => announce(device, &owner),
        Ok(_) => {}
        Err(error) => warn!("the token has changed nothing: {error:#}"),
    }
    Ok(true)
}

fn present(device: &Device, secret: &str) -> anyhow::Result<ClaimReply> {
    let secret = hooktrail_core::text::strip_bom(secret).trim().to_owned();
    let request = ClaimRequest { v: wire::VERSION, secret };
    let client = Client::new(&device.setup.connection)?;
    Ok(client.exchange(wire::CLAIM_PATH, &device.token, &request, TIMEOUT)?)
}

fn announce(device: &Device, owner: &str) {
    let owner = owner.replace(char::is_control, "");
    say!("Device {} belongs to {owner}, who can read all its sessions.", device.id);
}
