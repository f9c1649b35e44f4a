//! Why retention keeps what the rules would remove.

use std::fmt;

use super::Policy;
use super::Setup;
use super::horizon::{Horizon, Unread};
use super::memory::{Memory, Missing};
use crate::base::clock::{self, DAY_US, MINUTE_US};
use crate::store::Db;
use crate::web::show;
use crate::worker::{Reading, Timekeeper};

/// A computer that is off over a long weekend needs nobody's attention.
const LONGEST_MINOR_JUMP_US: i64 = 4 * DAY_US;
/// Nor does a delay of less than this part of the shortest lifetime.
const MINOR_DELAY_DIVISOR: i64 = 20;
/// Followers are always a moment behind.
const LONGEST_MINOR_WAIT_US: i64 = MINUTE_US;

/// It prints as sentences that say what is wrong, and what to do.
pub struct Hindrance {
    pub obstacle: Obstacle,
    /// It is slight, and will pass by itself.
    pub minor: bool,
}

pub enum Obstacle {
    Config(Missing),
    Clock(Reading),
    Follower { name: String, first_unread: i64 },
}

/// Whatever holds retention back enough to need attention. It only reads, and little.
pub async fn held_back(
    db: &mut Db,
    setup: &Setup,
    timekeeper: &Timekeeper,
) -> sqlx::Result<Vec<Hindrance>> {
    let mut all = hindrances(db, setup, timekeeper).await?;
    all.retain(|hindrance| !hindrance.minor);
    Ok(all)
}

/// The minor ones too.
pub async fn hindrances(
    db: &mut Db,
    setup: &Setup,
    timekeeper: &Timekeeper,
) -> sqlx::Result<Vec<Hindrance>> {
    let shortest_us = Policy::of(setup).lifetimes_us().first().copied().unwrap_or(i64::MAX);
    let mut all = Vec::new();

    if let Err(missing) = Memory::load(db).await?.check_lifetimes(setup) {
        all.push(Hindrance { obstacle: Obstacle::Config(missing), minor: false });
    }

    let time = timekeeper.read(db).await?;
    if time.jump_us() != 0 {
        let bearable_us = LONGEST_MINOR_JUMP_US.min(shortest_us / MINOR_DELAY_DIVISOR);
        let minor = time.jump_us().abs() <= bearable_us;
        all.push(Hindrance { obstacle: Obstacle::Clock(time), minor });
    }

    let horizon = Horizon::read(db).await?;
    if let Some(unread) = Unread::after(db, horizon.position).await? {
        let overdue_us = (time.now_us() - unread.received_us).saturating_sub(shortest_us);
        if overdue_us > 0 {
            let first_unread = horizon.position + 1;
            let obstacle = Obstacle::Follower { name: horizon.follower, first_unread };
            all.push(Hindrance { obstacle, minor: overdue_us <= LONGEST_MINOR_WAIT_US });
        }
    }
    Ok(all)
}

impl fmt::Display for Hindrance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.obstacle {
            Obstacle::Config(missing) => {
                write!(formatter, "Nothing is removed, because {missing}.")
            }
            Obstacle::Clock(time) => {
                let (direction, doubt) = match time.jump_us() {
                    ..0 => ("before", "The clock may be wrong"),
                    _ => ("after", "Either the clock is wrong or no collector ran"),
                };
                write!(
                    formatter,
                    "The clock says {}, which is {} {direction} the time that the collector has \
                     counted. {doubt}, so ages go by the earlier time. If the clock is right, run \
                     `hooktrail retention confirm-clock`, or leave the collector running for {}.",
                    clock::rfc3339(time.clock_us),
                    show::duration(time.jump_us().abs()),
                    show::duration(time.probation_left_us()),
                )
            }
            Obstacle::Follower { name, first_unread } => write!(
                formatter,
                "Records from {first_unread} on are kept until the {name} have dealt with them, \
                 which needs a running collector."
            ),
        }
    }
}
