//! Exact commands of the user's, which run outside any sandbox. A caller picks one by name, and adds nothing.

use serde::Deserialize;
use serde_json::json;
use wire::{
    canvas::Card,
    kind::{BuiltinTool, Gift, Kind, Runs, Tools},
    outside::{Choice, Job},
    text,
};

/// Each setting whose name starts so is one command.
pub const RUN: &str = "run.";
pub const FOLDER: &str = "folder";
/// The user's `PATH` when the card was added.
pub const PATH: &str = "path";

const LIST: &str = "command_list";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    name: String,
    #[serde(default, rename = "card")]
    _card: Option<String>,
}

pub(crate) fn kind() -> Kind {
    let about = "Runs one of the user's listed commands on their machine, outside the sandbox, and returns its \
        exit status and the end of its output. It takes no arguments, and ends if this call does.";
    let name = json!({"name": {"type": "string", "description": "A name from command_list."}});
    let tools = vec![
        BuiltinTool::new(LIST, false, "Lists the commands that command_run can run.", json!({}), &[]),
        BuiltinTool::new("command_run", true, about, name, &["name"]),
    ];
    Kind {
        runs: Runs::Outside(choose),
        tools: Tools::Builtin(tools),
        ..crate::resource("command", Gift::Tools)
    }
}

fn choose(card: &Card, tool: &str, arguments: &[u8]) -> Result<Choice, String> {
    let settings = &card.spec.settings;
    let commands = || settings.iter().filter_map(|(key, line)| Some((key.strip_prefix(RUN)?, line)));
    if tool == LIST {
        return Ok(Choice::Say(commands().map(|(name, line)| format!("{name}: {line}\n")).collect()));
    }
    let Run { name, .. } = crate::parse(tool, arguments)?;
    let Some((_, line)) = commands().find(|(known, _)| *known == name) else {
        let names: Vec<_> = commands().map(|(name, _)| name).collect();
        return Err(format!(
            "there is no command {:?}; pick one of: {}",
            text::clip(&name, 80),
            names.join(", ")
        ));
    };
    let workdir = settings.get(FOLDER).ok_or("the card has no folder; remove it and add it again")?.into();
    let env = settings.get(PATH).map(|path| ("PATH".into(), path.clone())).into_iter().collect();
    Ok(Choice::Run(Job { name, line: line.clone(), workdir, env }))
}
