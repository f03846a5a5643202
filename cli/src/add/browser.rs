//! Finds the Chromium of a browser card.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use wire::canvas::Spec;

use crate::program::{self, user::User};

/// Commands, the smallest browser first. Where one is a script, its program is at one of these paths. The
/// scripts are passed over, since they read settings that a sandbox lacks and add flags of their own.
const COMMANDS: [(&str, &[&str]); 6] = [
    (
        "chromium-headless-shell",
        &["/usr/lib/chromium/chromium-headless-shell", "/usr/lib/chromium/headless_shell"],
    ),
    ("chrome-headless-shell", &[]),
    ("chromium", &["/usr/lib/chromium/chromium", "/usr/lib64/chromium/chrome"]),
    (
        "chromium-browser",
        &["/usr/lib64/chromium-browser/chromium-browser", "/usr/lib/chromium-browser/chromium-browser"],
    ),
    ("google-chrome-stable", &["/opt/google/chrome/chrome"]),
    ("google-chrome", &["/opt/google/chrome/chrome"]),
];
/// Every Chromium has this file beside it.
const DATA: &str = "icudtl.dat";
const INSTALL: &str = "install one with `sudo apt install chromium-headless-shell` on Debian, \
    `sudo dnf install chromium` on Fedora or `sudo pacman -S chromium` on Arch; on Ubuntu, whose Chromium is a \
    snap, install Google Chrome's .deb, or put the folder of chrome-headless-shell on PATH";

pub(crate) fn spec(user: &User) -> Result<Spec, String> {
    let path = find(user)?;
    let folder: Vec<_> =
        path.parent().filter(|it| !it.starts_with("/usr")).map(PathBuf::from).into_iter().collect();
    let program = program::find_for(user, &[path.display().to_string()], &folder)?;
    Ok(Spec { program: Some(program), ..Spec::default() })
}

fn find(user: &User) -> Result<PathBuf, String> {
    let mut cause = "a browser card needs Chromium, and there is none on PATH".to_owned();
    for (command, behind) in COMMANDS {
        for named in user.all_on_path(command) {
            let real = named.canonicalize().unwrap_or_default();
            if real.starts_with("/snap") || real.ends_with("snap") || start(&real).contains("/snap/") {
                cause = format!("{} is a snap, which cannot run in Quiver's sandbox", named.display());
                continue;
            }
            let mut paths = [real].into_iter().chain(behind.iter().map(PathBuf::from));
            match paths.find(|path| start(path).starts_with("\x7fELF") && path.with_file_name(DATA).exists())
            {
                Some(path) => return Ok(path),
                None => cause = format!("the Chromium behind {} was not found", named.display()),
            }
        }
    }
    Err(format!("{cause}; {INSTALL}"))
}

fn start(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
