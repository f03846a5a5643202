//! How little a card is confined on Windows, and the rule that the user accepts that first.

use wire::plan::{Confinement, Limits};

use crate::error::{Error, Result};

/// Every card shows these. So does one in an AppContainer, until that has been seen to hold on Windows.
const GAPS: [&str; 4] = [
    "Files are not confined on Windows: a card can read and change all that you can, whatever its arrows.",
    "The network is not confined on Windows: a card can reach any host, and the log does not see it.",
    "A card runs as you, so it can give Quiver orders, read its secrets, and have Windows start a program \
     outside its limits.",
    "The number of open files is not limited.",
];

/// What holds a process.
#[derive(Clone, Copy, Debug)]
pub enum Level<'a> {
    /// A job object: lifetime, memory, processes and the desktop.
    Job,
    /// For a community card's host, also an AppContainer with no capabilities, and no second process. No two
    /// running cards may have the same name, even in two state folders.
    Container { name: &'a str },
}

impl Level<'_> {
    /// Those that are in force when these are asked for. Open files have none, which is shown as 0.
    pub fn limits(self, asked: Limits) -> Limits {
        let processes = if matches!(self, Self::Job) { asked.processes } else { 1 };
        Limits { processes, open_files: 0, ..asked }
    }

    /// What the card shows.
    pub fn confinement(self, asked: Limits) -> Confinement {
        let layers = match self {
            Self::Job => vec!["job".into()],
            Self::Container { .. } => vec!["job".into(), "appcontainer".into()],
        };
        Confinement {
            layers,
            limits: self.limits(asked),
            limits_by: "job".into(),
            gaps: GAPS.map(String::from).into(),
            ..Confinement::default()
        }
    }
}

/// What the user is asked to accept. The caller stores this text on a yes.
pub fn notice() -> String {
    GAPS.join("\n")
}

/// Proof that the user has accepted this level. No process starts without it.
#[derive(Clone, Copy, Debug)]
pub struct Accepted(());

impl Accepted {
    /// `stored` is the notice that the user last said yes to. A notice that has changed is asked again.
    pub fn check(stored: Option<&str>) -> Result<Self> {
        if stored == Some(&notice()) {
            return Ok(Self(()));
        }
        let cause = "on Windows a card's files and network are not confined, and you have not accepted that";
        Err(Error::new(cause, "accept it once, or run Quiver on Linux"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_yes_to_this_very_notice_lets_a_process_start() {
        assert!(Accepted::check(Some(&notice())).is_ok());
        for stored in [None, Some(""), Some("yes"), Some(&*GAPS[..3].join("\n"))] {
            assert!(Accepted::check(stored).unwrap_err().to_string().contains("not confined"));
        }
    }

    #[test]
    fn every_card_shows_what_the_user_accepted() {
        for level in [Level::Job, Level::Container { name: "a" }] {
            let gaps = level.confinement(Limits::default()).gaps.join("\n");
            assert_eq!(gaps, notice());
            assert!(gaps.contains("Files are not confined") && gaps.contains("network is not confined"));
        }
    }

    #[test]
    fn a_card_shows_only_the_layers_and_limits_that_it_has() {
        let asked = Limits { memory_bytes: 1 << 30, processes: 9, open_files: 64 };
        let job = Level::Job.confinement(asked);
        assert_eq!(job.layers, ["job"]);
        assert_eq!(job.limits, Limits { open_files: 0, ..asked });
        let card = Level::Container { name: "a" }.confinement(asked);
        assert_eq!(card.layers, ["job", "appcontainer"]);
        assert_eq!(card.limits, Limits { processes: 1, open_files: 0, ..asked });
    }
}
