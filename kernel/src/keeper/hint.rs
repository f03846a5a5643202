//! Guessing, from a program's last words, what it lacked.

use wire::ids::Name;

use super::run::Ending;

const NETWORK: &[&str] = &[
    "no arrow gives",
    "enotfound",
    "eai_again",
    "enetunreach",
    "network is unreachable",
    "name resolution",
    "could not resolve",
    "403 forbidden",
    "tunnel error",
];
const MODULE: &[&str] =
    &["cannot find module", "cannot find package", "no module named", "error while loading shared libraries"];
const WRITING: &[&str] = &["read-only file system", "erofs"];
const READING: &[&str] =
    &["no such file", "enoent", "permission denied", "eacces", "does not exist", "cannot access"];

pub(super) fn likely_cause(name: &Name, ending: &Ending, stderr: &str) -> Option<String> {
    let grant = format!("`quiver add folder NAME PATH`, then `quiver connect {name} NAME`");
    let from_line = |line: &str| {
        let lower = line.to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| starts_word(&lower, sign));
        let path = last_path(line).unwrap_or("a path");
        Some(if mentions(NETWORK) {
            "it tried to reach the network, which needs an arrow to a site; `quiver approvals` lists the hosts that it asked for".into()
        } else if mentions(MODULE) {
            "part of its code is not installed, or lies outside what it can read; add the card again with --read FOLDER".into()
        } else if mentions(WRITING) {
            format!("it tried to write {path}, and can write only its own home; to give it a folder: {grant}")
        } else if mentions(READING) {
            format!(
                "it needs {path}, which it cannot see; add the card again with --read PATH, or give it a folder: {grant}"
            )
        } else {
            return None;
        })
    };
    match ending {
        Ending::NotStarted(_) | Ending::Unfinished(_) | Ending::Limit(_) => None,
        // It names its own next step.
        Ending::Failed(reason) if reason.contains("`quiver ") || reason.contains("HTTP ") || reason.contains("cannot reach") => None,
        _ => stderr.lines().rev().find_map(from_line).or_else(|| match ending {
            Ending::NeverReady => Some("check that the command serves MCP on standard input and output, and asks no questions".into()),
            Ending::Exited(0) | Ending::Retry(_) => None,
            _ => Some(format!("the fault seems to be the program's own; `quiver exec {name} -- COMMAND` runs it confined, by hand")),
        }),
    }
}

/// `FileNotFoundError` has `ENOTFOUND` in it, but not at the start of a word.
fn starts_word(line: &str, sign: &str) -> bool {
    line.match_indices(sign).any(|(at, _)| !line[..at].ends_with(char::is_alphabetic))
}

/// The last absolute path on a line: up to its closing quote if it is quoted, and otherwise one word.
fn last_path(line: &str) -> Option<&str> {
    let mut starts = line.match_indices('/').filter_map(|(at, _)| {
        let before = line[..at].chars().next_back().unwrap_or(' ');
        let rest = &line[at..];
        match before {
            '\'' | '"' | '`' => rest.split([before, '\'']).next(),
            ' ' | '=' | '(' => {
                rest.split([' ', ',', ')']).next().map(|word| word.trim_end_matches([':', '.']))
            }
            _ => None,
        }
    });
    starts.next_back()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(stderr: &str) -> String {
        likely_cause(&"srv".parse().unwrap(), &Ending::Exited(1), stderr).unwrap()
    }

    #[test]
    fn the_path_is_found_in_each_language_s_words() {
        for stderr in [
            "Traceback:\n  File \"/srv/a.py\", line 1\nFileNotFoundError: [Errno 2] No such file or directory: '/data/x y'\n",
            "Error: ENOENT: no such file or directory, open '/data/x y'\n    at Object.openSync (node:fs:573:18)\n",
        ] {
            assert!(hint(stderr).starts_with("it needs /data/x y, which"), "{stderr}");
        }
        assert!(hint("/bin/cat: /data/x: Permission denied").starts_with("it needs /data/x, which"));
        assert!(hint("open /data/x: read-only file system").starts_with("it tried to write /data/x, and"));
    }

    #[test]
    fn the_last_complaint_decides() {
        assert!(
            hint("warning: no such file /a\nError: getaddrinfo ENOTFOUND a.test").contains("arrow to a site")
        );
        assert!(hint("ModuleNotFoundError: No module named 'a'").contains("not installed"));
        assert!(hint("Segmentation fault").contains("quiver exec srv"));
    }
}
