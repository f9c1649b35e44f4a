//! Moves records from the spool to the collector: in the background, or for `flush`.

mod claim;
mod client;
mod draft;
mod enrollment;
mod flush;
mod ledger;
mod link;
mod seal;
mod session;
mod shipper;
mod uplink;

pub use claim::{claim, serves_token};
pub use client::{Failure, certificates};
pub use enrollment::{enroll, parked_notice};
pub use flush::{DEFAULT_FLUSH_TIMEOUT, flush, include_parked};
pub use shipper::{ensure_shipper, run_shipper};
pub use uplink::{Uplink, WAIT_FOR_POLICY};
