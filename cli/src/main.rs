//! The `quiver` program: the command line, and by running itself again the kernel and every host.

#![forbid(unsafe_code)]

mod add;
mod agents;
mod approvals;
mod arrows;
mod author;
mod backup;
mod call;
mod canvas_file;
mod card;
mod catalogs;
mod check;
mod clis;
mod commands;
mod console;
mod credential;
mod doctor;
mod errand;
mod fetch;
mod import;
mod inside;
mod internal;
mod keyring;
mod kinds;
mod lifecycle;
mod login;
mod manual;
mod network;
mod output;
mod program;
mod purge;
mod put;
mod ready_sites;
mod records;
mod remote;
mod report;
mod requests;
mod resident;
mod secret;
mod send;
mod server;
mod session;
mod skill;
mod spawn;
mod status;
mod team;
mod toolchains;
mod update;
mod usage;
mod version;
mod web;
mod worktree;

use std::process::ExitCode;

use clap::Parser;

use crate::{
    commands::{Cli, Command},
    session::Session,
};

/// The cause of a failure and the next step, ready to show.
type Error = Box<dyn std::error::Error + Send + Sync>;
type Result<T> = std::result::Result<T, Error>;

/// The commands that start most often. Building the parser of all the others takes time, and leaves over half a
/// megabyte in each host.
#[derive(Parser)]
enum Frequent {
    #[command(name = "exec")]
    Run {
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        exec: console::exec::Exec,
    },
    #[command(subcommand)]
    Internal(internal::Part),
}

fn main() -> ExitCode {
    // Before the parser, whose complaints and exit status a CLI would act on.
    let mut words = std::env::args_os().skip(1);
    if words.next().is_some_and(|word| word == "hook") {
        inside::hook::run(words);
        return ExitCode::SUCCESS;
    }
    let outcome = match Frequent::try_parse() {
        Ok(Frequent::Run { session, exec }) => block_on(exec.run(&session)),
        Ok(Frequent::Internal(part)) => part.run(),
        // Help and complaints come from the whole parser too.
        Err(_) => run_any(),
    };
    outcome.unwrap_or_else(|error| {
        output::warn(format_args!("quiver: {error}"));
        ExitCode::FAILURE
    })
}

/// Its stack frame is large, so it stays out of `main`.
#[inline(never)]
fn run_any() -> Result<ExitCode> {
    let Cli { session, command } = Cli::parse();
    match command {
        Command::Internal(part) => part.run(),
        command => block_on(command.run(&session)),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on_with(&mut tokio::runtime::Builder::new_current_thread(), work)
}

fn block_on_with<T>(
    builder: &mut tokio::runtime::Builder,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A thread may still be waiting on standard input.
    runtime.shutdown_background();
    outcome
}
