//! A plan in words, for the user to agree to.

use std::collections::BTreeSet;

use agent_host::adapter::setting;
use policy::reach;
use wire::{
    canvas::{Card, Secret},
    plan::Limits,
    text::size,
    time::Time,
};

use super::{describe::url, plan::Plan};
use crate::output;

pub(crate) fn counted(cards: usize, arrows: usize) -> String {
    format!("{} and {}", output::counted(cards, "card"), output::counted(arrows, "arrow"))
}

/// Nothing is shortened: the end of a long command counts as much as its start.
pub(super) fn lines(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for new in &plan.cards {
        lines.push(format!("add {} {}", new.card.kind, new.card.name));
        lines.extend(
            new.resolved.package.iter().flat_map(|(_, about)| about).map(|line| format!("    {line}")),
        );
        lines.extend(details(plan, &new.card).iter().map(|detail| format!("    {detail}")));
    }
    let old = plan.contents.iter().filter(|(card, _)| !plan.is_new(&card.name));
    lines.extend(old.map(|(card, _)| format!("fill {}, which is empty", card.name)));
    for arrow in &plan.arrows {
        lines.push(format!("connect {} → {}: {}", arrow.from, arrow.to, arrow.gives));
        lines.extend(arrow.gave.iter().map(|gave| format!("    in place of: {gave}")));
        let lends = arrow.lends.iter();
        lines.extend(
            lends.map(|step| format!("    and so {}: {}", output::joined(&step.path, " → "), step.gives)),
        );
    }
    lines.extend(plan.restarts().iter().map(|name| format!("restart {name}, for its folders")));
    let moved = plan.places.iter().filter(|(card, _)| !plan.is_new(&card.name));
    lines.extend(moved.map(|(card, _)| format!("place {}", card.name)));
    lines
}

/// Each once, in their order.
pub(super) fn warnings<'a>(plan: &'a Plan) -> Vec<&'a String> {
    let mut seen = BTreeSet::new();
    plan.warnings.iter().filter(|warning| seen.insert(*warning)).collect()
}

fn details(plan: &Plan, card: &Card) -> Vec<String> {
    let spec = &card.spec;
    let mut details = Vec::from_iter(spec.folder.as_ref().map(|path| path.display().to_string()));
    details.extend((!spec.hosts.is_empty()).then(|| output::joined(&spec.hosts, ", ")));
    let signed = policy::scope::in_words(spec, &Default::default());
    details
        .extend(signed.map(|words| format!("asks you for a token, which no card sees, and gives {words}")));
    let Some((program, node)) = spec.program.as_ref().zip(plan.canvas.node(card.id)) else { return details };

    let verb = if spec.package.is_some() { "installs and runs" } else { "runs" };
    details.push(match crate::remote::address(&program.command) {
        Some(to) => {
            format!("talks to {}", output::joined([&to.url].into_iter().chain(&to.headers), ", with "))
        }
        None => format!("{verb} {}", output::joined(program.command.iter().map(|word| quoted(word)), " ")),
    });
    details.extend(program.env.iter().map(|(name, value)| format!("with {name}={}", quoted(value))));
    details.extend(program.secrets.iter().map(|Secret { name, service }| match service {
        Some(service) => format!("asks you for {name}, which it never sees and is sent to {}", url(service)),
        None => format!("asks you for {name}, which it can read"),
    }));
    if spec.settings.contains_key(setting::SKIP_APPROVALS) {
        details.push("with the CLI's own permission questions turned off".into());
    }
    if spec.canvas_mode {
        details.push("in canvas mode: it can open cards, and share what it holds with them".into());
    }
    let given = reach::reach(&plan.canvas, node, &Default::default(), Time::now()).given;
    details.extend(
        given.iter().filter(|gift| !reach::ALWAYS.contains(&gift.as_str())).map(|gift| format!("has {gift}")),
    );
    if program.limits != Limits::default() {
        let Limits { memory_bytes, processes, open_files } = program.limits;
        details.push(format!(
            "may use {}, {processes} processes and {open_files} open files",
            size(memory_bytes)
        ));
    }
    details
}

/// A word as a shell would need it, so that its ends can be seen.
fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,+%".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
