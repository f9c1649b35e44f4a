//! Signing in, accounts, and the pages about who may do what.

pub mod accounts;
mod audit_entries;
pub mod oidc;
mod pages;
pub mod passwords;
mod settings;
mod sign_ins;
mod throttle;

pub use pages::routes;
pub use settings::Settings;

use crate::sql;
use crate::store::Db;
use crate::web::Site;

/// What signing in and out needs.
pub struct SignIn {
    pub site: Site,
    pub settings: Settings,
    pub provider: oidc::Provider,
}

/// For erasure: removes a person's accounts and sign-ins, and revokes their tokens, which lose
/// their names. The tokens' rows stay, because the chain covers their ids.
pub async fn forget_person(db: &mut Db, person_id: i64) -> sqlx::Result<()> {
    let theirs = sql!("token_id IN (SELECT id FROM tokens WHERE person_id = ?)", person_id);
    db.run(sql!("DELETE FROM sign_ins WHERE ?", theirs.clone())).await?;
    db.run(sql!("DELETE FROM sign_on_subjects WHERE ?", theirs.clone())).await?;
    db.run(sql!("DELETE FROM accounts WHERE ?", theirs)).await?;
    let blank = sql!(
        "UPDATE tokens SET name = 'erased', person_id = NULL, revoked_us = COALESCE(revoked_us, ?)
         WHERE person_id = ?",
        crate::base::clock::now_us(),
        person_id,
    );
    db.run(blank).await.map(drop)
}
