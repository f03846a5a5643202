//! A program's variables, and reading the values of its secrets.

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal, Read},
};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use wire::{
    canvas::{Program, Secret, Service},
    limits,
    site::Rule,
};

use crate::{Result, output};

/// Puts `--env` and `--secret` into the program, and returns the value of each of its secrets.
pub(crate) fn gather(program: &mut Program, env: &[String], secrets: &[String]) -> Result<Vec<String>> {
    let mut values = declare(program, env, secrets)?;
    let asked: Vec<_> = program.secrets.iter().skip(values.len()).map(|secret| secret.name.clone()).collect();
    values.extend(read(&asked)?);
    Ok(values)
}

/// The same without asking: it returns only the values that `env` holds, which come first.
pub(crate) fn declare(program: &mut Program, env: &[String], secrets: &[String]) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for pair in env {
        // The word may be a secret, so no error repeats it.
        let (name, value) = pair.split_once('=').ok_or("--env takes NAME=VALUE, and one has no '='")?;
        let name = variable(name)?;
        if looks_secret(&name, value) {
            program.secrets.push(Secret { name, service: None });
            values.push(value.into());
        } else {
            program.env.insert(name, value.into());
        }
    }
    let asked = secrets.iter().map(|text| secret(text)).collect::<Result<Vec<_>>>()?;
    let mut names = BTreeSet::new();
    let all = program.secrets.iter().chain(&asked);
    if let Some(twice) =
        all.map(|secret| &secret.name).chain(program.env.keys()).find(|name| !names.insert(*name))
    {
        return Err(format!("{twice} is given twice; give it once").into());
    }
    program.secrets.extend(asked);
    Ok(values)
}

/// Variables are stored with the card and stand in the log, which is no place for a key.
fn looks_secret(name: &str, value: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or_default().to_ascii_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| last.ends_with(word))
        && limits::SECRET_BYTES.contains(&value.len())
        && !(value.contains("${") && value.ends_with('}'))
}

fn variable(name: &str) -> Result<String> {
    if wire::plan::is_variable(name) {
        Ok(name.into())
    } else {
        Err("a variable's name is made of letters, digits and '_', and does not start with a digit".into())
    }
}

/// `K`, or `K@URL_VAR=URL`.
fn secret(text: &str) -> Result<Secret> {
    let (name, rest) = text.split_once('@').map_or((text, None), |(name, rest)| (name, Some(rest)));
    if name.contains('=') {
        return Err(
            "--secret takes only the name, since others can read a command line; type or pipe in the value"
                .into(),
        );
    }
    Ok(Secret { name: variable(name)?, service: rest.map(service).transpose()? })
}

/// `URL_VAR=URL`.
pub(super) fn service(text: &str) -> Result<Service> {
    let form = "write it as --secret API_KEY@API_BASE_URL=https://api.example.org/v1";
    let (url_variable, url) = text.split_once('=').ok_or(form)?;
    let (scheme, rest) = url.split_once("://").ok_or(form)?;
    let (tls, rule) = (scheme.eq_ignore_ascii_case("https"), url.parse::<Rule>()?);
    let path = rest.find('/').map_or("", |at| &rest[at..]).trim_end_matches('/');
    let is_plain = rest.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#".contains(&byte));
    if !(tls || scheme.eq_ignore_ascii_case("http")) || rule.wildcard || !is_plain {
        return Err(form.into());
    }
    let port = rule.port.unwrap_or(if tls { 443 } else { 80 });
    Ok(Service { url_variable: variable(url_variable)?, tls, host: rule.host, port, path: path.into() })
}

/// From a prompt, or from standard input: all of it for one secret, and a line each for several.
pub(crate) fn read(secrets: &[String]) -> Result<Vec<String>> {
    if secrets.is_empty() || io::stdin().is_terminal() {
        return secrets.iter().map(|secret| prompt(secret)).collect();
    }
    let mut input = String::new();
    io::stdin()
        .take(1 << 20)
        .read_to_string(&mut input)
        .map_err(|error| format!("cannot read the secret: {error}"))?;
    let input = input.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    let values: Vec<_> =
        if secrets.len() == 1 { vec![input.into()] } else { input.lines().map(String::from).collect() };
    if values.len() != secrets.len() || values.iter().any(String::is_empty) {
        let names = output::joined(secrets, ", ");
        return Err(format!("standard input must hold the value of {names}, one to a line; pipe it in, or run this on a terminal").into());
    }
    Ok(values)
}

fn prompt(name: &str) -> Result<String> {
    let stdin = io::stdin();
    let before = tcgetattr(&stdin)?;
    let mut quiet = before.clone();
    // Ctrl-C ends the line in place of the program, so that the echo is always put back.
    quiet.local_modes -= LocalModes::ECHO | LocalModes::ISIG;
    quiet.special_codes[rustix::termios::SpecialCodeIndex::VEOL] = 3;
    tcsetattr(&stdin, OptionalActions::Flush, &quiet)?;
    output::prompt(&format!("{name} (not shown): "));
    let mut typed = vec![0; *limits::SECRET_BYTES.end()];
    let count = rustix::io::read(&stdin, &mut typed[..]);
    tcsetattr(&stdin, OptionalActions::Now, &before)?;
    output::warn("\n");
    let line = str::from_utf8(&typed[..count?])?.strip_suffix('\n');
    Ok(line.ok_or("nothing was changed")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_looks_like_a_key_stays_out_of_the_card() {
        let mut program = Program::default();
        let env = ["API_KEY=sk-123456", "KEY_FILE=/a/b/c/d", "USE_TOKEN=1", "A=b=c"].map(String::from);
        assert_eq!(gather(&mut program, &env, &[]).unwrap(), ["sk-123456"]);
        assert_eq!(program.env.keys().collect::<Vec<_>>(), ["A", "KEY_FILE", "USE_TOKEN"]);
        assert_eq!(program.env["A"], "b=c");
    }

    #[test]
    fn a_service_is_one_web_address() {
        let service = secret("K@URL=HTTPS://Api.Example.test/v1/").unwrap().service.unwrap();
        assert_eq!((service.tls, service.port, &*service.path), (true, 443, "/v1"));
        for bad in [
            "K=value",
            "K@URL",
            "K@URL=ftp://a.test:21",
            "K@URL=https://*.a.test",
            "K@URL=https://a.test/?k=1",
            "@",
        ] {
            assert!(secret(bad).is_err(), "{bad}");
        }
    }
}
