//! The made-up company's roster, and the machines of those who do not report as they should.

use hooktrail_core::wire::CheckIn;

use super::fleet::Fleet;
use super::machine::{Agent, Machine, Profile};
use crate::base::clock::{self, DAY_US, HOUR_US};
use crate::fleet::roster::{self, Options, RosterFile};
use crate::identity::devices;
use crate::store::Store;

const ROSTER: &str = "\
Name,Email,Account,Team
Ana Lima,ana@example.com,ana,Shop
Bo Berg,bo@example.com,bo,Search
Chen Wei,chen@example.com,chen,Billing
Dara Nolan,dara@example.com,dara,Platform
Eli Stern,eli@example.com,eli,Search
Femi Ade,femi@example.com,femi,Platform
Gus Moreau,gus@example.com,gus,Website
Hana Sato,hana@example.com,hana,Billing
Ivo Kral,ivo@example.com,ivo,Shop
Jun Park,jun@example.com,jun,Platform
Kai Weber,kai@example.com,kai,Website
Lena Fors,lena@example.com,lena,Search
Mira Shah,mira@example.com,mira,Billing
";

const fn laptop(user: &'static str, host: &'static str) -> Profile {
    let agent = Agent::ClaudeCode;
    Profile { user, host, os: "macos", agent, projects: &[], wrapped: true, trouble: None }
}

static UNRECORDED: Profile = laptop("hana", "demo-mac-9");
static UNINSTALLED: Profile = laptop("ivo", "demo-mac-10");
static OUTDATED: Profile = laptop("jun", "demo-mac-11");
static SILENT: Profile = laptop("kai", "demo-mac-12");

pub async fn fill(store: &Store, fleet: &Fleet, token: &str) -> anyhow::Result<()> {
    let now_us = clock::now_us();
    let enroll = async |profile| {
        let machine = Machine::enroll(fleet.uplink.clone(), token, profile).await?;
        devices::backdate(&mut store.write_each().await?, machine.id, now_us - 30 * DAY_US).await?;
        anyhow::Ok(machine)
    };

    let machine = enroll(&UNRECORDED).await?;
    let unrecorded_agent = Some(Agent::ClaudeCode.to_string());
    let unrecorded_us = Some(now_us - 3 * HOUR_US);
    machine.send_report(&CheckIn { unrecorded_agent, unrecorded_us, ..machine.report() }).await?;

    let machine = enroll(&UNINSTALLED).await?;
    machine.send_report(&CheckIn { uninstalled: true, agents: vec![], ..machine.report() }).await?;

    let machine = enroll(&OUTDATED).await?;
    machine.send_report(&CheckIn { shim_version: "0.0.9".to_owned(), ..machine.report() }).await?;

    // No request can come from the past.
    let machine = enroll(&SILENT).await?;
    let (report, then_us) = (machine.report(), now_us - 12 * DAY_US);
    devices::check_in(&mut store.write_each().await?, machine.id, &report, then_us, 0).await?;

    let file = RosterFile::read(ROSTER.as_bytes(), Options::default())?;
    roster::import(store, &file, "demo").await?;
    Ok(())
}
