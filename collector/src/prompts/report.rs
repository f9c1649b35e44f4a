//! The one answer that the page and the API both give.

use std::cmp::Reverse;

use hooktrail_core::words;
use hooktrail_permissions::suggest::{Obstacle, Suggestion, Warning};
use schemars::JsonSchema;
use serde::Serialize;

use super::ask_rules::AskRules;
use super::check::{self, Check};
use super::history::{self, Mention, Objections, Totals};
use super::ranking::{self, Asked, Figures, Ranked, Savings};
use crate::base::clock::DAY_US;
use crate::findings::FindingItem;
use crate::query::filter::{Field, Filter, Target};
use crate::query::{self, Item, NotSearched, Search, SearchError, milliseconds};
use crate::store::Store;

/// How far back a rule is checked, whatever range is ranked.
pub const CHECKED_DAYS: i64 = 90;
/// One approval does not show that a question is needless.
const MIN_APPROVALS: usize = 2;
const RUBBER_STAMPS_LISTED: usize = 10;

words! {
    pub enum Advice {
        /// People always approve them, and their rule is checked and carries no grave warning.
        WastesTime = "wastes-time",
        /// There is a rule, and a warning, a doubt or only one approval.
        CheckFirst = "check-first",
        /// People refuse some, or its rule would have passed what should not run.
        WorthAsking = "worth-asking",
        NoRule = "no-rule",
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PromptRanking")]
pub struct Report {
    /// The most time lost comes first.
    pub items: Vec<Group>,
    pub next_cursor: Option<String>,
    pub totals: Totals,
    /// How many prompts are in groups. If that is fewer than all, they are the latest.
    pub ranked: usize,
    pub checked: Checked,
    /// The flagged ones, and then the latest, up to 10.
    pub rubber_stamps: Vec<RubberStamp>,
    /// Records that are not analysed may hold more prompts, blocks and findings.
    pub not_searched: NotSearched,
}

/// The refused, blocked and flagged calls that rules were tried on.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CheckedCalls")]
pub struct Checked {
    pub calls: usize,
    pub days: i64,
    /// False if there are too many and only the latest were tried, or if records are not analysed.
    pub complete: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PromptGroup")]
pub struct Group {
    #[serde(flatten)]
    pub figures: Figures,
    pub advice: Advice,
    pub rule: Option<Offer>,
    /// Why there is no rule.
    pub no_rule: Option<Reason<Obstacle>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SuggestedRule")]
pub struct Offer {
    /// As the filter field `would_allow` takes it.
    pub text: String,
    /// In the agent's own syntax.
    pub paste: String,
    /// Where to paste it.
    pub file: &'static str,
    pub warnings: Vec<Reason<Warning>>,
    pub saves: Savings,
    pub also_passes: Check,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Code}Reason")]
pub struct Reason<Code> {
    pub code: Code,
    pub text: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct RubberStamp {
    #[serde(flatten)]
    pub call: Mention,
    pub user: Option<String>,
    #[serde(rename = "wait_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub wait_us: Option<i64>,
    pub flagged: bool,
}

impl Report {
    /// The search's limit of groups, after the `skipped` first.
    pub async fn make(store: &Store, search: &Search, skipped: usize) -> Result<Self, SearchError> {
        // Asked first, so that no record is analysed in between.
        let recent = Filter::default().with(Field::Since, &format!("{CHECKED_DAYS}d"))?;
        let recent = Search::new(recent, search.scope);
        let unchecked = recent.not_searched(store, FindingItem::TARGET, None).await?;
        let not_searched = search.not_searched(store, Target::Calls, Some(Field::Wait)).await?;

        let mut db = store.snapshot(Some(query::TIME_LIMIT)).await?;
        let totals = history::totals(&mut db, search).await?;
        let prompts = history::prompts(&mut db, search).await?;
        let ask_rules = AskRules::behind(&mut db, &prompts).await?;
        let since_us = search.now_us - CHECKED_DAYS * DAY_US;
        let objections = history::objections(&mut db, search.scope, since_us).await?;
        drop(db);

        let asked = ranking::with_inputs(store, prompts, &ask_rules).await?;
        let (ranked, rubber_stamps) = (asked.len(), rubber_stamps(&asked, &objections));
        let limit = search.limit;
        let (page, groups) = query::compute(move || ranking::rank(&asked, skipped, limit)).await?;

        let complete = objections.are_all && unchecked.exact && unchecked.not_analysed == 0;
        let suggested = page.iter().filter_map(|group| group.suggestion.as_ref().ok());
        let rules = suggested.map(|(suggestion, _)| suggestion.rules.clone()).collect();
        let mut checks = check::check(store, rules, &objections, complete).await?.into_iter();

        let end = skipped.saturating_add(limit);
        let report = Self {
            items: page.into_iter().map(|ranked| Group::new(ranked, &mut checks)).collect(),
            next_cursor: (end < groups).then(|| end.to_string()),
            checked: Checked { calls: objections.by_call.len(), days: CHECKED_DAYS, complete },
            totals,
            ranked,
            rubber_stamps,
            not_searched,
        };

        query::shown::note(report.mentions().map(|call| call.session_key));
        Ok(report)
    }

    fn mentions(&self) -> impl Iterator<Item = &Mention> {
        let examples = self.items.iter().flat_map(|group| &group.figures.examples);
        let offers = self.items.iter().filter_map(|group| group.rule.as_ref());
        let passed =
            offers.flat_map(|offer| &offer.also_passes.calls).map(|passed| &passed.objection.call);
        examples.chain(passed).chain(self.rubber_stamps.iter().map(|stamp| &stamp.call))
    }
}

impl Group {
    /// It takes the next check if it has a rule.
    fn new(
        Ranked { figures, suggestion }: Ranked,
        checks: &mut impl Iterator<Item = Check>,
    ) -> Self {
        let no_rule =
            suggestion.as_ref().err().map(|code| Reason { code: *code, text: code.explanation() });
        let rule = suggestion.ok().map(|(suggestion, saves)| {
            Offer::new(suggestion, saves, checks.next().unwrap_or_default())
        });

        let advice = match &rule {
            _ if figures.refused > 0 => Advice::WorthAsking,
            None => Advice::NoRule,
            Some(offer) if offer.also_passes.passed > 0 => Advice::WorthAsking,
            Some(_) if figures.approved < MIN_APPROVALS => Advice::CheckFirst,
            Some(offer) if offer.also_passes.clear && !offer.has_grave_warning() => {
                Advice::WastesTime
            }
            Some(_) => Advice::CheckFirst,
        };
        Self { figures, advice, rule, no_rule }
    }
}

impl Offer {
    fn new(
        Suggestion { rules, snippet, warnings }: Suggestion,
        saves: Savings,
        also_passes: Check,
    ) -> Self {
        let warnings = warnings.into_iter().map(|code| Reason { code, text: code.explanation() });
        Self {
            text: rules.to_string(),
            paste: snippet,
            file: rules.agent().rules_file(),
            warnings: warnings.collect(),
            saves,
            also_passes,
        }
    }

    fn has_grave_warning(&self) -> bool {
        self.warnings.iter().any(|warning| warning.code.is_grave())
    }
}

fn rubber_stamps(asked: &[Asked], objections: &Objections) -> Vec<RubberStamp> {
    let is_flagged =
        |call: &Mention| objections.by_call.get(&call.id).is_some_and(|known| known.flagged);
    let mut stamps = Vec::from_iter(
        asked.iter().map(|asked| &asked.prompt).filter(|prompt| prompt.is_rubber_stamp()),
    );
    stamps.sort_by_key(|prompt| Reverse(is_flagged(&prompt.call)));

    let listed = stamps.into_iter().take(RUBBER_STAMPS_LISTED).map(|prompt| RubberStamp {
        call: prompt.call.clone(),
        user: prompt.user.clone(),
        wait_us: prompt.wait_us,
        flagged: is_flagged(&prompt.call),
    });
    listed.collect()
}
