//! The fields that try an agent's permission rules on past calls.
//!
//! A verdict has three values. A call of which we cannot tell matches neither `would_deny:` nor its
//! negation. A scan counts those, and `unsure_deny:` lists them.

use hooktrail_permissions::{Call, Effect, Rules, Tools, Verdict};

use super::syntax::{self, Node, Term};
use super::{Field, Filter, Pattern, Target};
use crate::sql;
use crate::store::Sql;

#[derive(Clone)]
pub struct Trial {
    rules: Rules,
    /// It asks for the calls of which we cannot tell.
    lists_doubts: bool,
}

impl Field {
    pub fn tries_rules(self) -> bool {
        self.effect().is_some()
    }

    fn effect(self) -> Option<Effect> {
        match self {
            Self::WouldDeny | Self::UnsureDeny => Some(Effect::Deny),
            Self::WouldAllow | Self::UnsureAllow => Some(Effect::Allow),
            _ => None,
        }
    }

    fn for_doubts(self) -> Option<Self> {
        match self {
            Self::WouldDeny => Some(Self::UnsureDeny),
            Self::WouldAllow => Some(Self::UnsureAllow),
            _ => None,
        }
    }
}

impl Trial {
    pub fn read(field: Field, written: &Pattern) -> Result<Self, String> {
        let effect = field.effect().ok_or_else(|| format!("\"{field}\" tries no rule"))?;
        let rules = Rules::parse(&written.unquoted(), effect)
            .map_err(|cause| format!("\"{field}\" takes a permission rule in quotes: {cause}"))?;
        Ok(Self { rules, lists_doubts: field.for_doubts().is_none() })
    }

    pub fn verdict(&self, call: &Call) -> Verdict {
        self.rules.decide(call)
    }

    /// What the term says of a call that has this verdict.
    pub fn answer(&self, verdict: Verdict) -> Verdict {
        if self.lists_doubts { (verdict == Verdict::CannotTell).into() } else { verdict }
    }

    /// A condition that every call meets whose verdict is not no. Its session is `s`.
    pub fn concerns(&self, call: &'static str) -> Sql {
        let tool = match self.rules.tools() {
            Tools::Named(tools) => sql!("AND ?.tool ?", sql!(call), Sql::in_texts(tools)),
            Tools::Any => Sql::default(),
        };
        let agent = self.rules.agent().as_str();
        sql!("(COALESCE(s.agent, '') = ? AND ?.tool IS NOT NULL ?)", agent, sql!(call), tool)
    }
}

impl Target {
    /// A query for `item_id` and `call_id`: the calls of these items that a trial concerns.
    pub fn calls_to_try(self, ids: &[i64], trials: &[&Trial]) -> Sql {
        let concerns = Sql::join(trials.iter().map(|trial| trial.concerns("tried")), " OR ");
        let is_its_call = match self {
            Self::Calls => sql!("tried.id = c.id"),
            _ => self.is_related(sql!("tried")),
        };
        sql!(
            "SELECT ? AS item_id, tried.id AS call_id FROM ? CROSS JOIN tool_calls tried
             WHERE ? ? AND ? AND (?)",
            self.id_column(),
            self.tables(),
            self.id_column(),
            Sql::in_ints(ids.iter().copied()),
            is_its_call,
            concerns,
        )
    }
}

impl Filter {
    /// The same search for what its rules could not be judged on, if it tries any.
    pub fn doubts(&self) -> Option<Self> {
        let doubt =
            |term: &Term| Some(Term { field: Some(term.field?.for_doubts()?), ..term.clone() });
        let doubts = Vec::from_iter(self.terms().into_iter().filter_map(doubt).map(Node::Term));
        let mut clauses = self.keeping(|field| field.and_then(Field::for_doubts).is_none()).clauses;

        clauses.push(match doubts.as_slice() {
            [] => return None,
            [only] => only.clone(),
            _ => Node::Any(doubts),
        });
        Self::parse(&syntax::print(&clauses, " "), self.fields).ok()
    }
}
