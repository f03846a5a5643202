use jiff::tz::{Offset, TimeZone};
use wire::usage::{Price, READING_REQUESTS, Tokens, Use};

use super::*;

const HOUR: u64 = 3_600_000;

/// A Wednesday, one hour after midnight, two hours east of Greenwich.
fn now() -> ZonedDateTime {
    jiff::civil::date(2026, 3, 4)
        .at(1, 0, 0, 0)
        .to_zoned_datetime(TimeZone::fixed(Offset::constant(2)))
        .unwrap()
}

fn account() -> Account {
    Account::new(Name::default_workspace(), "a".parse().unwrap(), time(&now()))
}

fn used(id: u64, hours_ago: u64, model: &str, input: u64) -> Use {
    let tokens = Tokens { input, ..Tokens::default() };
    Use { id, time: Time(time(&now()).0 - hours_ago * HOUR), model: model.into(), tokens, usd: None }
}

fn prices(model: &str, input: f64) -> Prices {
    Prices { models: [(model.into(), Price { input, ..Price::default() })].into(), ..Prices::default() }
}

fn all(account: &Account) -> Totals {
    totals(&[account], Date::MIN)
}

#[test]
fn a_request_counts_once_at_its_largest_and_is_never_taken_back() {
    let (mut account, none) = (account(), Prices::default());
    let old = used(1, 50, "m", 7);
    assert_eq!(account.take(vec![old.clone(), used(2, 0, "m", 10)], &none, &now()), 17);
    assert_eq!(account.take(vec![old, used(2, 0, "m", 30)], &none, &now()), 20);
    assert_eq!(account.take(vec![used(2, 0, "m", 1), used(3, 0, "m", 100)], &none, &now()), 100);
    assert_eq!(account.take(Vec::new(), &none, &now()), 0);
    assert_eq!((all(&account).total_tokens, all(&account).requests), (137, 3));
    assert_eq!(serde_json::from_str::<Account>(&serde_json::to_string(&account).unwrap()).unwrap(), account);
}

#[test]
fn readings_of_a_long_log_get_to_its_end() {
    let log: Vec<_> =
        (0..5500).map(|id| Use { time: Time(time(&now()).0 - 9000 + id), ..used(id, 0, "m", 1) }).collect();
    let mut account = account();
    for _ in 0..6 {
        let reading = log.iter().filter(|it| it.time >= account.open_from).take(READING_REQUESTS);
        account.take(reading.cloned().collect(), &Prices::default(), &now());
    }
    assert_eq!(all(&account).total_tokens, 5500);
}

#[test]
fn a_request_from_the_future_does_not_hide_the_present() {
    let mut account = account();
    account.take(vec![Use { time: Time(u64::MAX), ..used(1, 0, "m", 5) }], &Prices::default(), &now());
    assert_eq!(account.take(vec![used(2, 0, "m", u64::MAX)], &Prices::default(), &now()), u64::MAX);
}

#[test]
fn days_are_the_users_own() {
    let mut account = account();
    let reading = [0, 2, 6 * 24, 7 * 24, 30 * 24].map(|hours| used(hours, hours, "m", 1));
    account.take(reading.into(), &Prices::default(), &now());
    let Spans { today, last_7_days, last_30_days, all, since } = spans(&[&account], Some(2), &now());
    assert_eq!(
        [today, since.unwrap(), last_7_days, last_30_days, all].map(|it| it.requests),
        [1, 2, 3, 4, 5]
    );
    assert_eq!(spans(&[&account], Some(u32::MAX), &now()).since.unwrap().requests, 5);
}

#[test]
fn a_cost_is_unknown_until_there_is_a_price_and_then_stays() {
    let mut account = account();
    account.take(vec![used(1, 50, "m-20260101", 1000), used(2, 0, "m", 1000)], &prices("n", 1.0), &now());
    assert_eq!((all(&account).usd, all(&account).unpriced_tokens), (None, 2000));
    assert!(account.price(&prices("m", 2.0)));
    assert!(!account.price(&prices("m", 1.0)));
    assert_eq!(all(&account).usd, Some(0.004));
    account.take(vec![Use { usd: Some(0.5), ..used(2, 0, "m", 1000) }], &prices("m", 2.0), &now());
    assert_eq!(all(&account).usd, Some(0.502), "the CLI's own figure wins");
}

#[test]
fn each_kind_of_token_needs_its_own_price_and_a_long_prompt_has_another() {
    let mut listed = prices("m", 1.0);
    let tokens = |input, cache_read| Tokens { input, cache_read, ..Tokens::default() };
    assert_eq!(price::cost(&listed, "m", tokens(5, 1), 1), None);
    assert_eq!(price::cost(&listed, "m-mini", tokens(5, 0), 1), None);
    let price = listed.models.get_mut("m").unwrap();
    (price.long_above, price.long) = (Some(100), Some(Price { input: 3.0, ..Price::default() }.into()));
    assert_eq!(
        [100, 101].map(|n| price::cost(&listed, "m", tokens(n, 0), 1)),
        [Some(100_000), Some(303_000)]
    );
}

