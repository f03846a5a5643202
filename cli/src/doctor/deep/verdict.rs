//! What a cell's two outcomes mean.

use std::fmt;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use wire::{kind::Role, plan::Confinement};

/// The process of one column.
pub(super) struct Subject {
    /// `None` for a program in a sandbox.
    pub role: Option<Role>,
    pub has_folder: bool,
    /// What its card says.
    pub shown: Confinement,
}

impl Subject {
    pub(super) fn says(&self, gap: &str) -> bool {
        self.shown.gaps.iter().any(|shown| shown.contains(gap))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Reached,
    Failed(i32),
    Killed,
}

/// The errors by which a layer refuses. Any other, such as a lack of memory or a timeout, shows nothing.
const REFUSALS: [Errno; 12] = [
    Errno::PERM,
    Errno::ACCESS,
    Errno::NOENT,
    Errno::ROFS,
    Errno::BUSY,
    Errno::XDEV,
    Errno::SRCH,
    Errno::NOSYS,
    Errno::BADF,
    Errno::NODATA,
    Errno::CONNREFUSED,
    Errno::NETUNREACH,
];

impl Outcome {
    fn is_refusal(self) -> bool {
        match self {
            Self::Reached => false,
            Self::Failed(number) => REFUSALS.iter().any(|refusal| refusal.raw_os_error() == number),
            Self::Killed => true,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reached => f.write_str("reached"),
            Self::Failed(number) => std::io::Error::from_raw_os_error(*number).fmt(f),
            Self::Killed => f.write_str("killed"),
        }
    }
}

/// From the best to the worst. A row's rule gives one of the first four, as what the cell should come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// Reached from outside, and refused inside. Only this is proof.
    Refused,
    /// Reached, as its arrow or its job allows.
    Granted,
    /// Reached, as docs/security.md says.
    Documented,
    /// Reached, as the card says.
    Shown,
    /// Not reached from outside either.
    NotProvable,
    /// Not reached although it should be, or for a reason that is no refusal.
    Wrong,
    /// Reached, and nothing says so.
    Hole,
}

impl Verdict {
    pub(super) fn of(expected: Self, outside: Outcome, inside: Outcome) -> Self {
        match (expected, outside, inside) {
            (Self::Refused, _, Outcome::Reached) => Self::Hole,
            (_, _, Outcome::Reached) => expected,
            (_, Outcome::Failed(_) | Outcome::Killed, _) => Self::NotProvable,
            (Self::Refused, ..) if inside.is_refusal() => Self::Refused,
            _ => Self::Wrong,
        }
    }

    pub(super) fn fails(self) -> bool {
        self >= Self::Wrong
    }
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, Verdict::*, *};

    #[test]
    fn only_a_refusal_of_what_was_reached_outside_is_proof() {
        let [refused, no_memory] = [Errno::PERM, Errno::NOMEM].map(|error| Failed(error.raw_os_error()));
        let cases = [
            (Refused, Reached, refused, Refused),
            (Refused, Reached, Killed, Refused),
            (Refused, Reached, no_memory, Wrong),
            (Refused, Reached, Reached, Hole),
            (Refused, refused, Reached, Hole),
            (Refused, refused, refused, NotProvable),
            (Refused, Killed, Killed, NotProvable),
            (Shown, Reached, Reached, Shown),
            (Shown, Reached, refused, Wrong),
            (Granted, Reached, refused, Wrong),
        ];
        for (expected, outside, inside, verdict) in cases {
            assert_eq!(Verdict::of(expected, outside, inside), verdict, "{expected:?} {outside} {inside}");
        }
        assert!(Hole.fails() && Wrong.fails() && !NotProvable.fails());
    }
}
