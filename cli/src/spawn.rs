//! The cards that another card may spawn without asking. This runs in the kernel's process.

use agent_host::adapter::{self, setting};
use wire::{
    ask::Wanted,
    canvas::{Card, Spec},
    home::Home,
};

use crate::{
    add,
    program::{self, user::User},
    requests,
};

/// What a helper takes over from the agent that spawns it. A private clone is not among these.
const HELPER_SETTINGS: [&str; 4] =
    [setting::CLI, setting::PROGRAM_WORDS, setting::SKIP_APPROVALS, setting::PERSONAL];

/// All that a community card may tell a copy of itself. Other settings are read by Quiver.
const COPY_SETTINGS: [&str; 2] = ["title", "init"];

/// The spec of the wanted card, or nothing if only the user can add it.
pub(crate) fn draft(home: &Home, maker: &Card, wanted: &Wanted) -> Result<Option<Spec>, String> {
    let Spec { package, grants, .. } = maker.spec.clone();
    match wanted.kind.as_str() {
        "note" | "todo" | "kanban" | "sticky" => Ok(Some(Spec::default())),
        "card" if maker.kind == "card" => {
            let mut settings = wanted.options.clone();
            settings.retain(|key, _| COPY_SETTINGS.contains(&key.as_str()));
            Ok(Some(Spec { package, grants, settings, ..Spec::default() }))
        }
        kind if maker.kind == "card" => Err(format!("a community card cannot spawn a {kind} card")),
        "terminal" => terminal(maker).map(Some).map_err(|error| error.to_string()),
        "browser" => Ok(Some(limited(add::browser::spec(&User::current()?)?, maker))),
        "agent" => helper(home, maker, wanted),
        _ => requests::command(wanted).map(|_| None),
    }
}

fn terminal(maker: &Card) -> crate::Result<Spec> {
    let program = program::find_for(&User::current()?, &[add::shell()], &[])?;
    Ok(limited(Spec { program: Some(program), ..Spec::default() }, maker))
}

/// A card is held to its maker's limits.
fn limited(mut spec: Spec, maker: &Card) -> Spec {
    if let Some((program, makers)) = spec.program.as_mut().zip(maker.spec.program.as_ref()) {
        program.limits = makers.limits;
    }
    spec
}

/// A copy of its maker needs no approval. Another CLI comes with a login and hosts that the maker lacks.
fn helper(home: &Home, maker: &Card, wanted: &Wanted) -> Result<Option<Spec>, String> {
    let (own, asked) = (maker.spec.settings.get(setting::CLI), wanted.options.get("cli"));
    if maker.spec.program.is_some() && asked.is_none_or(|cli| Some(cli) == own) {
        let mut settings = maker.spec.settings.clone();
        settings.retain(|key, _| HELPER_SETTINGS.contains(&key.as_str()));
        let canvas_mode = wanted.options.contains_key("canvas_mode");
        return Ok(Some(Spec {
            program: maker.spec.program.clone(),
            settings,
            canvas_mode,
            ..Spec::default()
        }));
    }
    requests::command(wanted)?;
    asked.map(|id| adapter::find(home, id)).transpose()?;
    Ok(None)
}
