//! Signing in, accounts, and the pages about who may do what.

pub mod accounts;
mod audit_entries;
mod audit_names;
pub mod oidc;
mod pages;
pub mod passwords;
mod settings;
mod sign_ins;
pub mod tables;
mod throttle;

pub use pages::routes;
pub use settings::Settings;

use crate::web::Site;

/// What signing in and out needs.
pub struct SignIn {
    pub site: Site,
    pub settings: Settings,
    pub provider: oidc::Provider,
}
