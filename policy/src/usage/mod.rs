//! Counting what agents use, and judging it against a budget.

mod account;
mod price;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use account::Account;
use account::Sum;
use jiff::{ToSpan, ZonedDateTime, civil::Date};
use wire::{
    ids::Name,
    time::Time,
    usage::{Budget, BudgetView, Limit, Period, Prices, Spans, Totals, Use, dollars, grouped},
};

use crate::edit::command;

/// The first of so many days that end with today.
fn first_of(days: u32, now: &ZonedDateTime) -> Date {
    let span = jiff::Span::new().try_days(days.saturating_sub(1));
    span.map_or(Date::MIN, |span| now.date().saturating_sub(span))
}

fn totals(accounts: &[&Account], first: Date) -> Totals {
    let sums = accounts.iter().flat_map(|account| account.since(first));
    sums.fold(Sum::default(), |all, (_, sum)| all.plus(sum)).totals()
}

pub fn spans(accounts: &[&Account], since_days: Option<u32>, now: &ZonedDateTime) -> Spans {
    let last = |days| totals(accounts, first_of(days, now));
    let all = totals(accounts, Date::MIN);
    Spans { today: last(1), last_7_days: last(7), last_30_days: last(30), all, since: since_days.map(last) }
}

pub fn models(account: &Account, since_days: Option<u32>, now: &ZonedDateTime) -> BTreeMap<String, Totals> {
    let mut sums = BTreeMap::<_, Sum>::new();
    for (model, sum) in account.since(since_days.map_or(Date::MIN, |days| first_of(days, now))) {
        sums.entry(model).and_modify(|all| *all = all.plus(sum)).or_insert(sum);
    }
    sums.into_iter().map(|(model, sum)| (model.into(), sum.totals())).collect()
}

/// The first day of the present period, and of the next.
fn bounds(per: Period, today: Date) -> (Date, Option<Date>) {
    let (first, length) = match per {
        Period::Day => (today, 1.day()),
        Period::Week => (today.saturating_sub(today.weekday().to_monday_zero_offset().days()), 1.week()),
        Period::Month => (today.first_of_month(), 1.month()),
        Period::Total => return (Date::MIN, None),
    };
    (first, first.checked_add(length).ok())
}

/// How a workspace stands against its budget. Money that cannot be counted holds prompts as if it were spent.
pub fn judge(
    workspace: &Name,
    budget: Budget,
    accounts: &[&Account],
    prices: &Prices,
    now: &ZonedDateTime,
) -> BudgetView {
    let (first, next) = bounds(budget.per, now.date());
    let spent = totals(accounts, first);
    let change = |words| command(workspace, &format!("budget {words}"));
    let over = |amount: String, words| {
        let wait = next.map(|next| format!(", or wait until {next}")).unwrap_or_default();
        format!("the budget of {budget} is spent ({amount} so far); raise it with `{}`{wait}", change(words))
    };
    let held = match budget.limit {
        Limit::Tokens(most) => {
            (spent.total_tokens >= most).then(|| over(grouped(spent.total_tokens), "--tokens N"))
        }
        Limit::Usd(most) if spent.known_usd >= most => Some(over(dollars(spent.known_usd), "AMOUNT")),
        Limit::Usd(_) => (spent.unpriced_tokens > 0).then(|| {
            let sums = accounts.iter().flat_map(|account| account.since(first));
            let unpriced: BTreeSet<_> = sums.filter(|(_, sum)| sum.is_unpriced()).map(|it| it.0).collect();
            format!(
                "the budget of {budget} cannot be checked, as there is no price for {}; add it to {} and run `{}`, or count tokens with `{}`",
                Vec::from_iter(unpriced.into_iter().take(5)).join(", "),
                prices.file,
                command(workspace, "budget"),
                change("--tokens N"),
            )
        }),
    };
    let resets =
        next.and_then(|next| next.to_zoned_datetime(now.time_zone().clone()).ok()).map(|at| time(&at));
    BudgetView { limit: budget.limit, per: budget.per, spent, resets, held, uncounted: Vec::new() }
}

pub fn check(budget: Budget) -> Result<(), String> {
    match budget.limit {
        Limit::Usd(usd) if !(0.0..=1e9).contains(&usd) => {
            Err("a budget is 0 to 1,000,000,000 US dollars, as in `quiver budget 20`".into())
        }
        _ => Ok(()),
    }
}

/// Gives each request its cost, where its CLI has not and its model has a price.
pub fn fill_costs(uses: &mut [Use], prices: &Prices) {
    for used in uses {
        let priced =
            || price::cost(prices, &used.model, used.tokens, 1).map(|nanos| nanos as f64 / price::DOLLAR);
        used.usd = used.usd.filter(|usd| *usd > 0.0).or_else(priced);
    }
}

/// When the user's day began.
pub fn midnight(now: &ZonedDateTime) -> Time {
    time(now.start_of_day().as_ref().unwrap_or(now))
}

fn time(at: &ZonedDateTime) -> Time {
    Time(at.timestamp().as_millisecond().try_into().unwrap_or(0))
}
