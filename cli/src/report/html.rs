//! A report as one page. It has no script, and its policy forbids every request.

use jiff::ZonedDateTime;
use wire::text::visible;

use super::{
    account::{Account, PARTS, Part, Row, Source, Traffic},
    summary,
    text::traffic,
    when,
};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
/// How many steps the strip above the timeline has.
const STEPS: u64 = 200;

/// Text for an element or a quoted attribute. Line breaks stay, and other invisible characters become escapes.
fn safe(text: &str) -> String {
    let lines: Vec<_> =
        text.split('\n').map(|line| visible(&line.replace('\t', "    ")).into_owned()).collect();
    let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

fn item(row: &Row, id: Option<usize>, now: &ZonedDateTime) -> String {
    let (source, alarm) = (row.source.word(), if row.alarm { " alarm" } else { "" });
    let id = id.map(|id| format!(" id=\"t{id}\"")).unwrap_or_default();
    let text = if row.text.is_empty() { String::new() } else { format!("<pre>\n{}</pre>", safe(&row.text)) };
    format!(
        "<li{id} class=\"{source}{alarm}\"><time datetime=\"{}\">{}</time><span class=\"source\">{source}</span>\
         <div><b>{}</b> <small><bdi>{}</bdi> #{}</small>{text}</div></li>\n",
        row.time,
        when::show(row.time, now),
        safe(&row.what),
        safe(&row.detail),
        row.seq,
    )
}

/// A lane for each part, with a mark wherever it has a row. Each mark leads to its place in the list.
fn strip(rows: &[(&str, &Row)], now: &ZonedDateTime) -> String {
    let times = rows.iter().map(|(_, row)| row.time);
    let (Some(first), Some(last)) = (times.clone().min(), times.max()) else { return String::new() };
    let mut lanes = String::new();
    for (_, title) in PARTS {
        let mut marks = std::collections::BTreeMap::new();
        for (id, (_, row)) in rows.iter().enumerate().filter(|(_, (part, _))| *part == title) {
            marks.entry((row.time.0 - first.0) * STEPS / (last.0 - first.0).max(1)).or_insert((id, *row));
        }
        let mark = |(step, (id, row)): (u64, (usize, &Row))| {
            let (class, time) =
                (if row.alarm { "alarm" } else { row.source.word() }, when::show(row.time, now));
            let left = step as f64 * 100.0 / STEPS as f64;
            format!("<a href=\"#t{id}\" class=\"{class}\" style=\"left:{left}%\" title=\"{time}\"></a>")
        };
        if !marks.is_empty() {
            lanes += &format!(
                "<span>{title}</span><div>{}</div>",
                marks.into_iter().map(mark).collect::<String>()
            );
        }
    }
    let (first, last) = (when::show(first, now), when::show(last, now));
    format!("<div class=\"strip\">{lanes}<span></span><p><time>{first}</time><time>{last}</time></p></div>")
}

pub(super) fn page(account: &Account, now: &ZonedDateTime) -> String {
    let (title, [span, chain]) = (safe(&account.title()), summary(account, now).map(|line| safe(&line)));
    let tone = if account.chain.ok { "sound" } else { "broken" };
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\
         <meta http-equiv=\"content-security-policy\" content=\"{POLICY}\">\
         <meta name=\"viewport\" content=\"width=device-width\"><link rel=\"icon\" href=\"data:,\">\
         <title>Report on {title}</title><style>\n{}</style>\n\
         <main><h1>Report on {title}</h1><p>{span}</p><p class=\"{tone}\">{chain}</p><p>{}</p>\n",
        include_str!("page.css"),
        safe(Source::MEANINGS),
    );
    let all = PARTS.iter().flat_map(|(part, title)| account.rows(*part).iter().map(move |row| (*title, row)));
    let mut timeline: Vec<_> =
        all.filter(|(_, row)| account.since.is_none_or(|since| row.time >= since)).collect();
    timeline.sort_by_key(|(_, row)| row.seq);
    page += &strip(&timeline, now);
    for (part, title) in PARTS {
        let host = |sum: &Traffic| format!("<li><code>{}</code> {}</li>", safe(&sum.host), traffic(sum));
        let items: Vec<String> = match part {
            Part::Connections => account.hosts.iter().map(host).collect(),
            _ => account.rows(part).iter().map(|row| item(row, None, now)).collect(),
        };
        let open = if items.is_empty() || matches!(part, Part::Calls | Part::Other) { "" } else { " open" };
        let (count, items) = (items.len(), items.concat());
        page += &format!(
            "<details{open}><summary>{title} <small>{count}</small></summary><ol>{items}</ol></details>\n"
        );
    }
    page += "<h2>What cannot be known</h2><ul>";
    page.extend(account.unknown.iter().map(|unknown| format!("<li>{}</li>", safe(&unknown.text))));
    page += "</ul><h2>Timeline</h2><ol id=\"timeline\">";
    page.extend(timeline.iter().enumerate().map(|(id, (_, row))| item(row, Some(id), now)));
    page + "</ol></main></html>\n"
}
