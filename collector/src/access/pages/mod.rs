//! The pages about signing in, and about who may.

mod access;
mod account;
mod audit;
mod questions;
mod sign_in;

use super::SignIn;
use super::audit_entries::AuditItem;
use super::oidc;
use crate::web::{Access, Routes};
use std::sync::Arc;

pub fn routes() -> Routes<Arc<SignIn>> {
    Routes::default()
        .get("/sign-in", Access::Public, sign_in::show)
        .post("/sign-in", Access::Public, sign_in::submit)
        .get("/sign-in/oidc", Access::Public, sign_in::to_provider)
        .get(oidc::CALLBACK_PATH, Access::Public, sign_in::from_provider)
        .post("/sign-out", Access::Public, sign_in::sign_out)
        .get("/account", Access::READ, account::show)
        .post("/account/password", Access::READ, account::change_password)
        .post("/account/claim-code", Access::READ, account::new_claim_code)
        .post("/account/sign-out-everywhere", Access::READ, account::sign_out_everywhere)
        .merge(for_admins(), |state| &state.site)
}

fn for_admins() -> Routes {
    Routes::default()
        .get("/access", Access::ADMIN, access::show)
        .post("/access/tokens", Access::ADMIN, access::create_token)
        .post("/access/tokens/{id}/revoke", Access::ADMIN, access::revoke_token)
        .post("/access/accounts", Access::ADMIN, access::create_account)
        .post("/access/accounts/{id}/role", Access::ADMIN, access::set_role)
        .post("/access/accounts/{id}/password", Access::ADMIN, access::reset_password)
        .post("/access/accounts/{id}/remove", Access::ADMIN, access::remove_account)
        .get("/audit", Access::AUDIT, audit::show)
        .list::<AuditItem>(Access::AUDIT)
}
