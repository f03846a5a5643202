//! Where a package comes from, as people write it.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use url::Url;
use wire::{
    canvas::Package,
    site::Rule,
    text::{clip, visible},
};

use crate::tree;

const GITHUB: &str = "https://github.com/";
const FORMS: &str = "write a folder such as ./name, owner/repo[/folder][@ref], or URL[//folder][@ref]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A real path.
    Folder(PathBuf),
    Git(Address),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// The repository. One on GitHub has one spelling: `https://github.com/owner/repo`, in lower case.
    pub url: String,
    /// Empty for the root.
    pub folder: String,
    /// A branch, a tag or a commit. Without it, whatever the repository's `HEAD` is.
    pub reference: Option<String>,
    /// The reference is a web link's `REF/FOLDER`. Only the repository knows where the ref ends.
    pub unsplit: bool,
}

impl Source {
    /// A folder that exists wins over a repository of the same spelling.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.contains("://") || !(text.starts_with(['.', '/', '~']) || Path::new(text).exists()) {
            return Address::parse(text).map(Self::Git);
        }
        let path = Path::new(text).canonicalize();
        path.map(Self::Folder).map_err(|error| format!("cannot read {}: {error}", visible(text)))
    }

    /// Where the next version of an installed package is.
    pub fn of(package: &Package) -> Self {
        let Package { origin, folder, follows, commit, .. } = package.clone();
        match commit {
            None => Self::Folder(origin.into()),
            Some(_) => Self::Git(Address { url: origin, folder, reference: follows, unsplit: false }),
        }
    }
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_start_matches("git+");
        let on_github =
            ["git@github.com:", "ssh://git@github.com/", "github:", "github.com/", "www.github.com/"];
        let whole = match on_github.into_iter().find_map(|start| text.strip_prefix(start)) {
            Some(rest) => format!("{GITHUB}{rest}"),
            None if text.starts_with("ssh://") || text.starts_with("git@") => {
                return Err("a fetch has none of your SSH keys; use the repository's https address".into());
            }
            None if text.contains("://") => text.into(),
            // No owner on GitHub has a dot. skills.sh lists some skills under a web site's name.
            None if text.split_once('/').is_some_and(|(owner, _)| owner.contains('.')) => {
                return Err(format!(
                    "{} is not on GitHub; give its git repository's address, with https://",
                    visible(&clip(text, 300))
                ));
            }
            None => format!("{GITHUB}{text}"),
        };
        let (scheme, rest) = whole.split_once("://").unwrap_or_default();
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.contains('@') {
            return Err(
                "leave the user name and password out of the address, since it is kept in the log".into()
            );
        }
        Self::split(&scheme.to_ascii_lowercase(), &authority.to_ascii_lowercase(), path)
            .and_then(|address| address.check().map(|()| address))
            .map_err(|why| format!("{} is not a source: {why}", visible(&clip(text, 300))))
    }

    fn split(scheme: &str, authority: &str, path: &str) -> Result<Self, String> {
        let (path, fragment) = path.split_once('#').unwrap_or((path, ""));
        let path = path.split('?').next().unwrap_or_default();
        // Some hosts put an @ before a user's name, as a scoped folder does.
        let at = path.match_indices('@').map(|(at, _)| at).find(|at| *at > 0 && !path[..*at].ends_with('/'));
        let (path, reference) = at.map_or((path, None), |at| (&path[..at], Some(&path[at + 1..])));
        let path = path.trim_end_matches('/');
        let (url, inner) = if ["github.com", "www.github.com"].contains(&authority) {
            let mut parts = path.splitn(3, '/');
            let mut name = || parts.next().filter(|name| is_github_name(name)).ok_or(FORMS);
            let repository = format!("{}/{}", name()?, name()?.trim_end_matches(".git")).to_ascii_lowercase();
            (format!("{GITHUB}{repository}"), parts.next().unwrap_or_default().trim_start_matches('/'))
        } else {
            let cut =
                |mark: &str, kept| path.find(mark).map(|at| (&path[..at + kept], &path[at + mark.len()..]));
            let cuts = cut("//", 0).or_else(|| cut("/-/", 0)).or_else(|| cut(".git/", 4));
            let (repository, inner) = cuts.unwrap_or((path, ""));
            (format!("{scheme}://{authority}/{repository}"), inner)
        };
        let inner = percent_encoding::percent_decode_str(inner).decode_utf8_lossy();
        let is_link = reference.is_none() && !path.contains("//") && !path.contains(".git/");
        let file = inner.strip_prefix("blob/").and_then(|rest| Some(rest.rsplit_once('/')?.0));
        Ok(match inner.strip_prefix("tree/").or(file).filter(|_| is_link) {
            Some(rest) => Self { url, folder: String::new(), reference: Some(rest.into()), unsplit: true },
            None => {
                // GitHub's own links end in a fragment that names a heading.
                let fragment = Some(fragment).filter(|name| !["", "readme"].contains(name));
                Self {
                    url,
                    folder: inner.into(),
                    reference: reference.or(fragment).map(Into::into),
                    unsplit: false,
                }
            }
        })
    }

    /// Nothing that passes can be taken by git for an option, a refspec or a transport of its own.
    pub fn check(&self) -> Result<(), String> {
        let url = Url::parse(&self.url).map_err(|error| error.to_string())?;
        if !["https://", "http://", "git://", "file:///"].iter().any(|start| self.url.starts_with(start)) {
            return Err("a repository's address starts with https://, http://, git:// or file:///".into());
        }
        if self.url.len() > 2000 || self.url.contains(char::is_control) || url.password().is_some() {
            return Err(FORMS.into());
        }
        if !self.folder.is_empty() {
            tree::path::check(&self.folder)?;
        }
        let is_odd = |c: char| c.is_control() || "~^:?*[\\".contains(c) || (c == ' ' && !self.unsplit);
        let is_bad = |name: &String| {
            !(1..=500).contains(&name.len())
                || name.starts_with(['-', '+'])
                || name.contains(is_odd)
                || name.contains("..")
        };
        if self.reference.as_ref().is_some_and(is_bad) {
            return Err("that cannot be the name of a branch, a tag or a commit".into());
        }
        Ok(())
    }

    /// The repository's folder, if it is on this machine.
    pub fn local(&self) -> Option<PathBuf> {
        Url::parse(&self.url).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
    }

    /// The one host that a fetch needs.
    pub fn host(&self) -> Result<Rule, String> {
        let url = Url::parse(&self.url).map_err(|error| error.to_string())?;
        let host: wire::site::Host =
            url.host_str().unwrap_or_default().parse().map_err(|error| format!("{error}"))?;
        if url.scheme() == "git" && !host.is_loopback() {
            return Err("git:// cannot pass through a proxy; use the repository's https address".into());
        }
        Ok(Rule::exact(host, url.port_or_known_default().unwrap_or(9418)))
    }
}

