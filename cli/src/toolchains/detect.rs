//! Finds the toolchains in the user's home.
//!
//! Each is a list of the parts that hold programs. Settings and credentials lie beside those, and are left out.

use std::path::{Path, PathBuf};

use wire::canvas::Toolchain;

use super::git;
use crate::program::{
    reads::{Reads, is_system},
    user::User,
};

/// The parts of one installed version. Not `etc`, nor the files at its top, where npm, pip and conda keep tokens.
const VERSION: [&str; 14] = [
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "ssl",
    "pyvenv.cfg",
    "src",
    "pkg",
    "go.env",
    "VERSION",
    "conf",
    "release",
];

type Finder = fn(&mut Found<'_>) -> Option<()>;

pub(super) fn detect(user: &User) -> Vec<Toolchain> {
    let finders: [(&str, Finder); 5] =
        [("rustup", rustup), ("nvm", nvm), ("pyenv", pyenv), ("uv", uv), ("mise", mise)];
    let found = finders.into_iter().filter_map(|(name, find)| {
        let toolchain = Toolchain { name: name.into(), ..Toolchain::default() };
        let mut found = Found { user, reads: Reads::new(user), toolchain };
        find(&mut found)?;
        let reads = found.reads.finish().ok().filter(|reads| !reads.is_empty())?;
        Some(Toolchain { reads, ..found.toolchain })
    });
    found.chain(git::identity(user)).collect()
}

struct Found<'a> {
    user: &'a User,
    reads: Reads<'a>,
    toolchain: Toolchain,
}

impl Found<'_> {
    /// Those of the parts that exist.
    fn read(&mut self, folder: &Path, parts: &[&str]) {
        for path in parts.iter().map(|part| folder.join(part)) {
            if path.canonicalize().is_ok_and(|real| !self.user.is_shared(&real)) {
                self.reads.chosen(&path).ok();
            }
        }
    }

    fn put_on_path(&mut self, folder: &Path) {
        if folder.is_dir() && folder.to_str().is_some_and(|folder| !folder.contains(':')) {
            self.toolchain.path.push(folder.into());
        }
    }

    fn set(&mut self, variable: &str, value: impl AsRef<Path>) -> Option<()> {
        self.toolchain.env.insert(variable.into(), value.as_ref().to_str()?.into());
        Some(())
    }
}

/// `CARGO_HOME` stays the card's own, so that cargo can download.
fn rustup(found: &mut Found<'_>) -> Option<()> {
    let (rustup, cargo) =
        (found.user.place("RUSTUP_HOME", ".rustup"), found.user.place("CARGO_HOME", ".cargo"));
    folders(&rustup.join("toolchains")).first()?;
    found.read(&rustup, &["toolchains", "settings.toml"]);
    found.read(&cargo, &["bin"]);
    found.put_on_path(&cargo.join("bin"));
    found.set("RUSTUP_AUTO_INSTALL", "0")?;
    found.set("RUSTUP_HOME", rustup)
}

/// The version in use, or else the default one, or else the newest.
fn nvm(found: &mut Found<'_>) -> Option<()> {
    let root = found.user.place("NVM_DIR", ".nvm");
    let mut versions = folders(&root.join("versions/node"));
    versions.sort_by_key(|version| std::cmp::Reverse(numbers(version)));
    let node = found.user.on_path("node").unwrap_or_default();
    let alias = |name: &String| {
        Some(wire::text::read_file(&root.join("alias").join(name), 4096).ok()?.trim().to_owned())
    };
    let default = std::iter::successors(Some("default".to_owned()), alias).take(8).last()?;
    let version = (versions.iter().find(|version| node.starts_with(version)))
        .or_else(|| versions.iter().find(|version| numbers(version).starts_with(&numbers(default.as_ref()))))
        .or(versions.first())?;
    found.read(version, &VERSION);
    found.put_on_path(&version.join("bin"));
    found.set("NPM_CONFIG_PREFIX", Path::new(wire::plan::HOME).join(".local"))
}

/// Without its hooks, which would only fail to rewrite the read-only shims.
fn pyenv(found: &mut Found<'_>) -> Option<()> {
    let root = found.user.place("PYENV_ROOT", ".pyenv");
    let versions = Some(folders(&root.join("versions"))).filter(|versions| !versions.is_empty())?;
    versions.iter().for_each(|version| found.read(version, &VERSION));
    found.read(&root, &["bin", "libexec", "shims", "version"]);
    found.put_on_path(&root.join("shims"));
    found.put_on_path(&root.join("bin"));
    found.set("PYENV_ROOT", root)
}

fn uv(found: &mut Found<'_>) -> Option<()> {
    let usual = || Some(found.user.home.join(".local/bin/uv")).filter(|uv| uv.is_file());
    let program = found.user.on_path("uv").or_else(usual)?;
    // One behind a version manager's shim comes with that toolchain.
    let folder = program.parent().filter(|folder| !folder.ends_with("shims"))?;
    if !is_system(folder) {
        found.read(folder, &["uv", "uvx"]);
        found.put_on_path(folder);
    }
    let pythons = found.user.place("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python");
    let installed = folders(&pythons);
    installed.iter().for_each(|python| found.read(python, &VERSION));
    if installed.is_empty() { Some(()) } else { found.set("UV_PYTHON_INSTALL_DIR", pythons) }
}

