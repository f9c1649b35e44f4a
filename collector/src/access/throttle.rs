//! Limits failed sign-ins. The counts are in the database, so all collectors share them.
//!
//! Nobody can be shut out from elsewhere: a right token or an OIDC sign-in is never refused, and
//! at the address where an account last signed in only failures on its own name count.

use super::accounts::Account;
use super::tables;
use crate::base::Error;
use crate::base::clock::{self, MINUTE_US};
use crate::base::text;
use crate::identity::tokens;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::web::Address;

const WINDOW_MINUTES: i64 = 15;
const FAILURES_OF_A_NAME_AT_AN_ADDRESS: i64 = 10;
const FAILURES_OF_A_NAME: i64 = 50;
const FAILURES_AT_AN_ADDRESS: i64 = 50;

/// The counters that one attempt adds to, each with its limit.
pub(super) struct Attempt(Vec<(Vec<u8>, i64)>);

impl Attempt {
    /// For tokens and OIDC, which cannot be guessed: it keeps their failures from filling the log.
    pub fn nameless(address: Address) -> Self {
        Self(vec![counter(&address.subscriber(), None, FAILURES_OF_A_NAME_AT_AN_ADDRESS)])
    }

    /// A name's failures count against its present password, so that setting another lifts a lock.
    pub fn at_password(address: Address, name: &str, account: Option<&Account>) -> Self {
        let hash = account.and_then(|account| account.password_hash.as_deref());
        let last_signed_in_from = account.and_then(|account| account.signed_in_from.as_deref());
        let name = format!("{} {}", text::fold(name), hash.unwrap_or_default());
        let address = address.subscriber();

        let mut counters = vec![counter(&address, Some(&name), FAILURES_OF_A_NAME_AT_AN_ADDRESS)];
        if last_signed_in_from != Some(&address) {
            counters.push(counter("*", Some(&name), FAILURES_OF_A_NAME));
            counters.push(counter(&format!("{address}*"), None, FAILURES_AT_AN_ADDRESS));
        }
        Self(counters)
    }

    /// Counts a failure in advance, so that attempts made at once cannot pass the limit together.
    pub async fn begin(&self, store: &Store) -> Result<(), Error> {
        let now_us = clock::now_us();
        // A counter that ends later than this was begun under a clock that was ahead.
        let latest_us = now_us + 2 * WINDOW_MINUTES * MINUTE_US;
        let spent = self.0.iter().map(|(digest, limit)| {
            let running = sql!("expires_us > ? AND expires_us <= ?", now_us, latest_us);
            sql!("(digest = ? AND failures >= ? AND ?)", &digest[..], *limit, running)
        });
        let spent = sql!("SELECT COUNT(*) FROM sign_in_failures WHERE ?", Sql::join(spent, " OR "));
        // Reading first keeps a flood of refusals away from the writer.
        if store.read().await?.value::<i64>(spent).await? > 0 {
            return Err(too_many());
        }
        let mut db = store.write_each().await?;
        tables::forget_failures(&mut db, now_us, latest_us).await?;
        for (digest, limit) in &self.0 {
            let expires_us = now_us + WINDOW_MINUTES * MINUTE_US;
            if !tables::count_failure(&mut db, digest, *limit, expires_us).await? {
                return Err(too_many());
            }
        }
        Ok(())
    }

    pub async fn succeeded(&self, db: &mut Db) -> sqlx::Result<()> {
        for (digest, _) in &self.0 {
            tables::uncount_failure(db, digest).await?;
        }
        Ok(())
    }
}

/// A digest, because people type their password into the field for the name.
fn counter(address: &str, name: Option<&str>, limit: i64) -> (Vec<u8>, i64) {
    (tokens::digest(&format!("{address} {name:?}")), limit)
}

fn too_many() -> Error {
    let message = format!("too many sign-ins have failed; wait up to {WINDOW_MINUTES} minutes");
    Error::Throttled(message)
}