/// A spelling that `parse` reads back.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_github = self.url.starts_with(GITHUB);
        f.write_str(&self.url)?;
        if !self.folder.is_empty() {
            let is_like_a_link = self.folder.starts_with("tree/") || self.folder.starts_with("blob/");
            let folder = self.folder.replace('%', "%25").replace('@', "%40").replace('#', "%23");
            write!(f, "{}{folder}", if is_github && !is_like_a_link { "/" } else { "//" })?;
        }
        match &self.reference {
            Some(rest) if self.unsplit => write!(f, "{}/tree/{rest}", if is_github { "" } else { "/-" }),
            Some(reference) => write!(f, "@{reference}"),
            None => Ok(()),
        }
    }
}

/// Whether two addresses of repositories differ at most by a final `.git`.
pub fn is_same_repository(a: &str, b: &str) -> bool {
    let bare = |url| Address::parse(url).ok().map(|address| address.url.trim_end_matches(".git").to_owned());
    bare(a).is_some_and(|a| Some(a) == bare(b))
}

fn is_github_name(name: &str) -> bool {
    !name.trim_matches('.').is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_names_a_repository_a_folder_and_a_ref() {
        let hub = "https://github.com/o/r";
        for (text, url, folder, reference, unsplit) in [
            ("O/R", hub, "", None, false),
            ("o/r/a/b@feature/x", hub, "a/b", Some("feature/x"), false),
            ("git@github.com:o/r.git", hub, "", None, false),
            ("https://github.com/o/r.git/@scope/a/", hub, "@scope/a", None, false),
            ("https://github.com/o/r?tab=readme#readme", hub, "", None, false),
            ("https://github.com/o/r/tree/v1/a%20b", hub, "", Some("v1/a b"), true),
            ("github.com/o/r/blob/main/a/SKILL.md#L3", hub, "", Some("main/a"), true),
            ("o/r//tree/a", hub, "tree/a", None, false),
            ("https://git.test/g/s/r/-/tree/dev/a", "https://git.test/g/s/r", "", Some("dev/a"), true),
            ("http://127.0.0.1:81/r.git/a@v1", "http://127.0.0.1:81/r.git", "a", Some("v1"), false),
            ("https://git.test/@me/r//a#v1", "https://git.test/@me/r", "a", Some("v1"), false),
            ("file:///srv/r", "file:///srv/r", "", None, false),
        ] {
            let wanted = Address {
                url: url.into(),
                folder: folder.into(),
                reference: reference.map(Into::into),
                unsplit,
            };
            assert_eq!(Address::parse(text).as_ref(), Ok(&wanted), "{text}");
            assert_eq!(Address::parse(&wanted.to_string()), Ok(wanted), "{text}");
        }
    }

    #[test]
    fn a_source_is_never_an_option_a_transport_or_a_password() {
        for bad in [
            "",
            "word",
            "git.test/o/r",
            "o/r@-x",
            "o/r@",
            "o/r@a:b",
            "o/r/../x",
            "ext::x/y",
            "ftp://git.test/r",
            "ssh://git.test/r",
        ] {
            assert!(Address::parse(bad).is_err(), "{bad}");
        }
        assert!(!Address::parse("https://me:hunter2@git.test/r").unwrap_err().contains("hunter2"));
        assert!(Address::parse("git://git.test/r").unwrap().host().is_err());
        assert_eq!(Address::parse("o/r").unwrap().host().unwrap().to_string(), "github.com:443");
    }
}
