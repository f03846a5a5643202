//! Where the servers and the skills are synced from. Each choice is a file of one line, apart from the index.

use std::{fs, io, path::PathBuf};

use catalog::index::Catalog;
use url::Url;
use wire::{
    home::Home,
    site::{Host, Rule},
};

use crate::Result;

const REGISTRY: &str = "https://registry.modelcontextprotocol.io";
const SKILLS: &str = "https://skills.sh";
const OFF: &str = "off";

/// Nothing, if the user has turned it off.
pub(super) fn get(home: &Home, catalog: Catalog) -> Result<Option<String>> {
    match fs::read_to_string(file(home, catalog)) {
        Ok(line) => Ok(Some(line.trim().to_owned()).filter(|line| line != OFF)),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        Err(_) => Ok(match catalog {
            Catalog::Mcp => Some(REGISTRY.into()),
            Catalog::Skills => Some(SKILLS.into()),
            Catalog::Cards => {
                let all = catalog::verified::sources::all(home)?;
                (!all.is_empty()).then(|| crate::output::joined(all.iter().map(|it| &it.address), ", "))
            }
        }),
    }
}

pub(super) fn set(home: &Home, catalog: Catalog, address: &str) -> Result<String> {
    let file = file(home, catalog);
    match address {
        _ if catalog == Catalog::Cards => {
            return Err("cards have a list of sources; see `quiver catalog --help`".into());
        }
        "default" if file.exists() => fs::remove_file(file)?,
        "default" => {}
        OFF => fs::write(file, OFF)?,
        url => {
            hosts(url)?;
            fs::write(file, url.trim_end_matches('/').trim_end_matches("/v0.1/servers"))?;
        }
    }
    Ok(get(home, catalog)?
        .map_or(format!("{catalog} is not synced"), |url| format!("{catalog} is synced from {url}")))
}

/// All that a sync may reach.
pub(super) fn hosts(address: &str) -> Result<Vec<Rule>> {
    let url = Url::parse(address).map_err(|error| format!("give a URL, \"default\" or \"off\": {error}"))?;
    let host: Host = url.host_str().unwrap_or_default().parse()?;
    if !(url.scheme() == "https" || url.scheme() == "http" && host.is_loopback()) {
        return Err("a catalog's address starts with https://, since it says what is installed".into());
    }
    if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some() {
        return Err("give the base address alone, without a login or a query".into());
    }
    // skills.sh sends its clients on to this name.
    let twin = (address == SKILLS).then(|| "www.skills.sh".parse()).transpose()?;
    let port = url.port_or_known_default().unwrap_or(443);
    Ok([host].into_iter().chain(twin).map(|host| Rule::exact(host, port)).collect())
}

fn file(home: &Home, catalog: Catalog) -> PathBuf {
    home.path().join(format!("catalog-{catalog}.source"))
}
