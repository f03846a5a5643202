//! Updating a skill, and going back. Its arrows stay.

use std::{collections::BTreeSet, time::Duration};

use catalog::{
    skill::{decode, main_file},
    source::{Address, Source},
    store,
    tree::Tree,
};
use serde::Serialize;
use similar::TextDiff;
use wire::{
    canvas::{Package, Spec},
    home::Home,
    text::{clip, size, visible},
};

use super::review::{Candidate, say};
use crate::{
    Result,
    fetch::{Fetched, fetch},
    output,
    session::Session,
    update::{self, Update},
};

const DIFF_BYTES: usize = 64 << 10;

#[derive(Serialize)]
struct Change {
    path: String,
    /// `added`, `removed` or `changed`.
    change: &'static str,
    /// Empty for a file that is not text.
    diff: String,
    /// Why `diff` does not show all, as words that follow the path.
    gap: Option<String>,
}

pub(crate) async fn update(session: &Session, how: &Update) -> Result<()> {
    let (name, home) = (&how.name, Home::find()?);
    let old = update::spec(session, name).await?;
    let was = old.package.as_ref().ok_or("the card has no files; remove it and add it again")?;
    let mut next = Candidate::new(next(session, &home, &old, was, how).await?)?;
    update::check_reviewed(how.hash.as_deref(), &next.package.hash)?;
    let installed = store::read(&home, &was.hash);
    let is_same = next.package.hash == was.hash;
    let is_current = is_same && (next.package == *was || !(how.rollback || how.to.is_some()));
    let changes = if is_same {
        Vec::new()
    } else {
        changes(installed.as_ref().unwrap_or(&Tree::default()), &next.tree)
    };
    let gaps = changes.iter().filter_map(|it| Some(format!("{} {}", visible(&it.path), it.gap.as_ref()?)));
    next.skill.warnings.extend(gaps);
    let mut report = next.report();
    report["current"] = is_current.into();
    report["changed"] = (!is_current && !how.preview).into();
    report["changes"] = serde_json::to_value(&changes)?;

    let (spec, verb) = if !is_current {
        let shown = changes.iter().map(|Change { path, change, diff, .. }| {
            format!("  {change}: {}\n{}", visible(path), output::quoted("  | ", diff))
        });
        say(session, &(next.heading() + &shown.collect::<String>()));
        next.warn();
        if !how.preview && how.hash.is_none() {
            session.agree(if how.rollback { "Go back?" } else { "Update it?" })?;
        }
        let previous = Some(Spec { previous: None, ..old.clone() }.into());
        (
            Spec { package: Some(next.package.clone()), previous, ..old },
            if how.rollback { "rolled back" } else { "updated" },
        )
    } else if installed.is_err() {
        (old, "put back the files of")
    } else {
        return session.show(&report, || output::line(format_args!("{name} is up to date")));
    };
    if how.preview {
        return session.show(&report, || ());
    }
    let _held = store::put(&home, &next.tree)?;
    update::change(session, name, spec, format!("{verb} {name}: {}", next.package.hash)).await?;
    session.show(&report, || output::line(format_args!("{verb} {name}")))
}

async fn next(session: &Session, home: &Home, old: &Spec, was: &Package, how: &Update) -> Result<Fetched> {
    if how.rollback {
        let package = old.previous.as_ref().and_then(|spec| spec.package.clone());
        let package = package
            .ok_or_else(|| format!("{} was never updated, so there is nothing to go back to", how.name))?;
        let tree = store::read(home, &package.hash)
            .map_err(|why| format!("the last version cannot come back: {why}"))?;
        return Ok(Fetched { tree, package });
    }
    match Source::of(was) {
        _ if how.verified => Err("no catalog verifies skills; leave --verified out".into()),
        Source::Folder(_) if how.to.is_some() => Err("a local folder has no refs; leave --to out".into()),
        Source::Git(address) => {
            fetch(
                session,
                &Source::Git(Address { reference: how.to.clone().or(address.reference), ..address }),
            )
            .await
        }
        folder => fetch(session, &folder).await,
    }
}

fn changes(old: &Tree, new: &Tree) -> Vec<Change> {
    let paths: BTreeSet<_> = old.files().chain(new.files()).map(|(path, _)| path).collect();
    let main = main_file(new).map(|(path, _)| path);
    let change = |path: &str| {
        let (before, after) = (old.get(path), new.get(path));
        let limit = if main == Some(path) { usize::MAX } else { DIFF_BYTES };
        let (diff, gap) =
            after.map(|after| diff(before.unwrap_or_default(), after, limit)).unwrap_or_default();
        let change = before.map_or("added", |_| after.map_or("removed", |_| "changed"));
        Change { path: path.into(), change, diff, gap }
    };
    paths.into_iter().filter(|path| old.get(path) != new.get(path)).map(change).collect()
}

/// The differences, and why they are not all.
fn diff(before: &[u8], after: &[u8], limit: usize) -> (String, Option<String>) {
    let Some((after, damage)) = decode(after) else {
        return (String::new(), Some("is not text, so what it now holds is not shown".into()));
    };
    let before = decode(before).unwrap_or_default().0;
    let lines = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&before, &after);
    let whole = lines.unified_diff().to_string();
    let gap = match whole.len() > limit {
        true => Some(format!("has more changes than the {} that are shown", size(limit as u64))),
        false => damage.map(|_| "is not UTF-8, so it may hold more than is shown".into()),
    };
    (clip(&whole, limit).into_owned(), gap)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_instructions_are_shown_whole_and_every_other_gap_is_named() {
        let (long, mut new) = ("filler\n".repeat(20_000) + "the end\n", Tree::default());
        for (path, text) in
            [("SKILL.md", &*long), ("long.md", &long), ("run", "#!/bin/sh\nid\n\0"), ("short", "a")]
        {
            new.insert(path, text.as_bytes()).unwrap();
        }
        let all = changes(&Tree::default(), &new);
        let seen: Vec<_> =
            all.iter().map(|it| (&*it.path, it.diff.contains("the end"), it.gap.is_some())).collect();
        assert_eq!(
            seen,
            [
                ("SKILL.md", true, false),
                ("long.md", false, true),
                ("run", false, true),
                ("short", false, false)
            ]
        );
    }
}
