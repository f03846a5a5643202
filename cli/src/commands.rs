//! The list of commands. The comments here are the help text.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use wire::{control::Request, ids::Name};

use crate::{
    Result, add, agents, approvals, arrows, canvas_file, console, doctor, internal, lifecycle, output,
    ready_sites, records, session::Session, status, toolchains, usage, worktree,
};

const EXAMPLE: &str = "\
Example:
  quiver add mcp time -- mcp-server-time    start a server, confined
  quiver add agent me --external            make an agent for your own MCP client
  quiver connect me time                    draw the arrow
  quiver endpoint me                        the address and token for the client
  quiver log --follow                       watch what flows

All state is in QUIVER_HOME, or else ~/.local/share/quiver.";

/// A canvas on which agents, terminals and MCP servers reach only what their arrows give them
#[derive(Parser)]
#[command(name = "quiver", version, after_help = EXAMPLE, max_term_width = 110)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) session: Session,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start the kernel, and every card with it. Any other command does this too, when needed
    Up(lifecycle::Up),
    /// Stop the kernel, and return when every process is gone. The canvas is kept
    Down,
    /// Show each card's state, memory, CPU and confinement, and why one has failed
    Status(status::Status),
    /// Check that cards can be confined on this machine, by a real launch, and name the fix if not
    Doctor(doctor::Doctor),
    /// Add a card, and return when it is ready
    #[command(subcommand)]
    Add(Box<add::Add>),
    /// List the cards and arrows of a workspace
    Ls {
        /// As they were just after this record of the log
        #[arg(long, value_name = "SEQ")]
        at: Option<u64>,
    },
    /// Remove a card with its arrows, its content, its private home and its secrets. Its records stay in the log
    Rm(worktree::remove::Remove),
    /// End a card's processes and start it again, with all that its arrows now give it
    Restart { name: Name },
    /// Check a card package or a skill, and print its tree hash. Nothing of it is run
    Check(crate::check::Check),
    /// Move an installed card to its next version, after showing what would change, or back to its last
    Update(crate::update::Update),
    /// Give a community card a permission that it asks for, with the site or folder that goes with it
    Grant(crate::card::Grant),
    /// Take a permission from a community card, with the arrows that came with it
    Revoke(crate::card::Revoke),
    /// Show or change a community card's settings
    Settings(crate::card::Settings),
    /// Replace a site's token, from a prompt or standard input
    Token { site: Name },
    /// Replace one of a card's secrets, from a prompt or standard input
    Secret { card: Name, name: String },
    /// Draw an arrow between two cards, or change the one that is there
    Connect(arrows::Connect),
    /// Remove an arrow, and return when nothing can use it any more
    Disconnect { a: Name, b: Name },
    /// Say why one card can or cannot reach another
    Why { a: Name, b: Name },
    /// List all that a card can touch, directly and through other cards
    Reach { card: Name },
    /// Print the addresses and the token with which your own MCP client acts as an agent
    Endpoint(agents::Endpoint),
    /// Serve all of an agent's tools over standard input and output, for an MCP client to start
    Mcp { agent: Name },
    /// Copy a file into the private home of a terminal or an agent, and print its path there
    Put(crate::put::Put),
    /// List a card's tools with their descriptions. An MCP server's are as they were pinned
    Tools { card: Name },
    /// Call one of a card's tools yourself
    Call(crate::call::Call),
    /// Show a card's terminal here, and type into it
    Attach(console::attach::Attach),
    /// Run a command under a card's confinement. Its output and exit status pass through
    Exec(console::exec::Exec),
    /// Publish a port that a card listens on, on your own loopback, until interrupted
    Forward(console::forward::Forward),
    /// Give an agent a prompt, and return when it is submitted. It waits until the agent is free
    Send(crate::send::Send),
    /// Inside an agent's sandbox: list its tools, or call one
    Tool(crate::inside::tool::Tool),
    /// Inside an agent's sandbox, for a CLI's hook: fail with status 2 while the agent is in canvas mode
    #[command(hide = true)]
    Gate,
    /// Change an agent's switches
    Set(crate::team::Set),
    /// Stop a card and all that it spawned where they stand, or the whole workspace
    Pause { card: Option<Name> },
    /// Let paused cards go on
    Resume { card: Option<Name> },
    /// Show what an agent has changed: its commits, and what it has not committed
    Diff(worktree::diff::Show),
    /// Preview the commits of an agent's private clone, and land them on your branch
    Merge(worktree::merge::Options),
    /// Run the set-up command of an agent's private clone again, and start the agent
    Setup(worktree::create::Setup),
    /// Show the tokens and cost of each agent, as its own logs have them
    Usage(usage::Usage),
    /// Show or set a workspace's budget. Once it is spent, further prompts are held
    Budget(usage::budget::Budget),
    /// List the questions that wait for you: calls, refused hosts, changed tools and the requests of agents
    Approvals,
    /// Say yes to a question
    Approve(approvals::Approve),
    /// Say no to a question
    Deny(approvals::Deny),
    /// List the refused hosts that you are not asked about
    Muted,
    /// Be asked about a muted host again
    Unmute { card: Name, host: wire::site::Rule },
    /// List the ready sites for `add site --ready`, with the hosts that your own tools use
    Sites { ready: Option<ready_sites::Ready> },
    /// Show every flow, refusal and change
    Log(records::Log),
    /// Show what one card was given and what it did, for an auditor. It works after the card's removal too
    Report(crate::report::Report),
    /// List the agent CLIs that Quiver knows: which are installed, and how far each was tested
    Clis,
    /// Log in to an agent CLI, once for all of its agents, or to a remote MCP server
    Login(crate::login::Login),
    /// List the toolchains in your home folder, and give them to terminals or keep them out
    Toolchains(toolchains::Toolchains),
    /// Search the MCP servers, skills or verified cards, on this machine
    Search(crate::catalogs::search::Search),
    /// Sync, import and set up the catalogs that `search` looks in
    #[command(subcommand)]
    Catalog(crate::catalogs::Catalogs),
    /// Start a community card of your own
    #[command(subcommand)]
    New(crate::author::New),
    /// Run a folder as a community card, load it again at each change, and print its console
    Dev(crate::author::Dev),
    /// Add the MCP servers that Claude Desktop, Claude Code, Cursor, VS Code and Codex are set up with
    Import(crate::import::Import),
    /// Write a workspace as TOML, without its secrets
    Export(canvas_file::Export),
    /// Add the cards and arrows of such a file, after showing all that they would be given
    Apply(canvas_file::Apply),
    /// Copy the canvas, the log and the cards' files into one archive, while they run
    Backup(crate::backup::Backup),
    /// Check such an archive, and put it in the place of the present state
    Restore(crate::backup::Restore),
    /// Stop everything, and remove all state, logins and keyring entries. Unmerged work is shown first
    Purge(crate::purge::Purge),
    /// List, add and remove workspaces. Each is a canvas of its own
    #[command(subcommand)]
    Workspace(Workspace),
    /// Serve the canvas to a browser on this machine, and print its link
    Web(crate::web::Web),
    /// Print a completion script, as in `source <(quiver completions bash)`
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages { folder: std::path::PathBuf },
    /// Print the help of every command, as Markdown
    #[command(hide = true)]
    Reference,
    #[command(subcommand, hide = true)]
    Internal(internal::Part),
}

