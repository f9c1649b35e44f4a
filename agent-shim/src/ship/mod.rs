//! Moves records from the spool to the collector: in the background, or for `flush`.

mod claim;
mod client;
mod command_signs;
mod draft;
mod enrollment;
mod flush;
mod ledger;
mod link;
mod machine;
mod presence;
mod seal;
mod session;
mod shipper;
mod succession;
mod uplink;
mod watched;

pub use claim::{claim, serves_token};
pub use client::{Failure, certificates};
pub use draft::Draft;
pub use enrollment::{NOT_ENROLLED, enroll, parked_notice};
pub use flush::{DEFAULT_FLUSH_TIMEOUT, flush, has_seen_a_session, include_parked, send_inventory};
pub use ledger::Ledger;
pub use machine::report_machine;
pub use seal::{seal, seal_imported};
pub use session::Session;
pub use shipper::{ensure_shipper, run_shipper};
pub use succession::dismiss_shipper;
pub use uplink::{Uplink, WAIT_FOR_POLICY};
