//! The section `[findings]`.

use serde::Deserialize;

use super::FindingKind;
use crate::base::values::one_or_more;
use crate::query::filter::Filter;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "one_or_more")]
    pub(super) off: Vec<FindingKind>,
    pub(super) except: Vec<Exception>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exception {
    #[serde(deserialize_with = "one_or_more")]
    pub(super) findings: Vec<FindingKind>,
    pub(super) filter: Filter,
}
