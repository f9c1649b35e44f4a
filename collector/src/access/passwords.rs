//! Passwords, hashed with Argon2id off the async threads.

use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::base::Error;
use crate::base::random;

pub const MIN_CHARACTERS: usize = 12;
const MAX_BYTES: usize = 1_024;
const MAX_WAIT: Duration = Duration::from_secs(20);

/// One hash at a time, so that a flood of sign-ins takes one core and 19 MiB from ingest.
static TURN: Semaphore = Semaphore::const_new(1);

pub fn generate() -> String {
    [(); 4].map(|()| hex::encode(random::bytes::<3>())).join("-")
}

pub async fn hash(password: String) -> Result<String, Error> {
    if password.chars().count() < MIN_CHARACTERS || password.len() > MAX_BYTES {
        return Err(Error::refused(format!(
            "a password needs at least {MIN_CHARACTERS} characters and at most {MAX_BYTES} bytes"
        )));
    }
    let hash = in_turn(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hash.map_err(Error::internal)?.to_string())
}

/// Takes as long with no hash, so that the time does not tell which accounts exist.
pub(super) async fn matches(password: String, hash: Option<String>) -> Result<bool, Error> {
    in_turn(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
            false
        }
    })
    .await
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    let turn = tokio::time::timeout(MAX_WAIT, TURN.acquire()).await.map_err(|_| Error::Busy)?;
    let working = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    working.await.map_err(Error::internal)
}
