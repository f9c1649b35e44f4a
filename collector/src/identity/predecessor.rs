//! The device that a machine was before it enrolled again. It shows that by the digest of that
//! device's token, which no namesake has.

use hooktrail_core::wire::{self, EnrollRequest};

use super::owners::{Basis, Machine, Owner};
use crate::base::ids::DeviceId;
use crate::base::text;
use crate::sql;
use crate::store::Db;

pub struct Predecessor {
    machine: Machine,
    is_revoked: bool,
    /// The machine enrols from its managed config, with nobody at the keyboard.
    returns_by_itself: bool,
}

#[derive(sqlx::FromRow)]
struct EarlierToken {
    device_id: DeviceId,
    revoked_us: Option<i64>,
}

impl Predecessor {
    pub async fn of(db: &mut Db, request: &EnrollRequest) -> sqlx::Result<Option<Self>> {
        let shown = request.last_token_digest.iter().chain(&request.earlier_token_digests);
        let shown = shown.take(wire::MAX_EARLIER_TOKENS + 1);
        let digests: Vec<_> = shown.filter_map(|digest| hex::decode(digest).ok()).collect();

        for digest in digests {
            let query = "SELECT device_id, revoked_us FROM tokens
                         WHERE digest = ? AND device_id IS NOT NULL";
            let token: Option<EarlierToken> = db.optional(sql!(query, digest)).await?;
            let Some(token) = token else { continue };

            let machine = Machine::select(db, sql!("id = ?", token.device_id)).await?.pop();
            return Ok(machine.map(|machine| Self {
                machine,
                is_revoked: token.revoked_us.is_some(),
                returns_by_itself: request.last_token_digest.is_some(),
            }));
        }
        Ok(None)
    }

    pub fn device_id(&self) -> DeviceId {
        self.machine.id
    }

    /// The owner that the new device takes over. A revoked device may be in anybody's hands, and
    /// another account is another person's.
    pub fn bequest(&self, account: &str, token_is_tied: bool) -> Option<Owner> {
        let Machine { person_id, basis, .. } = self.machine;
        let stands = match basis {
            Basis::Name => false,
            Basis::Claim | Basis::Admin | Basis::Disowned => {
                !token_is_tied || self.returns_by_itself
            }
            Basis::Token | Basis::Managed | Basis::FirstStart => !token_is_tied,
        };
        let is_same_user = !self.is_revoked && self.has_account(account);
        (stands && is_same_user).then_some(Owner { person_id, basis })
    }

    /// Whether what it recorded is not for the new device's owner to read.
    pub fn changes_hands(&self, owner: Owner, account: &str) -> bool {
        match self.machine.owner_id() {
            // The first machine's owner is only its account's name, which a tied token overrules.
            Some(earlier_id) if self.machine.basis != Basis::FirstStart => {
                owner.proven_id() != Some(earlier_id)
            }
            earlier_id => {
                let is_same_person = earlier_id.is_some() && earlier_id == owner.proven_id();
                !is_same_person && !self.has_account(account)
            }
        }
    }

    fn has_account(&self, account: &str) -> bool {
        !self.machine.is_erased() && text::fold(&self.machine.account) == text::fold(account)
    }
}

/// The owner of the collector's first machine, if that has this account and host, and has reported
/// its own uninstall. That deleted its token, so it cannot show more.
pub async fn of_uninstalled_first_machine(
    db: &mut Db,
    account: &str,
    host: &str,
) -> sqlx::Result<Option<Owner>> {
    let uninstalled = sql!(
        "id = (SELECT MAX(id) FROM devices WHERE basis = ?)
         AND account = ? AND host = ? AND uninstalled",
        Basis::FirstStart.as_str(),
        account,
        host,
    );
    let first = Machine::select(db, uninstalled).await?.pop();
    Ok(first.map(|first| Owner { person_id: first.person_id, basis: first.basis }))
}
