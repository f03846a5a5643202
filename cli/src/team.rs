//! `quiver set`, `pause` and `resume`.

use agent_host::adapter::{self, setting};
use wire::{control::Request, home::Home, ids::Name};

use crate::{Result, lifecycle, output, session::Session, status};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("switches").required(true).multiple(true))]
pub(crate) struct Set {
    agent: Name,
    /// Let it open cards and share what it holds, and take away its CLI's own shell and web tools
    #[arg(long, group = "switches", value_name = "on|off", hide_possible_values = true)]
    canvas_mode: Option<Switch>,
    /// Turn off the CLI's own permission questions. Arrows and Quiver's questions still hold
    #[arg(long, group = "switches", value_name = "on|off", hide_possible_values = true)]
    skip_approvals: Option<Switch>,
}

impl Set {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (name, card) = (&self.agent, session.card(self.agent.clone()));
        let before = session.find(name).await?;
        let adapter = before
            .settings
            .get(setting::CLI)
            .map(|id| adapter::find(&Home::find()?, id).map_err(crate::Error::from));
        match adapter.transpose()? {
            Some(it) if self.canvas_mode == Some(Switch::On) && it.canvas_mode.is_none() => {
                return Err(format!("the adapter for {} has no [canvas_mode]; add one to it", it.name).into());
            }
            Some(it) if self.skip_approvals == Some(Switch::On) && it.skip_approvals.is_none() => {
                return Err(
                    format!("the adapter for {} has no [skip_approvals]; add one to it", it.name).into()
                );
            }
            None if self.skip_approvals.is_some() => {
                return Err(format!(
                    "{name} was not added with --cli, so it has no approvals of its own to skip"
                )
                .into());
            }
            _ => {}
        }
        let mut said = Vec::new();
        if let Some(switch) = self.canvas_mode {
            let request = Request::CanvasMode { card: card.clone(), on: switch == Switch::On };
            said.extend(session.hear(request).await?);
        }
        if let Some(switch) = self.skip_approvals {
            let value = (switch == Switch::On).then(|| setting::ON.into());
            session.ask(Request::Set { card, key: setting::SKIP_APPROVALS.into(), value }).await?;
            said.push(format!(
                "{name} {} its own approvals",
                if switch == Switch::On { "skips" } else { "asks for" }
            ));
        }
        session.said(&said)?;
        offer_restart(session, name, "its CLI's own tools change").await
    }
}

/// If the card is owed a restart. `what` happens at its next start.
pub(crate) async fn offer_restart(session: &Session, name: &Name, what: &str) -> Result<()> {
    if !session.find(name).await?.restart_owed {
        return Ok(());
    }
    if session.offer(&format!("{name}: {what} at its next start. Restart it now?")) == Some(true) {
        return status::check_started(session, &lifecycle::restart(session, name.clone()).await?);
    }
    output::warn(format_args!(
        "{name}: {what} at its next start: `{}`",
        session.command(&format!("restart {name}"))
    ));
    Ok(())
}

pub(crate) async fn pause(session: &Session, card: Option<Name>, paused: bool) -> Result<()> {
    session.tell(Request::Pause { workspace: session.workspace(), card, paused }).await
}
