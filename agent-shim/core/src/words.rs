//! Closed vocabularies that are spelled the same on the wire, in SQL, in the API and on pages.

/// Declares an enum whose every value has one fixed spelling.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
            pub const WORDS: &'static [&'static str] = &[$($word),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::words::UnknownWord;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().find(|value| value.as_str().eq_ignore_ascii_case(word));
                known.copied().ok_or_else(|| $crate::words::UnknownWord {
                    found: word.to_owned(),
                    expected: Self::WORDS,
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::words::UnknownWord;

            fn try_from(word: String) -> Result<Self, $crate::words::UnknownWord> {
                word.parse()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        $crate::words_schema!($name);
    };
}

#[cfg(feature = "schema")]
pub use schemars;

#[cfg(feature = "schema")]
#[doc(hidden)]
#[macro_export]
macro_rules! words_schema {
    ($name:ident) => {
        const _: () = {
            use $crate::words::schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

            impl JsonSchema for $name {
                fn inline_schema() -> bool {
                    true
                }

                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(_: &mut SchemaGenerator) -> Schema {
                    json_schema!({"type": "string", "enum": Self::WORDS})
                }
            }
        };
    };
}

#[cfg(not(feature = "schema"))]
#[doc(hidden)]
#[macro_export]
macro_rules! words_schema {
    ($name:ident) => {};
}

#[derive(Debug, thiserror::Error)]
#[error("{found:?} is not one of: {}", expected.join(", "))]
pub struct UnknownWord {
    pub found: String,
    pub expected: &'static [&'static str],
}

words! {
    /// What one run of a hook amounted to, as its agent understands it.
    pub enum Verdict {
        None = "none",
        Allow = "allow",
        Ask = "ask",
        Defer = "defer",
        Block = "block",
        Error = "error",
        Timeout = "timeout",
    }
}
