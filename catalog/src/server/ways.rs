//! From an entry's packages and remotes to the ways to run it.

use serde::Serialize;
use wire::text::visible;

use super::{Form, Input, Package, Server, Transport, form::Target};

const WAYS: usize = 50;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Way {
    /// Its kind, with a number from the second of that kind on.
    pub id: String,
    /// `npm`, `pypi`, `mcpb`, `remote`, or a kind that cannot run.
    pub kind: String,
    /// A package's name, or an address.
    pub identifier: String,
    pub version: String,
    /// `stdio`, `streamable-http` or `sse`.
    pub transport: String,
    /// Why it cannot run.
    pub obstacle: Option<String>,
    #[serde(flatten)]
    pub form: Form,
    /// How a user would start the package, before its arguments.
    #[serde(skip)]
    pub command: Vec<String>,
}

impl Server {
    /// The better first: those that can run, and of those the confined ones that need no port.
    pub fn ways(&self) -> Vec<Way> {
        let all = self.packages.iter().map(Package::way).chain(self.remotes.iter().map(Transport::way));
        let mut ways: Vec<_> = all.take(WAYS).collect();
        ways.sort_by_key(|way| {
            (
                way.obstacle.is_some(),
                way.kind == "remote",
                way.kind == "mcpb",
                way.transport != "stdio",
                way.transport == "sse",
            )
        });
        for at in 0..ways.len() {
            ways[at].id = match ways[..at].iter().filter(|way| way.kind == ways[at].kind).count() {
                0 => ways[at].kind.clone(),
                earlier => format!("{}-{}", ways[at].kind, earlier + 1),
            };
        }
        ways
    }
}

impl Transport {
    fn way(&self) -> Way {
        let mut form = Form::default();
        self.add_url(&mut form);
        for header in self.headers.iter().filter(|header| !header.name.is_empty()) {
            form.add(Target::Header(header.name.clone()), &header.name, "header", header);
        }
        let is_web = ["https://", "http://", "{"].iter().any(|start| self.url.starts_with(start));
        Way {
            kind: "remote".into(),
            identifier: self.url.clone(),
            transport: self.kind.clone(),
            obstacle: (!is_web).then(|| "the entry gives no web address".into()),
            form,
            ..Way::default()
        }
    }

    fn add_url(&self, form: &mut Form) {
        let (value, variables) = (Some(self.url.clone()), self.variables.clone());
        form.add(Target::Url, "url", "url", &Input { value, variables, required: true, ..Input::default() });
    }

    fn is_local(&self) -> bool {
        let place = self.url.strip_prefix("http://").unwrap_or_default();
        ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "{"].iter().any(|host| place.starts_with(host))
    }
}

impl Package {
    fn way(&self) -> Way {
        let (mut form, mut command) = (Form::default(), self.command());
        self.variables.iter().for_each(|variable| form.add_variable(variable));
        let (module, arguments) = self.own_arguments();
        if let Some((command, module)) = command.as_mut().ok().zip(module) {
            command.insert(1, "--from".into());
            command.extend(["python".into(), "-m".into(), module]);
        }
        // A bundle's own manifest says how it starts.
        arguments.iter().filter(|_| self.registry != "mcpb").for_each(|argument| form.add_argument(argument));
        if self.transport.kind != "stdio" {
            self.transport.add_url(&mut form);
            if !self.transport.is_local() {
                command = command.and(Err("it serves HTTP, but the entry gives no local address".into()));
            }
        }
        Way {
            kind: if self.registry.is_empty() { "unknown".into() } else { self.registry.clone() },
            identifier: self.identifier.clone(),
            version: self.version.clone(),
            transport: self.transport.kind.clone(),
            obstacle: command.clone().err(),
            command: command.unwrap_or_default(),
            form,
            ..Way::default()
        }
    }

    /// Only a plain name and a plain version get in, so that no entry names another source or an option.
    fn command(&self) -> Result<Vec<String>, String> {
        let Self { identifier, version, sha256, .. } = self;
        let is_plain = |text: &str, marks: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let version =
            Some(version.trim_start_matches('v')).filter(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        let with =
            |mark| version.map_or(identifier.clone(), |version| format!("{identifier}{mark}{version}"));
        let is_npm_name = match identifier.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
            Some((scope, name)) => is_plain(scope, "._-") && is_plain(name, "._-"),
            None => is_plain(identifier, "._-"),
        };
        match &*self.registry {
            "npm" | "pypi" if version.is_some_and(|version| !is_plain(version, ".+!-")) => {
                Err("its version is not an exact one".into())
            }
            "npm" if is_npm_name => Ok(vec!["npx".into(), "-y".into(), with("@")]),
            "pypi" if is_plain(identifier, "._-[],") => Ok(vec!["uvx".into(), with("==")]),
            "npm" | "pypi" => Err("its package has no valid name".into()),
            "mcpb" if !identifier.starts_with("https://") && !identifier.starts_with("http://") => {
                Err("its bundle has no web address".into())
            }
            "mcpb" if sha256.len() != 64 || hex::decode(sha256).is_err() => {
                Err("the entry gives no SHA-256 for its bundle".into())
            }
            "mcpb" if self.is_for_another_system() => Err("its bundle is built for another system".into()),
            "mcpb" => Ok(vec![format!("{identifier}#sha256={sha256}")]),
            "oci" => Err("it is a container image, and Quiver runs no containers".into()),
            "nuget" => Err("it is a NuGet package, and Quiver installs no .NET programs".into()),
            other => Err(format!("Quiver installs no packages of the kind \"{}\"", visible(other))),
        }
    }

    /// An entry has no field for this, so publishers put it into the file's name or the runtime hint.
    fn is_for_another_system(&self) -> bool {
        let file = self.identifier.rsplit('/').next().unwrap_or_default();
        let said = format!("{file} {}", self.hint).to_lowercase().replace("x86_64", "amd64");
        let has = |names: &[&str]| {
            said.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| names.contains(&word))
        };
        let (arm, intel) = (has(&["arm64", "aarch64"]), has(&["amd64", "x64"]));
        (has(&["darwin", "macos", "osx", "windows", "win32", "win"]) && !has(&["linux"]))
            || if cfg!(target_arch = "aarch64") { intel && !arm } else { arm && !intel }
    }

    /// The module to run, if any, and the server's arguments. Entries mix these with their launcher's own.
    fn own_arguments(&self) -> (Option<String>, Vec<&Input>) {
        let word = |input: &Input| input.value.clone().unwrap_or_default();
        let names_package = |text: &str| {
            text.strip_prefix(&self.identifier)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', '[', '=']))
        };
        let is_launchers = |input: &&Input| {
            let text = word(input);
            [&input.name, &text]
                .iter()
                .any(|it| ["-y", "--yes", "--from", "--package"].contains(&it.as_str()))
                || (input.name.is_empty() && names_package(&text))
        };
        let is_dockers = self.runtime_arguments.iter().any(|input| input.name == "--rm");
        let early = self.runtime_arguments.iter().filter(|input| !is_dockers && !is_launchers(input));
        let all: Vec<_> = early.chain(&self.arguments).collect();
        let (module, skipped) =
            match all.iter().take(2).map(|input| word(input)).collect::<Vec<_>>().as_slice() {
                [flag, module] if flag == "-m" && self.registry == "pypi" => (Some(module.clone()), 2),
                [run, script] if run == "run" && script.starts_with("start") && self.registry == "npm" => {
                    (None, 2)
                }
                [script, ..] if script.ends_with(".js") && self.registry == "npm" => (None, 1),
                _ => (None, 0),
            };
        (module, all[skipped..].to_vec())
    }
}