#[test]
fn a_budget_counts_its_own_period_and_never_passes_over_an_unknown_price() {
    let (mut account, listed) = (account(), prices("m", 1e6));
    let reading = vec![used(1, 0, "m", 1), used(2, 30, "m", 2), used(3, 60, "m", 4), used(4, 200, "odd", 8)];
    account.take(reading, &listed, &now());
    let stand = |limit, per| judge(&account.workspace, Budget { limit, per }, &[&account], &listed, &now());
    let periods = [Period::Day, Period::Week, Period::Month, Period::Total];
    assert_eq!(periods.map(|per| stand(Limit::Tokens(7), per).spent.total_tokens), [1, 3, 7, 15]);
    assert_eq!(periods.map(|per| stand(Limit::Tokens(7), per).held.is_some()), [false, false, true, true]);
    assert_eq!(stand(Limit::Usd(7.5), Period::Month).held, None);
    assert!(stand(Limit::Usd(7.5), Period::Total).held.unwrap().contains("no price for odd"));
    assert_eq!(stand(Limit::Usd(1.0), Period::Day).resets, Some(Time(time(&now()).0 + 23 * HOUR)));
}

#[test]
fn a_reading_reaches_90_days_back_and_a_minute_ahead() {
    let (mut account, at) = (account(), time(&now()).0);
    assert!(account.is_empty());
    let times = [at - 90 * 24 * HOUR - 1, at - 90 * 24 * HOUR, at + 59_999, at + 60_000];
    let reading = (0..).zip(times).map(|(id, time)| Use { time: Time(time), ..used(id, 0, "m", 1 << id) });
    assert_eq!(
        account.take(reading.chain([used(9, 0, "m", 0)]).collect(), &Prices::default(), &now()),
        0b0110
    );
    assert_eq!((account.is_empty(), all(&account).requests), (false, 2));
}

#[test]
fn a_request_can_grow_for_six_hours_or_until_a_thousand_are_newer() {
    let (mut account, none) = (account(), Prices::default());
    account.take(vec![used(1, 6, "m", 1), used(2, 0, "m", 1)], &none, &now());
    assert_eq!(account.open_from, used(1, 6, "m", 1).time);
    assert_eq!(account.take(vec![used(1, 6, "m", 3)], &none, &now()), 2);
    let start = time(&now()).0 + 1;
    account.take(
        (0..1000).map(|id| Use { time: Time(start + id), ..used(10 + id, 0, "m", 1) }).collect(),
        &none,
        &now(),
    );
    assert_eq!(account.open_from, Time(start));
}

#[test]
fn a_clis_own_cost_counts_only_if_it_is_above_nothing_and_for_all_the_tokens() {
    let (mut account, listed) = (account(), prices("m", 1e6));
    let mut cost_after = |input, usd| {
        account.take(vec![Use { usd, ..used(1, 0, "m", input) }], &listed, &now());
        all(&account).usd.unwrap()
    };
    assert_eq!(
        [cost_after(2, Some(0.0)), cost_after(1, Some(9.0)), cost_after(2, Some(0.5)), cost_after(2, None)],
        [2.0, 2.0, 0.5, 0.5]
    );
    let mut uses = [None, Some(0.0), Some(0.5)].map(|usd| Use { usd, ..used(1, 0, "m", 2) });
    fill_costs(&mut uses, &listed);
    assert_eq!(uses.map(|it| it.usd), [Some(2.0), Some(2.0), Some(0.5)]);
}

#[test]
fn models_past_the_limit_are_counted_together() {
    let mut account = account();
    let reading = (0..66).map(|id| used(id, 0, &format!("m{id}"), 1)).chain([used(99, 30, "m0", 1)]);
    account.take(reading.collect(), &Prices::default(), &now());
    let counted = models(&account, None, &now());
    assert_eq!((counted.len(), counted["m0"].requests, counted["other"].requests), (65, 2, 2));
    assert_eq!(models(&account, Some(1), &now())["m0"].requests, 1);
}

#[test]
fn a_late_price_is_found_for_settled_and_open_requests_alike() {
    let mut account = account();
    let reading = vec![used(1, 50, "old", 60), used(2, 50, "old", 60), used(3, 0, "new-2026-01-01", 1)];
    account.take(reading, &Prices::default(), &now());
    assert!(account.price(&prices("new", 1e6)));
    let mut listed = prices("old", 1e6);
    listed.models.get_mut("old").unwrap().long_above = Some(100);
    assert!(account.price(&listed), "each prompt is short, though the two together are not");
    assert_eq!(
        (all(&account).requests, all(&account).total_tokens, all(&account).usd),
        (3, 121, Some(121.0))
    );
    assert_eq!(
        price::cost(&listed, "old", Tokens { input: 100, output: 50, ..Tokens::default() }, 1),
        Some(100_000_000_000)
    );
    assert_eq!(price::cost(&listed, "old-snapshot", Tokens::default(), 1), None);
}

#[test]
fn a_budget_in_dollars_is_spent_at_its_amount() {
    let (mut account, listed) = (account(), prices("m", 1e6));
    account.take(vec![used(1, 0, "m", 2)], &listed, &now());
    let budget = |usd| Budget { limit: Limit::Usd(usd), per: Period::Day };
    let held = |usd| judge(&account.workspace, budget(usd), &[&account], &listed, &now()).held;
    assert!(held(2.5).is_none() && held(2.0).unwrap().contains("is spent ($2.00 so far)"));
    assert_eq!([0.0, 1e9, -1.0, f64::NAN].map(|usd| check(budget(usd)).is_ok()), [true, true, false, false]);
    assert_eq!(midnight(&now()), Time(time(&now()).0 - HOUR));
}
