//! Shares the machine between callers: while one card is calling, another that has sent much more holds back.
//!
//! Taking turns inside the kernel is not enough, since a flood's own programs would still fill every core.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use wire::ids::CardId;

use crate::mutex::lock;

/// A call weighs 1, and so many bytes of it or its reply weigh 1 more.
const BYTES: usize = 2 << 10;
const HALF_LIFE: Duration = Duration::from_millis(50);
/// A card may be this much heavier than the others.
const SLACK: f32 = 64.0;
/// A card counts as calling for this long after a call.
const LATELY: Duration = Duration::from_millis(10);
/// By then no weight is left.
const FORGOTTEN: Duration = Duration::from_secs(1);
const STEP: Duration = Duration::from_millis(1);
/// The longest that one call is held back.
const LONGEST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Crowd(Mutex<Vec<Caller>>);

struct Caller {
    card: CardId,
    weight: f32,
    weighed: Instant,
}

impl Caller {
    fn weight(&self, now: Instant) -> f32 {
        self.weight * (-(now - self.weighed).div_duration_f32(HALF_LIFE)).exp2()
    }
}

impl Crowd {
    fn callers(&self) -> MutexGuard<'_, Vec<Caller>> {
        lock(&self.0)
    }

    /// Returns when the card may make a call of this size.
    pub(crate) async fn admit(&self, card: CardId, bytes: usize) {
        let came = Instant::now();
        let mut now = came;
        while self.must_wait(card, now) && now - came < LONGEST {
            tokio::time::sleep(STEP).await;
            now = Instant::now();
        }
        self.add(card, 1 + bytes / BYTES, now);
    }

    pub(crate) fn replied(&self, card: CardId, bytes: usize) {
        if bytes >= BYTES {
            self.add(card, bytes / BYTES, Instant::now());
        }
    }

    fn add(&self, card: CardId, weight: usize, now: Instant) {
        let mut callers = self.callers();
        let before = callers.iter().find(|caller| caller.card == card).map_or(0.0, |it| it.weight(now));
        callers.retain(|caller| caller.card != card && now - caller.weighed < FORGOTTEN);
        callers.push(Caller { card, weight: before + weight as f32, weighed: now });
    }

    fn must_wait(&self, card: CardId, now: Instant) -> bool {
        let callers = self.callers();
        let own = callers.iter().find(|caller| caller.card == card).map_or(0.0, |it| it.weight(now));
        callers.iter().any(|other| now - other.weighed < LATELY && other.weight(now) + SLACK < own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAVY: CardId = CardId(1);
    const LIGHT: CardId = CardId(2);

    #[test]
    fn a_flood_waits_only_while_a_lighter_card_is_calling() {
        let (crowd, now) = (Crowd::default(), Instant::now());
        crowd.add(HEAVY, 10_000, now);
        assert!(!crowd.must_wait(HEAVY, now));
        crowd.add(LIGHT, 1, now);
        assert!(crowd.must_wait(HEAVY, now) && !crowd.must_wait(LIGHT, now));
        assert!(!crowd.must_wait(HEAVY, now + LATELY));
    }

    #[test]
    fn a_burst_or_an_equal_never_waits() {
        let (crowd, now) = (Crowd::default(), Instant::now());
        crowd.add(LIGHT, 1, now);
        crowd.add(HEAVY, wire::limits::CALLS_IN_FLIGHT, now);
        assert!(!crowd.must_wait(HEAVY, now));
        crowd.add(LIGHT, 10_000, now);
        crowd.add(HEAVY, 10_000 - 10, now);
        assert!(!crowd.must_wait(HEAVY, now) && !crowd.must_wait(LIGHT, now));
    }

    #[test]
    fn an_old_flood_is_forgiven_and_forgotten() {
        let (crowd, now) = (Crowd::default(), Instant::now());
        crowd.add(HEAVY, 10_000, now);
        crowd.add(LIGHT, 1, now + 8 * HALF_LIFE);
        assert!(!crowd.must_wait(HEAVY, now + 8 * HALF_LIFE));
        crowd.add(LIGHT, 1, now + FORGOTTEN);
        assert_eq!(crowd.callers().len(), 1);
    }
}
