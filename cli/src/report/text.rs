//! A report, for a terminal.

use jiff::ZonedDateTime;
use wire::text::size;

use super::{
    account::{Account, PARTS, Part, Source, Traffic},
    summary, when,
};
use crate::output;

pub(super) fn print(account: &Account, now: &ZonedDateTime) {
    output::line(format_args!("Report on {}", account.title()));
    summary(account, now).into_iter().for_each(output::line);
    output::line(Source::MEANINGS);
    for (part, title) in PARTS {
        let rows = account.rows(part);
        output::line("");
        output::line(format_args!("{title}{}", if rows.is_empty() { ": none" } else { "" }));
        if part == Part::Connections {
            output::table(account.hosts.iter().map(|sum| [format!("  {}", sum.host), traffic(sum)]));
            continue;
        }
        for row in rows {
            let (mark, time) = (if row.alarm { '!' } else { ' ' }, when::show(row.time, now));
            let detail = if row.detail.is_empty() { String::new() } else { format!("  ({})", row.detail) };
            output::line(format_args!(
                "{mark} {time}  #{}  {:<8}  {}{detail}",
                row.seq,
                row.source.word(),
                row.what
            ));
            output::write(output::quoted("      | ", &row.text).as_bytes());
        }
    }
    output::line("");
    output::line("What cannot be known");
    account.unknown.iter().for_each(|unknown| output::line(format_args!("  - {}", unknown.text)));
}

pub(super) fn traffic(Traffic { connections, sent, received, uncounted, .. }: &Traffic) -> String {
    let plural = if *connections == 1 { "" } else { "s" };
    let rest =
        if *uncounted > 0 { format!("; the bytes of {uncounted} are not counted") } else { String::new() };
    format!("{connections} connection{plural}, sent {}, received {}{rest}", size(*sent), size(*received))
}
