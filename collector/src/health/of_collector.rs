//! Concerns about the collector's own work: analysing, proving, exporting and alerting.

use hooktrail_detection::RuleSet;

use super::{Concern, Kind, RECENT_DAYS, RECENT_US};
use crate::alerts::{Channel, ChannelState};
use crate::base::clock::{self, MINUTE_US};
use crate::export::{self, Export};
use crate::findings::rules::{count_unchecked, page_of};
use crate::log::{Lag, Writer};
use crate::proof::verify::Verification;
use crate::retention::{self, Retention};
use crate::store::Db;
use crate::web::show;
use crate::worker::{Status, Workers};

/// Followers take a record in within a second. Past this, pages no longer show the present.
const TOLERATED_LAG_US: i64 = MINUTE_US;
/// Of the rules that were skipped. The list of rules marks them all.
const LISTED_RULES: usize = 10;

pub(super) async fn followers(db: &mut Db) -> sqlx::Result<Vec<Concern>> {
    let lags = Lag::of_all(db).await?;
    let behind = lags.into_iter().filter(|lag| lag.age_us() > TOLERATED_LAG_US);

    let concern = |lag: Lag| {
        let (follower, age) = (&lag.follower, show::duration(lag.age_us()));
        let records = show::counted(lag.records, "record");
        Concern::new(
            Kind::FollowerBehind,
            lag.records,
            format!("The {follower} are {age} behind the log"),
            format!("They have yet to read {records}, so something may be missing here."),
        )
        .about(follower)
    };
    Ok(behind.map(concern).collect())
}

pub(super) async fn writing(log: &Writer) -> Vec<Concern> {
    let Err(cause) = log.check().await else { return Vec::new() };

    let title = "The collector cannot store records".to_owned();
    let explanation = format!("Shims keep theirs until it can: {cause}.");
    vec![Concern::new(Kind::CannotWrite, 1, title, explanation)]
}

/// Those of this collector. One failure is no news, since the next try usually works.
pub(super) fn jobs(workers: &Workers) -> Vec<Concern> {
    let concern = |(name, status): (String, Status)| {
        let failing = status.failing.filter(|failing| failing.failures > 1)?;
        let title = format!("The job “{name}” keeps failing");
        Some(Concern::new(Kind::JobFailing, 1, title, failing.error).about(&name))
    };
    workers.statuses().into_iter().filter_map(concern).collect()
}

pub(super) async fn retention(db: &mut Db, retention: &Retention) -> sqlx::Result<Vec<Concern>> {
    let hindrances = retention::held_back(db, &retention.setup, &retention.timekeeper).await?;
    let causes: Vec<String> = hindrances.iter().map(ToString::to_string).collect();

    let title = "Retention is held back".to_owned();
    let concern = Concern::new(Kind::RetentionHeld, causes.len() as i64, title, causes.join(" "));
    Ok(vec![concern.shown_at("/retention")])
}

pub(super) async fn verification(db: &mut Db) -> sqlx::Result<Vec<Concern>> {
    let problems = Verification::last(db).await?.map_or(0, |last| last.problems as i64);

    let title = "The log failed its verification".to_owned();
    let explanation = format!(
        "It found {}: records may have been changed or removed.",
        show::counted(problems, "problem")
    );
    Ok(vec![Concern::new(Kind::LogNotWhole, problems, title, explanation).shown_at("/verify")])
}

pub(super) async fn exports(db: &mut Db, exports: &[Export]) -> sqlx::Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for export in exports {
        let status = export::Status::read(db, export).await?;
        let name = &status.name;
        let mut add = |concern: Concern| concerns.push(concern.about(name).shown_at("/exports"));

        let waiting = show::counted(status.lag_records, "record");
        match status.state {
            export::State::Ok => {}
            export::State::Failing => add(Concern::new(
                Kind::ExportFailing,
                1,
                format!("The export {name} is failing"),
                format!("{waiting} to go: {}.", status.last_error.as_deref().unwrap_or_default()),
            )),
            export::State::Behind => add(Concern::new(
                Kind::ExportBehind,
                status.lag_records,
                format!("The export {name} is {} behind", show::duration(status.lag_us())),
                format!("{waiting} to go."),
            )),
        }

        let lost = export::count_lost(db, name, clock::now_us() - RECENT_US).await?;
        add(Concern::new(
            Kind::ExportLost,
            lost,
            format!("The export {name} lost {}", show::counted(lost, "item")),
            format!(
                "In the last {RECENT_DAYS} days, they were removed before they were sent, or the \
                 receiver refused them."
            ),
        ));
    }
    Ok(concerns)
}

pub(super) async fn channels(db: &mut Db, channels: &[Channel]) -> sqlx::Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for channel in channels {
        let state = ChannelState::read(db, channel).await?;
        let Some(error) = state.error else { continue };

        let title = format!("The alert channel {} is failing", channel.name);
        let explanation = format!("Alerts are not reaching it: {error}.");
        let concern = Concern::new(Kind::ChannelFailing, 1, title, explanation);
        concerns.push(concern.about(&channel.name).shown_at("/alerts"));
    }
    Ok(concerns)
}

pub(super) fn reload(refusal: Option<String>) -> Vec<Concern> {
    let concern = |cause: String| {
        let title = "The settings could not be reloaded".to_owned();
        let explanation = format!("The earlier rules, alerts and exports stay in force: {cause}");
        Concern::new(Kind::ReloadRefused, 1, title, explanation)
    };
    refusal.map(concern).into_iter().collect()
}

/// A rule that has been taken out is no concern any more.
pub(super) async fn rules(db: &mut Db, rules: &RuleSet) -> sqlx::Result<Vec<Concern>> {
    let counts = count_unchecked(db).await?;
    let concern = |records: i64, title: String| {
        let counted = show::counted(records, "record");
        let explanation = format!("{counted} of the last week may hold something that was missed.");
        Concern::new(Kind::RulesSkipped, records, title, explanation)
    };

    let skipped = rules.rules().filter_map(|rule| {
        let records = *counts.get(&rule.id)?;
        let title = format!("The rule “{}” went past a limit", show::plain(&rule.title));
        Some(concern(records, title).about(&rule.id).shown_at(page_of(&rule.id)))
    });
    let title = "Some records were too large for the rules to check whole";
    let too_large = counts.get("").map(|records| concern(*records, title.to_owned()));
    Ok(skipped.take(LISTED_RULES).chain(too_large).collect())
}
