//! Who may do what: sign-in, roles, tokens, the audit trail, devices and deployment.

mod browser;
mod sign_in;
