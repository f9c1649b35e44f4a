//! Merges, which reach the alerts' settings as well as the people themselves.

use crate::base::{Error, text};
use crate::identity::{merges, people};
use crate::store::{Db, Store};
use crate::{alerts, log};

/// An alias that nobody has yet is only added.
pub async fn merge(store: &Store, from: &str, into: &str, actor: &str) -> Result<(), Error> {
    let (from, into) = (text::name(from.trim()), text::name(into.trim()));
    if from.is_empty() {
        return Err(Error::Refused("the alias to merge is empty".to_owned()));
    }

    let mut db = log::begin_change(store).await?;
    let into_id = people::find(&mut db, &into).await?;
    let into_id = into_id.ok_or_else(|| Error::Refused(format!("nobody is called {into}")))?;
    join(&mut db, &from, (into_id, &into), actor).await?;
    Ok(db.commit().await?)
}

/// As [`merge`], under the chain's lock.
pub async fn join(
    db: &mut Db,
    from: &str,
    (into_id, into): (i64, &str),
    actor: &str,
) -> sqlx::Result<()> {
    match people::find(db, from).await? {
        None => people::add_alias(db, from, (into_id, into), actor).await,
        Some(from_id) if from_id == into_id => Ok(()),
        Some(from_id) => {
            let addresses = alerts::merge_people(db, from_id, into_id).await?;
            merges::merge(db, from_id, into_id, addresses, actor).await
        }
    }
}

pub async fn unmerge(store: &Store, name: &str, actor: &str) -> Result<(), Error> {
    let mut db = log::begin_change(store).await?;
    let parted = merges::undo(&mut db, name, actor).await?;
    alerts::part_people(&mut db, parted).await?;
    Ok(db.commit().await?)
}
