//! The page of permission prompts.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::api::Question;
use super::check::Passage;
use super::report::{Advice, Offer, Report};
use crate::identity::Caller;
use crate::query::filter::{Field, FilterError};
use crate::web::{Choice, Link, Parameters, Shell, Site, WebError, render, show};

pub(super) const PATH: &str = "/permission-prompts";

#[derive(Template)]
#[template(path = "prompts/ranking.html")]
struct RankingPage {
    shell: Shell,
    typed: String,
    range: String,
    ranges: Vec<Choice>,
    report: Option<Report>,
    mistake: Option<FilterError>,
    /// The list of the calls that were asked about.
    asked: Link,
    next: Option<Link>,
}

pub(super) async fn ranking(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let question = Question::read(&parameters)?;
    let range = parameters.text("range").unwrap_or_default().to_owned();
    let here = Link::to(PATH).with("q", &question.typed).with("range", &range);
    let mut ranges = question.period.choices(&here);
    ranges.iter_mut().for_each(|choice| choice.chosen &= question.has_period());

    let mut page = RankingPage {
        shell: Shell::new(&caller, PATH, "Permission prompts"),
        typed: question.typed.clone(),
        range,
        ranges,
        report: None,
        mistake: None,
        asked: Link::to("/calls"),
        next: None,
    };
    match question.search(&caller) {
        Ok(search) => {
            let report = Report::make(&site.store, &search, question.skipped).await?;
            page.asked = page.asked.and(&search.filter).and("is:asked");
            page.next = report.next_cursor.as_ref().map(|cursor| here.with("cursor", cursor));
            page.report = Some(report);
        }
        Err(mistake) => page.mistake = Some(mistake),
    }

    let status = if page.mistake.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    Ok((status, render(&page)?).into_response())
}

impl RankingPage {
    fn saved_by(&self, offer: &Offer) -> Link {
        self.asked.having(Field::WouldAllow, &offer.text)
    }

    fn all_passed_by(&self, offer: &Offer) -> Link {
        Link::to("/calls").having(Field::WouldAllow, &offer.text)
    }

    fn rubber_stamps(&self) -> Link {
        self.asked.and("wait:<2s -outcome:blocked")
    }
}

impl Report {
    /// The time lost in this page's groups that only waste it.
    fn wasted_us(&self) -> i64 {
        let wasting = self.items.iter().filter(|group| group.advice == Advice::WastesTime);
        wasting.map(|group| group.figures.lost_us).sum()
    }

    fn is_partial(&self) -> bool {
        i64::try_from(self.ranked).is_ok_and(|ranked| ranked < self.totals.prompts)
    }

    fn not_searched_in_words(&self) -> Option<String> {
        self.not_searched.in_words("call", show::counted)
    }
}

impl Advice {
    fn label(self) -> &'static str {
        match self {
            Self::WastesTime => "only wastes time",
            Self::CheckFirst => "check first",
            Self::WorthAsking => "worth asking",
            Self::NoRule => "no rule",
        }
    }

    fn tone(self) -> &'static str {
        match self {
            Self::WastesTime => "good",
            Self::CheckFirst => "warn",
            Self::WorthAsking => "bad",
            Self::NoRule => "quiet",
        }
    }
}

impl Passage {
    fn label(self) -> &'static str {
        match self {
            Self::Whole => "passes",
            Self::InPart => "matches in part",
            Self::CannotTell => "cannot tell",
        }
    }
}
