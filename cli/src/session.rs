//! What every command shares: the global options, the way to the kernel, and questions for the user.

use std::io::{self, IsTerminal};

use serde::Serialize;
use wire::{
    client::Client,
    control::{CardRef, Request, Response},
    host::Outcome,
    ids::Name,
    link::Frame,
    text::visible,
    view::{CardView, Status},
};

use crate::{Error, Result, lifecycle, output};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Session {
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Accept what the command would ask
    #[arg(long, short, global = true)]
    pub(crate) yes: bool,
    /// Go on after warnings, and accept nothing else. The page passes this once it has shown them.
    #[arg(long, global = true, hide = true)]
    pub(crate) despite_warnings: bool,
    /// The request that the added card approves. `approve` passes this.
    #[arg(long, global = true, hide = true)]
    pub(crate) answers: Option<String>,
    /// The canvas to use. Without it, status, approvals and log show all, and the rest use "default"
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) workspace: Option<Name>,
}

impl Session {
    pub(crate) fn workspace(&self) -> Name {
        self.workspace.clone().unwrap_or_else(Name::default_workspace)
    }

    /// For offers that `--yes` was not meant for.
    pub(crate) fn without_yes(&self) -> Self {
        Self { yes: false, workspace: self.workspace.clone(), answers: self.answers.clone(), ..*self }
    }

    pub(crate) fn within(&self, workspace: Name) -> Self {
        Self { workspace: Some(workspace), answers: self.answers.clone(), ..*self }
    }

    pub(crate) fn card(&self, name: Name) -> CardRef {
        CardRef { workspace: self.workspace(), name }
    }

    /// A `quiver` command to suggest to the user.
    pub(crate) fn command(&self, words: &str) -> String {
        policy::edit::command(&self.workspace(), words)
    }

    /// Starts the kernel if it is not running.
    pub(crate) async fn connect(&self) -> Result<Client> {
        lifecycle::connect_or_start().await
    }

    pub(crate) async fn ask(&self, request: impl Into<Frame<Request>>) -> Result<Response> {
        Ok(self.connect().await?.ask(request).await?.header)
    }

    /// Makes a request that adds, changes or restarts a card, and returns the card.
    pub(crate) async fn ask_card(&self, request: Request) -> Result<CardView> {
        let Response::Card(view) = self.ask(request).await? else { return Err(unexpected()) };
        Ok(*view)
    }

    /// Makes a request, and returns what the kernel says of it.
    pub(crate) async fn hear(&self, request: impl Into<Frame<Request>>) -> Result<Vec<String>> {
        let Response::Said(said) = self.ask(request).await? else { return Err(unexpected()) };
        Ok(said)
    }

    /// The same, but shows it.
    pub(crate) async fn tell(&self, request: Request) -> Result<()> {
        self.said(&self.hear(request).await?)
    }

    /// Calls one of a card's tools as the user.
    pub(crate) async fn call(
        &self,
        card: Name,
        tool: String,
        arguments: String,
    ) -> Result<(Outcome, String)> {
        let request = Frame::new(Request::Call { card: self.card(card), tool }, arguments);
        let reply = self.connect().await?.ask(request).await?;
        let Response::Reply(outcome) = reply.header else { return Err(unexpected()) };
        Ok((outcome, String::from_utf8_lossy(&reply.payload).into_owned()))
    }

    pub(crate) fn said(&self, said: &[String]) -> Result<()> {
        self.show(&serde_json::json!({"ok": true, "said": said}), || said.iter().for_each(output::line))
    }

    /// `measure` adds each sandbox's usage and ports, and the vault.
    pub(crate) async fn status(&self, workspace: Option<Name>, measure: bool) -> Result<Status> {
        let Response::Status(status) = self.ask(Request::Status { workspace, measure }).await? else {
            return Err(unexpected());
        };
        Ok(*status)
    }

    /// The cards and arrows of this command's workspace.
    pub(crate) async fn canvas(&self) -> Result<Status> {
        self.status(Some(self.workspace()), false).await
    }

    pub(crate) async fn lookup(&self, name: &Name) -> Result<Option<CardView>> {
        Ok(self.canvas().await?.cards.into_iter().find(|card| card.name == *name))
    }

    pub(crate) async fn find(&self, name: &Name) -> Result<CardView> {
        let missing = || format!("there is no card named {name}; `{}` lists the cards", self.command("ls"));
        Ok(self.lookup(name).await?.ok_or_else(missing)?)
    }

    /// A line for the user. With `--json` it goes to standard error, since the output is then one value.
    pub(crate) fn say(&self, line: &str) {
        if self.json { output::warn(visible(line)) } else { output::line(line) }
    }

    /// Prints the value with `--json`, and otherwise runs `plain`.
    pub(crate) fn show(&self, value: &impl Serialize, plain: impl FnOnce()) -> Result<()> {
        if self.json {
            output::json(&serde_json::to_string(value)?);
        } else {
            plain();
        }
        Ok(())
    }

    /// The user's answer, or `None` if there is no terminal to ask on.
    pub(crate) fn offer(&self, question: &str) -> Option<bool> {
        if self.yes { Some(true) } else { self.ask_in_person(question) }
    }

    /// The same, for what `--yes` must not accept: something that the command line does not name.
    pub(crate) fn ask_in_person(&self, question: &str) -> Option<bool> {
        if self.yes || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        output::prompt(&format!("{question} [y/N] "));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).ok()?;
        Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Shows the warnings, and fails unless the user wants to go on.
    pub(crate) fn confirm(&self, warnings: &[String]) -> Result<()> {
        warnings.iter().for_each(|warning| output::warn(format_args!("warning: {warning}")));
        if warnings.is_empty() || self.despite_warnings { Ok(()) } else { self.agree("Go on?") }
    }

    /// Fails unless the user says yes.
    pub(crate) fn agree(&self, question: &str) -> Result<()> {
        match self.offer(question) {
            Some(true) => Ok(()),
            Some(false) => Err("nothing was changed".into()),
            None => Err("nothing was changed; to go on all the same, add --yes".into()),
        }
    }
}

pub(crate) fn unexpected() -> Error {
    "the kernel gave an answer that does not fit; run `quiver down`, then try again".into()
}
