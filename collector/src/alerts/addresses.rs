//! Where each person is reached on the personal channels. People set their own; admins, anyone's.

use super::Channel;
use crate::base::ids::PersonId;
use crate::identity::people;
use crate::sql;
use crate::store::Db;

/// In place of an address: the person wants nothing from this channel.
pub(super) const OFF: &str = "off";

/// The person's own address, or else the channel's default for them.
pub(super) async fn of(
    db: &mut Db,
    channel: &Channel,
    person_id: Option<PersonId>,
    name: Option<&str>,
) -> sqlx::Result<Option<String>> {
    let Some(person_id) = person_id else { return Ok(None) };
    // A name that is only claimed would lead to a namesake's inbox.
    if people::is_stand_in(db, person_id).await? {
        return Ok(None);
    }
    let own = stored(db, channel, Some(person_id)).await?;
    let default = || {
        let address = channel.default_address(name?)?;
        channel.check_address(&address).is_ok().then_some(address)
    };
    Ok(own.or_else(default).filter(|address| address != OFF))
}

pub(super) async fn stored(
    db: &mut Db,
    channel: &Channel,
    person_id: Option<PersonId>,
) -> sqlx::Result<Option<String>> {
    let query = sql!(
        "SELECT address FROM alert_addresses WHERE person_id = ? AND channel = ?",
        person_id,
        &channel.name,
    );
    Ok(db.optional(query).await?.map(|(address,)| address))
}
