//! Times as people type them, on the user's own clock.

use jiff::{
    Timestamp, ZonedDateTime,
    civil::{self, Date},
};
use wire::time::Time;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FORMS: &str = "write a time as tuesday, yesterday 14:00, 9:30am, 2h ago, 2026-12-22, 2026-12-22 14:00 or 2026-12-22T14:00:00Z";

/// Which end of a span a time is. A day with no hour belongs to the span whole.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Since,
    Until,
}

pub(super) fn parse(typed: &str, end: End, now: &ZonedDateTime) -> Result<Time, String> {
    let (text, moment) = (typed.trim().to_lowercase(), time(now));
    if text == "now" {
        return Ok(moment);
    }
    let one = ["a ", "an ", "last "]
        .iter()
        .find_map(|word| text.strip_prefix(word))
        .map(|unit| format!("1 {unit}"));
    local(&text, end, now)
        .or_else(|| Time::parse(typed.trim(), moment).ok())
        .or_else(|| Time::parse(&one.unwrap_or(text), moment).ok())
        .ok_or_else(|| format!("{:?} is not a time; {FORMS}", wire::text::clip(typed, 80)))
}

fn time(zoned: &ZonedDateTime) -> Time {
    Time(zoned.timestamp().as_millisecond().try_into().unwrap_or(0))
}

/// A day, an hour of today, or both in either order.
fn local(text: &str, end: End, now: &ZonedDateTime) -> Option<Time> {
    let is_iso = text.as_bytes().get(10) == Some(&b't') && text.starts_with(|c: char| c.is_ascii_digit());
    let text =
        if is_iso { text.replacen('t', " ", 1) } else { text.replace(" am", "am").replace(" pm", "pm") };
    let (mut date, mut hour, mut is_past) = (None, None, false);
    for word in text.split([' ', ',']).filter(|word| !["", "at", "on"].contains(word)) {
        if word == "last" {
            is_past = true;
        } else if let Some(found) = day(word, is_past, now.date()).filter(|_| date.is_none()) {
            date = Some(found);
        } else if hour.replace(clock(word)?).is_some() {
            return None;
        }
    }
    let at = match (date, hour) {
        (_, Some(hour)) => date.unwrap_or(now.date()).to_datetime(hour),
        (date, None) if end == End::Until => date?.tomorrow().ok()?.at(0, 0, 0, 0),
        (date, None) => date?.at(0, 0, 0, 0),
    };
    Some(time(&at.to_zoned_datetime(now.time_zone().clone()).ok()?))
}

/// A weekday is the latest one, which may be today unless it `is_past`.
fn day(word: &str, is_past: bool, today: Date) -> Option<Date> {
    match word {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        _ if word.len() == 10 && word.matches('-').count() == 2 => word.parse().ok(),
        _ => {
            let name = DAYS.iter().find(|name| word.len() >= 3 && name.starts_with(word))?;
            let days = std::iter::successors(Some(today), |day| day.yesterday().ok());
            days.skip(is_past.into())
                .take(7)
                .find(|day| format!("{:?}", day.weekday()).eq_ignore_ascii_case(name))
        }
    }
}

fn clock(word: &str) -> Option<civil::Time> {
    let word = match word {
        "noon" => "12:00",
        "midnight" => "0:00",
        other => other,
    };
    let half =
        [("am", 0), ("pm", 12)].iter().find_map(|(end, hours)| Some((word.strip_suffix(end)?, *hours)));
    let number = |digits: &str| digits.bytes().all(|it| it.is_ascii_digit()).then(|| digits.parse().ok())?;
    let parts: Vec<i8> =
        half.map_or(word, |(digits, _)| digits).split(':').map(number).collect::<Option<_>>()?;
    let hour = match (half, *parts.first()?) {
        (Some((_, hours)), hour @ 1..=12) => hour % 12 + hours,
        (None, hour) if parts.len() > 1 => hour,
        _ => return None,
    };
    let part = |at: usize| parts.get(at).copied().unwrap_or(0);
    civil::Time::new(hour, part(1), part(2), 0).ok().filter(|_| parts.len() <= 3)
}

/// `2026-12-22 14:00:05`, on the user's clock.
pub(super) fn show(time: Time, now: &ZonedDateTime) -> String {
    Timestamp::from_millisecond(time.0.cast_signed()).map_or_else(
        |_| time.to_string(),
        |at| {
            let at = now.time_zone().to_datetime(at);
            format!("{} {:02}:{:02}:{:02}", at.date(), at.hour(), at.minute(), at.second())
        },
    )
}

pub(super) fn zone(now: &ZonedDateTime) -> String {
    now.time_zone().iana_name().map_or_else(|| format!("UTC{}", now.offset()), Into::into)
}
