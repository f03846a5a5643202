//! The command line of the bridge, and the parts of `quiver` that run in a remote server's sandbox.

use std::io;

use agent_host::agent::PROGRAM;
use mcp_host::remote::{self, Address, Trust, oauth::Step};

use crate::{Result, block_on, network, output};

/// The server's URL comes next.
pub(super) const BRIDGE: [&str; 3] = [PROGRAM, "internal", "remote"];

const TRUST: Trust = || net_host::connector(&network::certificates());

pub(super) fn command(address: &Address) -> Vec<String> {
    let mut words: Vec<String> = BRIDGE.into_iter().chain([&*address.url]).map(String::from).collect();
    words.extend(address.headers.iter().map(|header| format!("--header={header}")));
    words
}

/// The words to put before the command of a server that listens at this URL, inside its own sandbox.
pub(crate) fn beside(url: &str) -> Result<Vec<String>> {
    let url = remote::parse_url(url)?;
    if !remote::site(&url)?.host.is_loopback() {
        return Err(
            "a server that runs in the sandbox is reached at localhost; give a URL with that host".into()
        );
    }
    Ok([command(&Address { url: url.into(), headers: Vec::new() }), vec!["--".into()]].concat())
}

/// The address in a command of the bridge that starts no server.
pub(crate) fn address(command: &[String]) -> Option<Address> {
    let (url, options) = command.strip_prefix(&BRIDGE.map(String::from))?.split_first()?;
    let headers = options.iter().map(|option| option.strip_prefix("--header=").map(String::from));
    Some(Address { url: url.clone(), headers: headers.collect::<Option<_>>()? })
}

/// `quiver internal remote`.
#[derive(clap::Args)]
pub(crate) struct Bridge {
    url: String,
    #[arg(long)]
    header: Vec<String>,
    #[arg(last = true)]
    server: Vec<String>,
}

impl Bridge {
    pub(crate) fn run(self) -> Result<()> {
        let address = Address { url: self.url, headers: self.header };
        block_on(async { Ok(remote::run(address, self.server, TRUST).await?) })
    }
}

/// `quiver internal oauth`. The step comes on standard input, since a command stands in the log.
pub(crate) fn run_step() -> Result<()> {
    let step: Step = serde_json::from_reader(io::stdin())?;
    output::write(block_on(async { Ok(step.run(TRUST).await?) })?.as_bytes());
    Ok(())
}
