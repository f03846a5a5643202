//! Noticing that the wall clock was set back, which must give no grant more time.

use std::{
    fs,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use wire::time::Time;

/// A smaller step cannot be told from the gap between reading two clocks.
const STEP: Duration = Duration::from_secs(1);

/// The wall clock at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) wall: Time,
    /// Which boot this is, and how long it has lasted with its sleeps. Nobody can set that.
    pub(crate) boot: Option<(String, Duration)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setback {
    By(Duration),
    /// The machine was off for a time that nothing has counted.
    Unknown,
}

impl Reading {
    pub(crate) fn now() -> Self {
        let boot = || {
            let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
            let seconds = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
            Some((id, Duration::try_from_secs_f64(seconds).ok()?))
        };
        Self { boot: boot(), wall: Time::now() }
    }

    /// `latest` gives a time that the clock is known to have shown, for when two readings cannot be compared.
    pub(crate) fn since(&self, before: Option<&Self>, latest: impl FnOnce() -> Time) -> Option<Setback> {
        match (before, &self.boot) {
            (Some(Self { wall, boot: Some((then, was_up)) }), Some((boot, up))) if then == boot => {
                let lost = self.wall.until(wall.after(up.saturating_sub(*was_up)));
                (lost > STEP).then_some(Setback::By(lost))
            }
            _ => (self.wall.until(latest()) > STEP).then_some(Setback::Unknown),
        }
    }
}

impl Setback {
    /// What a deadline is on the clock as it now stands. If that is not known, it is over.
    pub(crate) fn moved(self, deadline: Time) -> Time {
        match self {
            Self::By(span) => Time(deadline.0.saturating_sub(Time(0).after(span).0)),
            Self::Unknown => Time(0),
        }
    }
}

/// A reading, and a cheap way to tell that another is needed.
pub(crate) struct Clock {
    pub(crate) reading: Reading,
    taken: Instant,
}

impl Default for Clock {
    fn default() -> Self {
        Self { reading: Reading::now(), taken: Instant::now() }
    }
}

impl Clock {
    /// The time that it should be, if it is not: the clock was set, or the machine has slept.
    pub(crate) fn jumped_from(&self) -> Option<Time> {
        let (due, now) = (self.reading.wall.after(self.taken.elapsed()), Time::now());
        (due.until(now).max(now.until(due)) > STEP).then_some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(wall: u64, boot: &str, up: u64) -> Reading {
        Reading { wall: Time(wall * 1000), boot: Some((boot.into(), Duration::from_secs(up))) }
    }

    #[test]
    fn within_one_boot_a_setback_is_measured_even_if_the_clock_has_gone_on() {
        let since = |wall| reading(wall, "a", 70).since(Some(&reading(1000, "a", 10)), || Time(0));
        let by = |seconds| Some(Setback::By(Duration::from_secs(seconds)));
        assert_eq!([5000, 1060, 1059, 1030, 60].map(since), [None, None, None, by(30), by(1000)]);
    }

    #[test]
    fn after_another_boot_only_a_time_before_the_latest_shows_one() {
        let since = |wall| reading(wall, "b", 9000).since(Some(&reading(1000, "a", 10)), || Time(2_000_000));
        assert_eq!([2500, 1999, 1500].map(since), [None, None, Some(Setback::Unknown)]);
    }
}
