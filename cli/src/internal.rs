//! The parts that `quiver` becomes when it runs itself again. This is the one place that wires them together.

use std::{collections::BTreeMap, env, fs::File, io::Write, os::fd::AsFd, process::ExitCode};

use wire::{canvas::Toolchain, home::Home, kind::Role};

use crate::{Result, block_on, keyring, kinds, lifecycle, network, output, resident, version};

#[derive(clap::Subcommand)]
pub(crate) enum Part {
    Kernel {
        /// Stay with the caller, and print this line when ready
        #[arg(long)]
        foreground: Option<String>,
    },
    Spawner,
    Init,
    StartAgent,
    Remote(crate::remote::Bridge),
    Oauth,
    Files,
    Meter {
        cli: String,
        since: u64,
    },
    FetchCommit {
        address: String,
    },
    SyncCatalog {
        catalog: catalog::index::Catalog,
        progress: String,
    },
    Install {
        order: String,
    },
    FillSecrets {
        launcher: String,
        #[arg(last = true)]
        command: Vec<String>,
    },
    FetchVerified {
        url: String,
    },
    Tunnel {
        host: wire::site::Host,
        port: u16,
    },
    Git {
        step: String,
    },
    Host {
        #[arg(value_parser = role)]
        role: Role,
    },
    Probe {
        #[arg(value_parser = role)]
        role: Option<Role>,
    },
    #[command(subcommand)]
    Matrix(crate::doctor::deep::Part),
}

fn role(word: &str) -> Result<Role> {
    let all = [Role::Agent, Role::Mcp, Role::Net, Role::Card, Role::Browser];
    Ok(all
        .into_iter()
        .find(|role| format!("{role:?}").eq_ignore_ascii_case(word))
        .ok_or("there is no such host")?)
}

impl Part {
    pub(crate) fn run(self) -> Result<ExitCode> {
        match self {
            Self::Kernel { foreground: None } => kernel()?,
            Self::Kernel { foreground: Some(line) } => kernel_in_foreground(&line)?,
            Self::Meter { cli, since } => crate::usage::logs::print(&cli, wire::time::Time(since))?,
            Self::FetchCommit { address } => crate::fetch::inside(&address)?,
            Self::SyncCatalog { catalog, progress } => crate::catalogs::sync::inside(catalog, &progress)?,
            Self::Install { order } => crate::server::inside::run(&order)?,
            Self::FillSecrets { launcher, command } => {
                match crate::server::launch::run(&launcher, &command)? {}
            }
            Self::FetchVerified { url } => crate::card::catalogs::inside(&url)?,
            Self::Tunnel { host, port } => crate::inside::tunnel::run(&host, port)?,
            Self::Git { step } => crate::worktree::inside::run(&step)?,
            Self::Remote(bridge) => bridge.run()?,
            Self::Files => block_on(async { Ok(card_host::files::serve().await?) })?,
            Self::Oauth => crate::remote::run_step()?,
            Self::Probe { role } => confine::probe::probe_main(role)?,
            Self::Matrix(part) => part.run(kernel)?,
            Self::Spawner => return Ok(confine::spawner_main()),
            Self::Init => return Ok(confine::init_main()),
            Self::StartAgent => return block_on(async { Ok(agent_host::adapter::start()?) }),
            // Its filter leaves out even the calls that make a tokio runtime, so that comes first.
            Self::Host { role: Role::Card } => block_on(async {
                let zone = card_host::Zone::load();
                confine::confine_host(Role::Card)?;
                Ok(card_host::run(zone).await?)
            })?,
            Self::Host { role } => {
                confine::confine_host(role)?;
                resident::run(async {
                    Ok(match role {
                        Role::Agent => agent_host::run().await,
                        Role::Mcp => mcp_host::run().await,
                        Role::Net => net_host::run().await,
                        Role::Browser => browser_host::run().await,
                        Role::Card => Err(std::io::ErrorKind::Unsupported.into()),
                    }?)
                })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn kernel() -> Result<()> {
    // Out of the terminal's session, so that closing the terminal ends nothing.
    let _ = rustix::process::setsid();
    match serve(Home::find()?, || announce(lifecycle::READY)) {
        Ok(true) => {}
        Ok(false) => announce(lifecycle::TAKEN),
        Err(error) => {
            announce(&error.to_string());
            return Err(error);
        }
    }
    Ok(())
}

fn kernel_in_foreground(line: &str) -> Result<()> {
    // Hosts inherit standard error, and must not get the user's terminal.
    let (home, own) = (Home::find()?, std::io::stderr().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stderr(lifecycle::diagnostics(&home)?)?;
    let outcome = serve(home, || announce(line));
    rustix::stdio::dup2_stderr(own)?;
    if !outcome? {
        output::warn("another kernel has just started");
    }
    Ok(())
}

/// Runs the kernel until it stops. Returns `false` at once if another has the state.
fn serve(home: Home, ready: impl FnOnce()) -> Result<bool> {
    version::check_state(&home)?;
    // Its complaint that a warning did not fit on the disk would be a panic.
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    let config = kernel::Config {
        home: home.clone(),
        kinds: kinds::all(),
        ambient: ambient(),
        network: network::settings(),
        certificates: network::certificates,
        equip: crate::credential::equip,
        keyring: keyring::find,
        meter: crate::usage::meter,
        prices: crate::usage::prices::load,
        copy_package: crate::skill::copy,
        sweep_packages: |home, used| catalog::store::sweep(home, used),
        draft: crate::spawn::draft,
        search: crate::catalogs::search::for_agent,
        traces: crate::report::traces,
    };
    let claim = || {
        if let Err(error) = version::claim_state(&home) {
            output::warn(format_args!("cannot note the version in {}: {error}", home.lock().display()));
        }
        ready();
    };
    resident::run(async {
        match kernel::run(config, Box::new(claim)).await {
            Ok(()) => Ok(true),
            Err(kernel::Error::Taken) => Ok(false),
            Err(error) => Err(error.into()),
        }
    })
}

/// Says one line to the command that started the kernel, and lets go of it.
fn announce(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", wire::text::visible(line));
    if let Ok(null) = File::options().write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdout(null);
    }
}

/// The few things of the user's that every program gets.
fn ambient() -> Toolchain {
    let mut env = BTreeMap::from([("LANG".into(), "C.UTF-8".into())]);
    env.extend(
        ["LANG", "TZ", "USER", "LOGNAME"]
            .into_iter()
            .filter_map(|name| Some((name.into(), env::var(name).ok()?))),
    );
    let mut ambient = network::certificate_toolchain();
    ambient.env.extend(env);
    ambient
}
