//! How often a card may call.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use wire::time::Time;

/// The whole channel takes a request this often, after a burst.
const INTERVAL_MS: u64 = 5;
const BURST: u64 = 400;

/// At most `calls` in any `span_ms`.
#[derive(Clone, Copy)]
pub(super) struct Rate {
    pub(super) calls: usize,
    pub(super) span_ms: u64,
}

#[derive(Default)]
pub(super) struct Rates {
    recent: HashMap<&'static str, VecDeque<u64>>,
    paid_until: u64,
}

impl Rates {
    /// Counts a call, or says how long it must wait. One that is refused does not count.
    pub(super) fn admit(&mut self, name: &'static str, rate: Rate, Time(now): Time) -> Result<(), Duration> {
        let recent = self.recent.entry(name).or_default();
        recent.retain(|at| (*at..at + rate.span_ms).contains(&now));
        match recent.front().filter(|_| recent.len() >= rate.calls) {
            Some(oldest) => Err(Duration::from_millis(oldest + rate.span_ms - now)),
            None => {
                recent.push_back(now);
                Ok(())
            }
        }
    }

    /// The same for the channel.
    pub(super) fn admit_any(&mut self, Time(now): Time) -> Result<(), Duration> {
        let most = now + BURST * INTERVAL_MS;
        self.paid_until = self.paid_until.clamp(now, most);
        if self.paid_until + INTERVAL_MS > most {
            return Err(Duration::from_millis(self.paid_until + INTERVAL_MS - most));
        }
        self.paid_until += INTERVAL_MS;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_slides_and_the_wait_is_exact() {
        let mut rates = Rates::default();
        let mut wait = |now| rates.admit("a", Rate { calls: 2, span_ms: 100 }, Time(now)).err();
        let waits = [1000, 1040, 1050, 1099, 1100, 1101, 5].map(|now| wait(now).map(|it| it.as_millis()));
        assert_eq!(waits, [None, None, Some(50), Some(1), None, Some(39), None]);
    }

    #[test]
    fn the_channel_takes_a_burst_and_then_200_a_second() {
        let mut rates = Rates::default();
        let mut taken = |now| (0..1000).filter(|_| rates.admit_any(Time(now)).is_ok()).count();
        assert_eq!([taken(0), taken(1000), taken(60_000)], [400, 200, 400]);
    }
}