#[derive(Subcommand)]
pub(crate) enum Workspace {
    /// List the workspaces
    Ls,
    /// Add a workspace. Adding a card with --workspace does this too
    Add { name: Name },
    /// Remove an empty workspace
    Rm { name: Name },
}

impl Command {
    pub(crate) async fn run(self, session: &Session) -> Result<ExitCode> {
        match self {
            Self::Up(up) => up.run(session).await?,
            Self::Down => lifecycle::down(session).await?,
            Self::Status(status) => status.run(session).await?,
            Self::Doctor(doctor) => doctor.run(session).await?,
            Self::Add(add) => add.run(session).await?,
            Self::Ls { at: None } => status::list(session).await?,
            Self::Ls { at: Some(seq) } => status::list_past(session, seq).await?,
            Self::Rm(remove) => remove.run(session).await?,
            Self::Diff(diff) => diff.run(session).await?,
            Self::Merge(merge) => merge.run(session).await?,
            Self::Setup(setup) => setup.run(session).await?,
            Self::Usage(usage) => usage.run(session).await?,
            Self::Budget(budget) => budget.run(session).await?,
            Self::Restart { name } => {
                status::report(session, "restarted", lifecycle::restart(session, name).await?)?
            }
            Self::Check(check) => check.run(session).await?,
            Self::Update(update) => update.run(session).await?,
            Self::Grant(grant) => grant.run(session).await?,
            Self::Revoke(revoke) => revoke.run(session).await?,
            Self::Settings(settings) => settings.run(session).await?,
            Self::Token { site } => crate::secret::replace_token(session, site).await?,
            Self::Secret { card, name } => crate::secret::replace(session, card, name).await?,
            Self::Connect(connect) => connect.run(session).await?,
            Self::Disconnect { a, b } => {
                session.tell(Request::Disconnect { from: session.card(a), to: b }).await?
            }
            Self::Why { a, b } => arrows::why(session, a, b).await?,
            Self::Reach { card } => arrows::reach(session, card).await?,
            Self::Endpoint(endpoint) => endpoint.run(session).await?,
            Self::Mcp { agent } => agents::serve_stdio(session, agent).await?,
            Self::Put(put) => put.run(session).await?,
            Self::Tools { card } => status::tools(session, card).await?,
            Self::Call(call) => call.run(session).await?,
            Self::Attach(attach) => return attach.run(session).await,
            Self::Exec(exec) => return exec.run(session).await,
            Self::Forward(forward) => forward.run(session).await?,
            Self::Send(send) => send.run(session).await?,
            Self::Tool(tool) => tool.run(session)?,
            Self::Gate => return Ok(crate::inside::gate::run()),
            Self::Set(set) => set.run(session).await?,
            Self::Pause { card } => crate::team::pause(session, card, true).await?,
            Self::Resume { card } => crate::team::pause(session, card, false).await?,
            Self::Approvals => approvals::list(session).await?,
            Self::Approve(approve) => approve.run(session).await?,
            Self::Deny(deny) => deny.run(session).await?,
            Self::Muted => approvals::list_muted(session).await?,
            Self::Unmute { card, host } => {
                session.tell(Request::Unmute { card: session.card(card), host }).await?
            }
            Self::Sites { ready } => ready_sites::list(session, ready)?,
            Self::Log(log) => log.run(session).await?,
            Self::Report(report) => report.run(session).await?,
            Self::Clis => crate::clis::list(session)?,
            Self::Login(login) => login.run(session).await?,
            Self::Toolchains(toolchains) => toolchains.run(session).await?,
            Self::Search(search) => search.run(session).await?,
            Self::Catalog(command) => command.run(session).await?,
            Self::New(new) => new.run(session)?,
            Self::Dev(dev) => dev.run(session).await?,
            Self::Import(import) => import.run(session).await?,
            Self::Export(export) => export.run(session).await?,
            Self::Apply(apply) => apply.run(session).await?,
            Self::Backup(backup) => backup.run(session).await?,
            Self::Restore(restore) => restore.run(session).await?,
            Self::Purge(purge) => purge.run(session).await?,
            Self::Workspace(Workspace::Ls) => status::workspaces(session).await?,
            Self::Workspace(Workspace::Add { name }) => session.tell(Request::AddWorkspace(name)).await?,
            Self::Workspace(Workspace::Rm { name }) => session.tell(Request::RemoveWorkspace(name)).await?,
            Self::Web(web) => web.run(session).await?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "quiver", &mut script);
                output::write(&script);
            }
            Self::ManPages { folder } => crate::manual::write_man_pages(&folder)?,
            Self::Reference => output::write(crate::manual::reference().as_bytes()),
            Self::Internal(part) => return part.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}
