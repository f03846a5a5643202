//! Updating a skill, and going back. Its arrows stay.

use std::{collections::BTreeSet, time::Duration};

use catalog::{
    skill::decode,
    source::{Address, Source},
    store,
    tree::Tree,
};
use serde::Serialize;
use similar::TextDiff;
use wire::{
    canvas::{Package, Spec},
    home::Home,
    text::{clip, visible},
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
}

pub(crate) async fn update(session: &Session, how: &Update) -> Result<()> {
    let (name, home) = (&how.name, Home::find()?);
    let old = update::spec(session, name).await?;
    let was = old.package.as_ref().ok_or("the card has no files; remove it and add it again")?;
    let next = Candidate::new(next(session, &home, &old, was, how).await?)?;
    update::check_reviewed(how.hash.as_deref(), &next.package.hash)?;
    let installed = store::read(&home, &was.hash);
    let is_same = next.package.hash == was.hash;
    let is_current = is_same && (next.package == *was || !(how.rollback || how.to.is_some()));
    let changes = if is_same {
        Vec::new()
    } else {
        changes(installed.as_ref().unwrap_or(&Tree::default()), &next.tree)
    };
    let mut report = next.report();
    report["current"] = is_current.into();
    report["changed"] = (!is_current && !how.preview).into();
    report["changes"] = serde_json::to_value(&changes)?;

    let (spec, verb) = if !is_current {
        let shown = changes.iter().map(|Change { path, change, diff }| {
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
    let change = |path: &str| {
        let (before, after) = (old.get(path), new.get(path));
        let text = |bytes: Option<&[u8]>| Some(decode(bytes.unwrap_or_default())?.0);
        let diff = after.and(text(before)).zip(text(after)).map(|(before, after)| {
            let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&before, &after);
            clip(&diff.unified_diff().to_string(), DIFF_BYTES).into_owned()
        });
        let change = before.map_or("added", |_| after.map_or("removed", |_| "changed"));
        Change { path: path.into(), change, diff: diff.unwrap_or_default() }
    };
    paths.into_iter().filter(|path| old.get(path) != new.get(path)).map(change).collect()
}
