//! An answer with three values.

/// In this order, "and" is the lesser of two and "or" the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    CannotTell,
    Yes,
}

impl Verdict {
    pub(crate) fn any(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().max().unwrap_or(Self::No)
    }

    pub(crate) fn all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().min().unwrap_or(Self::Yes)
    }

    /// Takes back a yes, and leaves a no.
    pub(crate) fn doubted_if(self, is_in_doubt: bool) -> Self {
        if is_in_doubt { self.min(Self::CannotTell) } else { self }
    }

    pub(crate) fn perhaps(is_possible: bool) -> Self {
        Self::from(is_possible).doubted_if(true)
    }
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl std::ops::Not for Verdict {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::CannotTell => Self::CannotTell,
            Self::Yes => Self::No,
        }
    }
}
