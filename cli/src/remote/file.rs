//! A remote server in a canvas file: its address, and the names of the secrets that stand in it as `{{NAME}}`.

use mcp_host::remote::{self, Address, LOGIN_VARIABLE};
use wire::canvas::Program;

use super::looks_secret;
use crate::{Result, add::secrets};

/// Nothing for another program. The secrets of a login are left out, since each machine logs in for itself.
pub(crate) fn describe(program: &Program) -> Option<(Address, Vec<String>)> {
    let address = super::address(&program.command)?;
    let all = [&address.headers[..], std::slice::from_ref(&address.url)].concat();
    let is_used = |name: &String| all.iter().any(|text| text.contains(&format!("{{{{{name}}}}}")));
    let secrets = program.secrets.iter().map(|secret| secret.name.clone()).filter(is_used).collect();
    Some((address, secrets))
}

/// The card's program, and the warnings about it.
pub(crate) fn resolve(name: &str, address: &Address, names: &[String]) -> Result<(Program, Vec<String>)> {
    let url = remote::parse_url(&address.url)?;
    address.headers.iter().try_for_each(|line| remote::header(line).map(drop))?;
    let headers = address.headers.iter().filter_map(|line| line.split_once(':'));
    let mut pairs =
        url.query_pairs().chain(headers.map(|(key, value)| (key.trim().into(), value.trim().into())));
    if let Some((key, _)) = pairs.find(|(key, value)| looks_secret(key, value) && !value.contains("{{")) {
        let next = "write {{HEADER_NAME}} or {{URL_NAME}} in its place, and put that name in `secrets`";
        return Err(format!("{key} looks like a secret, which no file should hold; {next}").into());
    }
    if let Some(name) = names.iter().find(|name| !remote::is_address_secret(name)) {
        return Err(format!(
            "the secret {name:?} would not be filled in; start its name with HEADER_ or URL_"
        )
        .into());
    }
    let env = [(LOGIN_VARIABLE.into(), format!("quiver login {name}"))].into();
    let mut program = Program { command: super::command(address), env, ..Program::default() };
    secrets::declare(&mut program, &[], names)?;
    Ok((program, super::warnings(&url)?))
}
