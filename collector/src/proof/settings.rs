//! The section `[proof]`.

use serde::Deserialize;

use super::{PrivateKey, PublicKey};
use crate::base::values::{Span, interval};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// In place of the file `signing.key` in the data folder.
    pub(super) signing_key: Option<PrivateKey>,
    /// Earlier keys of this installation, and those of other collectors on its database.
    pub(super) trusted_keys: Vec<PublicKey>,
    #[serde(deserialize_with = "interval")]
    pub(super) checkpoint_every: Span,
    #[serde(deserialize_with = "interval")]
    pub(super) verify_every: Span,
    /// A routine verification reads only what is new, until the whole was last read this long ago.
    #[serde(deserialize_with = "interval")]
    pub(super) verify_whole_every: Span,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            signing_key: None,
            trusted_keys: Vec::new(),
            checkpoint_every: Span::seconds(300),
            verify_every: Span::seconds(86_400),
            verify_whole_every: Span::seconds(7 * 86_400),
        }
    }
}
