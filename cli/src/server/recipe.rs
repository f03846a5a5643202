//! The command lines that install a server: `npx`, `uvx`, their relatives, and a bundle's address.

use serde::{Deserialize, Serialize};
use wire::text::visible;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Source {
    Npm,
    Pypi,
    Bundle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) source: Source,
    /// As npm or pip takes them, the main one first. For a bundle, its path or address and `#sha256=HASH`.
    pub(crate) packages: Vec<String>,
    /// Which of the packages' commands to run, if not the usual one.
    pub(crate) command: Option<String>,
    pub(crate) python: Option<String>,
    /// For a bundle, its settings as `KEY=VALUE`.
    pub(crate) arguments: Vec<String>,
}

const PIN: &str = "#sha256=";

/// The command without the `cmd /c` that Windows needs.
pub(crate) fn bare(words: &[String]) -> Vec<String> {
    match words {
        [shell, flag, rest @ ..] if program(shell) == "cmd" && flag.eq_ignore_ascii_case("/c") => {
            match rest {
                [line] if !line.contains(['"', '\'']) => line.split_whitespace().map(String::from).collect(),
                _ => rest.to_vec(),
            }
        }
        _ => words.to_vec(),
    }
}

fn program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").into()
}

impl Recipe {
    /// Nothing, if the command runs what is on this machine already.
    pub(crate) fn parse(words: &[String]) -> Result<Option<Self>, String> {
        let words = bare(words);
        let Some((first, rest)) = words.split_first() else { return Ok(None) };
        let next = |at: usize| rest.get(at).map_or("", String::as_str);
        let (source, skipped) = match (&*program(first), next(0)) {
            ("npx" | "bunx" | "pnpx", _) => (Source::Npm, 0),
            ("npm", "exec" | "x") | ("pnpm" | "yarn", "dlx") | ("bun", "x") => (Source::Npm, 1),
            ("uvx", _) => (Source::Pypi, 0),
            ("pipx", "run") => (Source::Pypi, 1),
            ("uv", "tool") if next(1) == "run" => (Source::Pypi, 2),
            _ if first.ends_with(".mcpb") || first.contains(PIN) => {
                let (packages, arguments) = (vec![first.clone()], rest.to_vec());
                return Ok(Some(Self {
                    source: Source::Bundle,
                    packages,
                    command: None,
                    python: None,
                    arguments,
                }));
            }
            _ => return Ok(None),
        };
        let mut recipe =
            Self { source, packages: Vec::new(), command: None, python: None, arguments: Vec::new() };
        let (mut rest, mut more) = (rest[skipped..].iter().cloned(), Vec::new());
        let lacking = || format!("`{}` names no package; add its name", visible(first));
        let named = loop {
            let word = rest.next().ok_or_else(lacking)?;
            let (option, inline) =
                word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value)));
            let mut value = || inline.map(String::from).or_else(|| rest.next()).ok_or_else(lacking);
            match (source, option) {
                _ if !word.starts_with('-') => break word,
                (_, "--" | "-y" | "--yes" | "-q" | "--quiet" | "--silent" | "--bun" | "--prefer-online") => {}
                (
                    _,
                    "--prefer-offline" | "--ignore-existing" | "--isolated" | "--refresh" | "--no-cache"
                    | "-n",
                ) => {}
                (_, "--native-tls" | "--no-progress" | "--upgrade" | "-U" | "--reinstall") => {}
                (_, "--refresh-package" | "--loglevel" | "--link-mode") => drop(value()?),
                (Source::Npm, "--no" | "--no-install" | "--offline") => return Ok(None),
                (Source::Npm, "-p" | "--package") | (Source::Pypi, "--from" | "--spec") => {
                    recipe.packages.push(value()?)
                }
                (Source::Pypi, "--with" | "-w") => more.extend(requirements(&value()?)),
                (Source::Pypi, "--python" | "-p") => recipe.python = Some(value()?),
                _ => {
                    return Err(format!(
                        "Quiver installs this package itself, and does not know the option {}; leave it out. \
                         A registry of your own belongs in the settings of npm or pip",
                        visible(option)
                    ));
                }
            }
        };
        if recipe.packages.is_empty() {
            recipe.packages.push(named);
        } else {
            recipe.command = Some(named);
        }
        recipe.packages.extend(more);
        recipe.arguments = rest.collect();
        if program(first) == "npm" && recipe.arguments.first().is_some_and(|word| word == "--") {
            recipe.arguments.remove(0);
        }
        if source == Source::Pypi {
            recipe.packages.iter_mut().for_each(|package| *package = as_requirement(package));
        }
        let is_local =
            |package: &String| package.starts_with(['.', '/', '~']) || package.starts_with("file:");
        let runs_a_script =
            ["tsx", "ts-node"].contains(&recipe.name(&recipe.packages[0]).unwrap_or_default());
        if recipe.packages.iter().any(|package| package.is_empty() || package.starts_with('-')) {
            return Err(lacking());
        }
        Ok(Some(recipe).filter(|recipe| !runs_a_script && !recipe.packages.iter().any(is_local)))
    }

    /// One spelling that means this recipe.
    pub(crate) fn words(&self) -> Vec<String> {
        let mut words: Vec<&str> = Vec::new();
        let (main, more) = self.packages.split_first().map_or(("", &[][..]), |(main, more)| (main, more));
        let (python, each) = (self.python.as_deref(), more.iter().map(String::as_str));
        match self.source {
            Source::Bundle => {}
            Source::Npm => words.extend(["npx", "-y"]),
            Source::Pypi => {
                words.extend(["uvx"].into_iter().chain(python.into_iter().flat_map(|it| ["--python", it])))
            }
        }
        let (from, with) = if self.source == Source::Npm { ("-p", "-p") } else { ("--from", "--with") };
        let more = each.flat_map(|package| [with, package]);
        match &self.command {
            Some(command) => words.extend([from, main].into_iter().chain(more).chain([command.as_str()])),
            None => words.extend(more.chain([main])),
        }
        words.into_iter().map(String::from).chain(self.arguments.iter().cloned()).collect()
    }

    /// A package's name, unless it is given by an address.
    pub(crate) fn name<'a>(&self, package: &'a str) -> Option<&'a str> {
        let end = match self.source {
            Source::Npm => package.rfind('@').filter(|at| *at > 0),
            _ => package.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)),
        };
        let is_address = package.contains(':') || (package.contains('/') && !package.starts_with('@'));
        Some(&package[..end.unwrap_or(package.len())])
            .filter(|_| !is_address && self.source != Source::Bundle)
    }

    /// The package at this version, or without one. One that is given by an address stays as it is.
    pub(crate) fn at(&self, package: &str, version: Option<&str>) -> String {
        let Some(name) = self.name(package) else { return package.into() };
        let stem = package.find(']').map_or(name, |end| &package[..=end]);
        let mark = if self.source == Source::Npm { "@" } else { "==" };
        version.map_or(stem.into(), |version| format!("{stem}{mark}{version}"))
    }

    pub(crate) fn main(&self) -> &str {
        self.packages.first().map_or("", String::as_str)
    }

    /// Where the bundle is, and the hash that it must have.
    pub(crate) fn bundle(&self) -> (&str, Option<&str>) {
        self.main().rsplit_once(PIN).map_or((self.main(), None), |(place, hash)| (place, Some(hash)))
    }

    pub(crate) fn set_bundle(&mut self, place: &str, hash: Option<&str>) {
        self.packages = vec![hash.map_or(place.into(), |hash| format!("{place}{PIN}{hash}"))];
    }
}

