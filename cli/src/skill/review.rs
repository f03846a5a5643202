//! What the user sees of a skill before it is added.

use card_host::manifest::{self, Code, Problem};
use catalog::{
    skill::{self, Skill},
    tree::{Tree, is_program},
};
use serde_json::{Value, json};
use wire::{canvas::Package, text};

use crate::{Result, card, fetch::Fetched, output, session::Session};

const LISTED_FILES: usize = 100;

/// A skill that can be installed.
pub(super) struct Candidate {
    pub(super) tree: Tree,
    pub(super) package: Package,
    pub(super) may_hold_keys: bool,
    pub(super) skill: Skill,
}

impl Candidate {
    pub(super) fn new(Fetched { tree, package }: Fetched) -> Result<Self> {
        let place =
            if package.folder.is_empty() { package.origin.trim_end_matches(".git") } else { &package.folder };
        let mut skill = Skill::read(&tree, place.rsplit('/').next().unwrap_or_default())
            .map_err(|why| format!("{} is not a skill: {why}", card::source(&package)))?;
        let (name, version, about) = (skill.name.clone(), skill.version.clone(), skill.description.clone());
        let keys = card::key_warnings(&tree, "every agent that has the skill");
        let may_hold_keys = !keys.is_empty();
        skill.warnings.extend(keys);
        Ok(Self { tree, package: Package { name, version, about, ..package }, may_hold_keys, skill })
    }

    pub(super) fn report(&self) -> Value {
        let file = |(path, bytes): (&str, &[u8])| json!({"path": path, "bytes": bytes.len(), "program": is_program(bytes)});
        json!({
            "kind": super::KIND,
            "ok": true,
            "name": self.package.name,
            "version": self.package.version,
            "description": self.package.about,
            "tree_hash": self.package.hash,
            "source": card::source(&self.package),
            "commit": self.package.commit,
            "problems": [],
            "warnings": self.skill.warnings.iter().map(|warning| problem(warning)).collect::<Vec<_>>(),
            "files": self.tree.files().map(file).collect::<Vec<_>>(),
            "text": self.skill.text,
        })
    }

    pub(super) fn heading(&self) -> String {
        let Package { name, about, hash, .. } = &self.package;
        let lines =
            format!("from: {}\nhash: {hash}\nwhen: {about}", text::visible(&card::source(&self.package)));
        format!("skill {name}\n{}", output::quoted("  ", &lines))
    }

    /// `whole` adds the instructions.
    pub(super) fn show(&self, session: &Session, whole: bool) {
        let mut shown = self.heading();
        for (path, bytes) in self.tree.files().take(LISTED_FILES) {
            let kind = if is_program(bytes) { ", a program" } else { "" };
            shown += &format!("  file: {} ({}{kind})\n", text::visible(path), text::size(bytes.len() as u64));
        }
        if let Some(more @ 1..) = self.tree.files().len().checked_sub(LISTED_FILES) {
            shown += &format!("  and {more} more files, which `quiver check --json` lists\n");
        }
        if whole {
            shown += &output::quoted("  | ", &self.skill.text);
        }
        say(session, &shown);
        self.warn();
    }

    pub(super) fn warn(&self) {
        self.skill.warnings.iter().for_each(|warning| output::warn(format_args!("warning: {warning}")));
    }
}

/// Lines that are safe to print. With `--json` they go to standard error, since the output is then one value.
pub(super) fn say(session: &Session, lines: &str) {
    if session.json { output::warn(lines) } else { output::write(lines.as_bytes()) }
}

fn problem(message: &str) -> Problem {
    Problem::new(Code::Semantic, "", message.to_owned())
}

/// Whether `quiver check` takes these files for a skill, and not for a card.
pub(crate) fn is_meant(tree: &Tree) -> bool {
    let has = |name: &str| {
        tree.files()
            .any(|(path, _)| path.rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    tree.get(manifest::FILE).is_none()
        && (skill::main_file(tree).is_some() || has(skill::MAIN) && !has(manifest::FILE))
}

pub(crate) fn check(session: &Session, fetched: Fetched) -> Result<()> {
    let hash = fetched.package.hash.clone();
    match Candidate::new(fetched) {
        Ok(candidate) => session.show(&candidate.report(), || candidate.show(session, true)),
        Err(error) => {
            let problems = [problem(&error.to_string())];
            let report = json!({"kind": super::KIND, "ok": false, "name": null, "tree_hash": hash, "problems": problems, "warnings": []});
            session.show(&report, || ()).and(Err(error))
        }
    }
}
