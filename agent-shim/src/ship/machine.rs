//! A managed install reports as a device of its own, so that it shows before anybody has used an
//! agent, and so does its removal, after which no hook is left to wake a user's shim.
//!
//! That device sends no records, and no user's shim ever has its token.

use std::time::Duration;

use hooktrail_core::wire::{
    self, AgentStatus, CheckIn, CheckInReply, EnrollRequest, Enrollment, TokenFault,
};
use serde::{Deserialize, Serialize};

use super::client::{Client, Denial, Failure};
use super::enrollment::SHIM_VERSION;
use crate::files;
use crate::state::{FORMAT, Managed};

/// An image may be built with no network, and must not wait long to learn that.
const TIMEOUT: Duration = Duration::from_secs(5);
/// The collector takes this account for nobody in particular.
const SHARED_ACCOUNT: &str = "root";

#[derive(Serialize, Deserialize)]
struct MachineDevice {
    v: u32,
    url: String,
    installation: Option<String>,
    token: String,
}

/// `agents` are those that still have managed hooks. With none, the install is reported as removed.
pub fn report_machine(managed: &Managed, agents: Vec<AgentStatus>) -> anyhow::Result<()> {
    let connection = &managed.setup.connection;
    let client = Client::new(connection)?;
    let report = CheckIn {
        v: wire::VERSION,
        shim_version: SHIM_VERSION.to_owned(),
        os: std::env::consts::OS.to_owned(),
        installation: managed.installation(),
        in_ci: managed.setup.in_ci,
        uninstalled: agents.is_empty(),
        agents,
        ..CheckIn::default()
    };
    let check_in = |token: &str| {
        client.exchange::<CheckInReply>(wire::CHECK_IN_PATH, token, &report, TIMEOUT).map(drop)
    };

    let stored: Option<MachineDevice> = files::load_json(&Managed::device_path()).ok().flatten();
    let is_current = |device: &MachineDevice| {
        device.url == connection.url && device.installation == report.installation
    };
    if let Some(device) = stored.filter(is_current) {
        match check_in(&device.token) {
            // As after a restore. One that was revoked does not come back by itself.
            Err(Failure::Unauthorized(Denial { fault: Some(TokenFault::Unknown), .. })) => {}
            outcome => return Ok(outcome?),
        }
    }

    let token = enroll(&client, managed)?;
    let (url, installation) = (connection.url.clone(), report.installation.clone());
    let device = MachineDevice { v: FORMAT, url, installation, token };
    files::save_json(&Managed::device_path(), &device)?;
    Ok(check_in(&device.token)?)
}

fn enroll(client: &Client, managed: &Managed) -> Result<String, Failure> {
    let host = managed.setup.host.clone().or_else(|| whoami::hostname().ok());
    let request = EnrollRequest {
        v: wire::VERSION,
        user: managed.setup.user.clone().unwrap_or_else(|| SHARED_ACCOUNT.to_owned()),
        host: host.unwrap_or_else(|| "unknown".to_owned()),
        os: std::env::consts::OS.to_owned(),
        shim_version: SHIM_VERSION.to_owned(),
        expires_in_seconds: None,
        last_token_digest: None,
        earlier_token_digests: Vec::new(),
        whole_machine: true,
    };

    let reply: Enrollment =
        client.exchange(wire::ENROLL_PATH, &managed.enroll_token, &request, TIMEOUT)?;
    Ok(reply.token)
}