/// uv's `NAME@1.2` as pip's `NAME==1.2`.
fn as_requirement(package: &str) -> String {
    match package.split_once('@').filter(|_| !package.contains(':')) {
        Some((name, "latest")) => name.into(),
        Some((name, version)) => format!("{name}=={version}"),
        None => package.into(),
    }
}

/// A comma parts two packages, unless it is among extras or version bounds.
fn requirements(list: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for part in list.split(',').map(str::trim) {
        match found.last_mut() {
            Some(last)
                if part.starts_with(['<', '>', '=', '!', '~'])
                    || last.contains('[') && !last.contains(']') =>
            {
                *last = format!("{last},{part}");
            }
            _ => found.push(part.into()),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Option<Recipe>, String> {
        Recipe::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_usual_spellings_mean_the_same() {
        for (typed, meant) in [
            ("npx @a/b@1.2 -y x", "npx -y @a/b@1.2 -y x"),
            ("cmd /c C:\\node\\npx.cmd --yes b", "npx -y b"),
            ("bunx --bun b@latest", "npx -y b@latest"),
            ("npm exec --package=a -p b -- run x", "npx -y -p a -p b run x"),
            ("pnpm dlx b", "npx -y b"),
            ("uvx a@1.2 --x", "uvx a==1.2 --x"),
            ("uvx.exe a[b]@latest", "uvx a[b]"),
            (
                "uv tool run -p 3.12 --with b>=1,<2,c[d,e] a",
                "uvx --python 3.12 --with b>=1,<2 --with c[d,e] a",
            ),
            ("pipx run --spec a==1 run", "uvx --from a==1 run"),
            ("uvx --from git+https://a.test/b@v1 b", "uvx --from git+https://a.test/b@v1 b"),
            ("./a.mcpb k=v", "./a.mcpb k=v"),
        ] {
            let recipe = parse(typed).unwrap().unwrap();
            assert_eq!(recipe.words().join(" "), meant);
            assert_eq!(parse(meant).unwrap().unwrap(), recipe);
        }
        for local in
            ["node a.js", "npx tsx a.ts", "npx -y ./a", "uvx --from . a", "uv run a.py", "npx --no a"]
        {
            assert_eq!(parse(local), Ok(None), "{local}");
        }
        for bad in ["npx -y", "npx --registry=https://a.test b", "uvx --from", "uvx --with -r a"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_pin_keeps_the_extras_and_leaves_an_address_alone() {
        let pinned = |line| parse(line).unwrap().map(|it| it.at(it.main(), Some("2"))).unwrap();
        assert_eq!(
            ["npx @a/b@^1", "uvx a[x]>=1", "npx owner/a"].map(pinned),
            ["@a/b@2", "a[x]==2", "owner/a"]
        );
    }
}
