//! `quiver add agent`.

use std::path::PathBuf;

use agent_host::adapter::{Adapter, Tested};
use wire::{
    canvas::Spec,
    ids::Name,
    view::{ArrowView, CardView},
};

use super::{
    cli::{Cli, Switches},
    draft::Draft,
    model,
    process::Process,
    project,
};
use crate::{
    Result,
    clis::{self, Installed},
    output,
    program::user::User,
    session::Session,
    toolchains, worktree,
};

#[derive(clap::Args)]
pub(crate) struct Agent {
    name: Name,
    /// The CLI to run, as `quiver clis` lists it
    #[arg(long, value_name = "ID", required_unless_present_any = ["external", "command"])]
    cli: Option<String>,
    /// For an MCP client that you run yourself. Its calls are checked and logged; the client is not confined
    #[arg(long, conflicts_with_all = ["cli", "command", "Process"])]
    external: bool,
    /// The CLI's program, if it is not the one on PATH
    #[arg(long, value_name = "PATH", requires = "cli")]
    program: Option<PathBuf>,
    #[command(flatten)]
    switches: Switches,
    /// Add this server of the project's .mcp.json as a card, and connect it
    #[arg(long, value_name = "SERVER", requires = "folder")]
    project_server: Vec<String>,
    /// Give it the arrows that this agent has, with their narrowing
    #[arg(long, value_name = "AGENT")]
    like: Option<Name>,
    #[command(flatten)]
    clone: worktree::create::Options,
    #[command(flatten)]
    process: Process,
    /// With --cli, more arguments for the CLI. Without, any command
    #[arg(last = true)]
    command: Vec<String>,
}

impl Agent {
    pub(super) async fn add(mut self, session: &Session) -> Result<CardView> {
        let copied = arrows_of(session, self.like.as_ref()).await?;
        if self.external {
            let spec = Spec { canvas_mode: self.switches.canvas_mode, ..Spec::default() };
            return Draft { copied, ..Draft::new(spec) }.add(session, self.name, "agent").await;
        }
        let draft = match self.cli.clone() {
            Some(id) => self.draft_cli(session, &id)?,
            None => self.process.draft(session, &self.command)?,
        };
        let mut draft = Draft { copied, ..draft };
        draft.spec.canvas_mode = self.switches.canvas_mode;
        if self.clone.worktree {
            toolchains::offer(session).await?;
            return self.clone.add(session, self.name, draft).await;
        }
        let servers = project::choose(session, draft.folder.as_deref(), &self.project_server)?;
        toolchains::offer(session).await?;
        let folder = draft.folder.clone();
        let view = draft.add(session, self.name, "agent").await?;
        project::add(session, &view.name, folder, servers).await;
        Ok(view)
    }

    fn draft_cli(&mut self, session: &Session, id: &str) -> Result<Draft> {
        let user = User::current()?;
        let cli = Cli::new(&user, id, self.switches)?;
        let installed = clis::require(&user, &cli.adapter, self.program.as_deref())?;
        self.process.read.extend_from_slice(&cli.reads);

        let mut draft = self.process.draft(session, &[installed.word()])?;
        let program = draft.spec.program.as_mut().ok_or("there is no program")?;
        draft.spec.settings = cli.equip(program, &self.command)?;
        notes(&cli.adapter, &installed).iter().for_each(|note| output::warn(format_args!("note: {note}")));
        model::offer_key(session, id, &cli.adapter, program, &mut draft.secrets)?;
        let hosts = model::settle(&cli.adapter, program)?;
        draft.site = model::propose(session, &self.name, hosts).map(|hosts| (format!("{id}-model"), hosts));
        Ok(draft)
    }
}

async fn arrows_of(session: &Session, agent: Option<&Name>) -> Result<Vec<ArrowView>> {
    let Some(agent) = agent else { return Ok(Vec::new()) };
    let kind = session.find(agent).await?.kind;
    if kind != "agent" {
        return Err(format!("{agent} is a {kind} card; --like takes an agent").into());
    }
    let mut arrows = session.canvas().await?.arrows;
    arrows.retain(|arrow| arrow.from == *agent);
    Ok(arrows)
}

fn notes(adapter: &Adapter, installed: &Installed) -> Vec<String> {
    let name = &adapter.name;
    let mut notes = Vec::new();
    if let Some((found, tested)) =
        installed.version.as_ref().zip(adapter.version.as_ref()).filter(|(a, b)| a != b)
    {
        notes.push(format!(
            "this is {name} {found}, and its adapter was written for {tested}; if it misbehaves, install that version"
        ));
    }
    match adapter.tested {
        Tested::EndToEnd => {}
        Tested::Handshake => {
            notes.push(format!("{name} was only seen to start and to list the tools of cards"))
        }
        Tested::Documentation => {
            notes.push(format!("the adapter for {name} has not been tested with the CLI"))
        }
    }
    notes.extend(adapter.notes.iter().cloned());
    notes
}
