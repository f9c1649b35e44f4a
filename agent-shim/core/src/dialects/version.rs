//! An agent's version, as its `--version` prints it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const ANY: Self = Self(0, 0, 0);

    /// The first `major.minor.patch` in the text.
    pub fn find(text: &str) -> Option<Self> {
        text.split(|character: char| !character.is_ascii_digit() && character != '.').find_map(
            |word| {
                let mut numbers = word.split('.').map(|number| number.parse().ok());
                Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
            },
        )
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_in_what_the_agents_print() {
        assert_eq!(Version::find("2.1.358 (Claude Code)\n"), Some(Version(2, 1, 358)));
        assert_eq!(Version::find("codex-cli 0.177.3-alpha.2"), Some(Version(0, 177, 3)));
        assert_eq!(Version::find("error 1.5: no such option."), None);
    }
}