/// The versions that are active in the home folder. mise itself stays out, since its settings can hold secrets.
fn mise(found: &mut Found<'_>) -> Option<()> {
    let user = found.user;
    let installs =
        Some(user.place("MISE_DATA_DIR", ".local/share/mise").join("installs")).filter(|it| it.is_dir())?;
    let program = user.on_path("mise").unwrap_or_else(|| user.home.join(".local/bin/mise"));
    let active = user.ask(&program, &["bin-paths"], &user.home)?;
    for folder in active.lines().map(Path::new).filter(|folder| folder.starts_with(&installs)) {
        match folder.parent().filter(|_| folder.ends_with("bin")) {
            Some(version) => found.read(version, &VERSION),
            None => found.read(folder, &["."]),
        }
        found.put_on_path(folder);
    }
    Some(())
}

/// The visible folders in a folder, by name.
fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut found: Vec<_> = visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    found.sort();
    found
}

/// The numbers in a name such as `v20.1.0`.
fn numbers(version: &Path) -> Vec<u32> {
    let name = version.file_name().unwrap_or_default().to_string_lossy();
    name.trim_start_matches('v').split('.').map_while(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::tests::Layout;

    #[track_caller]
    fn detects(home: &Layout, name: &str, reads: &str, path: &str) {
        let found = detect(&home.user).into_iter().find(|toolchain| toolchain.name == name).unwrap();
        assert_eq!((&*home.short(&found.reads), &*home.short(&found.path)), (reads, path));
        assert!(!found.accepted);
    }

    #[test]
    fn an_empty_home_has_no_toolchain() {
        assert_eq!(detect(&Layout::new("~/bin").user), []);
    }

    #[test]
    fn rustup_comes_without_cargos_credentials() {
        let mut home = Layout::new("~/bin");
        home.set("CARGO_HOME", "~/c");
        home.native("~/.rustup/toolchains/stable/bin/rustc").file("~/.rustup/settings.toml", "");
        home.native("~/c/bin/cargo").file("~/c/credentials.toml", "").file("~/c/config.toml", "");
        detects(&home, "rustup", "~/.rustup/settings.toml ~/.rustup/toolchains ~/c/bin", "~/c/bin");
    }

    #[test]
    fn nvm_gives_the_version_in_use_then_the_default_then_the_newest() {
        let mut home = Layout::new("~/bin");
        let bin = |version| format!("~/.nvm/versions/node/{version}/bin");
        for version in ["v8.1.0", "v20.9.0", "v20.10.0", "v22.0.0"] {
            home.native(&format!("{}/node", bin(version)))
                .file(&format!("{}/../etc/npmrc", bin(version)), "");
        }
        detects(&home, "nvm", &bin("v22.0.0"), &bin("v22.0.0"));
        home.file("~/.nvm/alias/default", "lts/iron\n").file("~/.nvm/alias/lts/iron", "20\n");
        detects(&home, "nvm", &bin("v20.10.0"), &bin("v20.10.0"));
        home.set("PATH", &bin("v8.1.0"));
        detects(&home, "nvm", &bin("v8.1.0"), &bin("v8.1.0"));
    }

    #[test]
    fn pyenv_comes_without_pips_settings() {
        let home = Layout::new("~/bin");
        home.native("~/.pyenv/versions/3/bin/python").file("~/.pyenv/versions/3/pip.conf", "");
        home.file("~/.pyenv/shims/python", "#!");
        detects(&home, "pyenv", "~/.pyenv/shims ~/.pyenv/versions/3/bin", "~/.pyenv/shims");
    }

    #[test]
    fn uv_comes_without_its_neighbours() {
        let home = Layout::new("~/.local/bin");
        home.native("~/.local/bin/uv")
            .native("~/.local/bin/other")
            .native("~/.local/share/uv/python/c/bin/python");
        home.file("~/.local/share/uv/credentials/credentials.toml", "");
        detects(&home, "uv", "~/.local/bin/uv ~/.local/share/uv/python/c/bin", "~/.local/bin");
    }

    #[test]
    fn mise_gives_its_active_versions() {
        let mut home = Layout::new("~/bin");
        home.set("XDG_DATA_HOME", "~/d");
        home.native("~/d/mise/installs/node/22/bin/node").native("~/d/mise/installs/node/20/bin/node");
        home.native("~/d/mise/installs/jq/1/jq").link("~/bin/mise", "/bin/sh");
        home.file(
            "~/bin-paths",
            "printf '%s\\n' ~/d/mise/installs/jq/1 ~/d/mise/installs/node/22/bin ~/.ssh",
        );
        let active = "~/d/mise/installs/jq/1 ~/d/mise/installs/node/22/bin";
        detects(&home, "mise", active, active);
    }
}
