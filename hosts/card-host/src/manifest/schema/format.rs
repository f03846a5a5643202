//! The string formats.

use crate::manifest::is_color;

pub(super) const ALL: [&str; 6] = ["uri", "date-time", "date", "email", "color", "uuid"];

pub(super) fn fits(format: &str, text: &str) -> bool {
    let unspaced = || !text.contains(|c: char| c.is_whitespace() || c.is_control());
    match format {
        "uri" => unspaced() && url::Url::parse(text).is_ok(),
        "date" => is_date(text),
        "date-time" => {
            let time = text.split_once(['T', 't']).filter(|(date, _)| is_date(date)).map(|(_, time)| time);
            time.is_some_and(|time| time.get(2..3) == Some(":") && !time.contains('['))
                && text.parse::<jiff::Timestamp>().is_ok()
        }
        "email" => text.split_once('@').is_some_and(|(user, domain)| {
            let dotted = domain.contains('.') && !domain.split('.').any(str::is_empty);
            unspaced() && !user.is_empty() && dotted && !domain.contains('@')
        }),
        "color" => is_color(text),
        "uuid" => {
            text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
        }
        _ => false,
    }
}

fn is_date(text: &str) -> bool {
    text.split('-').map(str::len).eq([4, 2, 2]) && text.parse::<jiff::civil::Date>().is_ok()
}
