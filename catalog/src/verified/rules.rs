//! The rules of `verified.json`: the few that a reader needs, and all that a pull request must keep.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Entry, MAX_ENTRIES, Words};

const CATEGORIES: [&str; 7] = ["agents", "productivity", "dev-tools", "data", "integrations", "fun", "other"];

#[derive(Debug, PartialEq, Serialize)]
pub struct Fault {
    /// A JSON pointer into the file.
    pub path: String,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    schema_version: u32,
    updated_at: String,
    cards: Vec<Entry>,
}

/// Whether it is kept, the key that it is about, and what that must be.
type Rule = (bool, &'static str, &'static str);

pub(super) fn is_usable(entry: &Entry) -> bool {
    essential(entry).iter().all(|(kept, ..)| *kept)
}

/// The file's entries, and all that is wrong with it as far as the file alone can tell.
pub fn review(text: &str) -> (Vec<Entry>, Vec<Fault>) {
    let mut faults = Vec::new();
    let file: File = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(file) => file,
        Err(error) => return (Vec::new(), vec![Fault { path: String::new(), message: error.to_string() }]),
    };
    let mut apply =
        |at: &str, rules: &[Rule]| {
            let broken = rules.iter().filter(|(kept, ..)| !kept);
            faults.extend(broken.map(|(_, key, what)| Fault {
                path: format!("{at}/{key}"),
                message: format!("must be {what}"),
            }));
        };
    let is_time =
        file.updated_at.parse::<jiff::Timestamp>().is_ok_and(|at| at.to_string() == file.updated_at);
    apply(
        "",
        &[
            (file.schema_version == 1, "schemaVersion", "1"),
            (is_time && file.updated_at.len() == 20, "updatedAt", "a time like 2030-01-31T18:00:00Z"),
            (file.cards.len() <= MAX_ENTRIES, "cards", "at most 5000 entries"),
        ],
    );
    let (mut places, mut last_id) = (BTreeSet::new(), "");
    for (index, entry) in file.cards.iter().enumerate() {
        let at = format!("/cards/{index}");
        apply(&at, &essential(entry));
        apply(&at, &further(entry));
        apply(
            &at,
            &[
                (
                    last_id < entry.id.as_str(),
                    "id",
                    "after the id before it: entries are sorted, each id once",
                ),
                (
                    places.insert((entry.repo.to_lowercase(), &entry.path)),
                    "repo",
                    "listed once for each path",
                ),
                (entry.verified_at <= file.updated_at, "verifiedAt", "no later than updatedAt"),
            ],
        );
        last_id = &entry.id;
    }
    let proper = serde_json::to_string_pretty(&file).unwrap_or_default() + "\n";
    if proper != text {
        let same =
            proper.split_inclusive('\n').zip(text.split_inclusive('\n')).take_while(|(a, b)| a == b).count();
        let wanted = proper.split_inclusive('\n').nth(same).unwrap_or_default();
        let message = format!(
            "line {} must be {wanted:?}: only known keys, in their order, indented by two spaces, each line ending in LF",
            same + 1
        );
        faults.push(Fault { path: String::new(), message });
    }
    (file.cards, faults)
}

fn essential(entry: &Entry) -> [Rule; 9] {
    let is_hex = |text: &str, digits| {
        text.len() == digits && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
    };
    [
        (is_slug(&entry.id, 2, 64), "id", "2 to 64 lower-case letters, digits and hyphens"),
        (is_slug(&entry.package_id, 2, 48), "packageId", "the manifest's name"),
        (fits(&entry.name, 80), "name", "1 to 80 characters in each language"),
        (fits(&entry.description, 300), "description", "1 to 300 characters in each language"),
        (entry.address().is_ok(), "repo", "owner/repo, or a repository's https address"),
        (
            entry.path.as_deref().is_none_or(is_path),
            "path",
            "a folder of the repository, with no hidden part",
        ),
        (is_version(&entry.version), "version", "a version like 1.0.0"),
        (is_hex(&entry.commit, 40), "commit", "40 lower-case hex digits"),
        (is_hex(&entry.tree_hash, 64), "treeHash", "64 lower-case hex digits, as `quiver check` prints them"),
    ]
}

fn further(entry: &Entry) -> [Rule; 17] {
    let [optional, hosts, tags, screenshots] =
        [&entry.optional_permissions, &entry.network_hosts, &entry.tags, &entry.screenshots]
            .map(|list| list.as_deref().unwrap_or_default());
    let is_sorted = |list: &[String]| list.is_sorted_by(|a, b| a < b);
    let is_set = |list: &[String], most| list.len() <= most && BTreeSet::from_iter(list).len() == list.len();
    let is_picture = |path: &str, ends: &[&str]| is_path(path) && ends.iter().any(|end| path.ends_with(end));
    let is_shot = |path: &String| is_picture(path, &[".png", ".webp", ".jpg", ".jpeg", ".gif"]);
    let is_link =
        |url: &str| url.starts_with("https://") && is_short(url, 500) && !url.contains(char::is_whitespace);
    let is_date = entry
        .verified_at
        .parse::<jiff::civil::Date>()
        .is_ok_and(|date| date.to_string() == entry.verified_at);
    [
        (is_short(&entry.author.name, 100), "author/name", "1 to 100 characters"),
        (is_login(&entry.author.github), "author/github", "a GitHub login"),
        (is_sorted(&entry.permissions), "permissions", "sorted, each once"),
        (is_sorted(optional), "optionalPermissions", "sorted, each once"),
        (
            !optional.iter().any(|id| entry.permissions.contains(id)),
            "optionalPermissions",
            "none of the required ones",
        ),
        (is_sorted(hosts) && hosts.len() <= 32, "networkHosts", "at most 32 hosts, sorted, each once"),
        (
            is_set(tags, 10) && tags.iter().all(|tag| is_slug(tag, 1, 32) && !tag.starts_with('-')),
            "tags",
            "at most 10 lower-case words",
        ),
        (
            CATEGORIES.contains(&&*entry.category),
            "category",
            "agents, productivity, dev-tools, data, integrations, fun or other",
        ),
        (is_short(&entry.license, 64), "license", "1 to 64 characters"),
        (entry.homepage.as_deref().is_none_or(is_link), "homepage", "an https address"),
        (
            entry.icon.as_deref().is_none_or(|icon| is_picture(icon, &[".png", ".webp"])),
            "icon",
            "the path of a .png or .webp",
        ),
        (
            is_set(screenshots, 8) && screenshots.iter().all(is_shot),
            "screenshots",
            "the paths of at most 8 pictures",
        ),
        (entry.min_app_version.as_deref().is_none_or(is_version), "minAppVersion", "a version like 0.1.200"),
        (
            !entry.official || entry.repo.starts_with("glmn-ai/"),
            "official",
            "false outside NeuroSquad's own repositories",
        ),
        (is_date, "verifiedAt", "a date like 2030-01-31"),
        (is_login(&entry.reviewer), "reviewer", "a GitHub login"),
        (entry.notes.as_deref().is_none_or(|notes| is_short(notes, 1000)), "notes", "1 to 1000 characters"),
    ]
}

fn is_short(text: &str, most: usize) -> bool {
    (1..=most).contains(&text.chars().count())
}

fn fits(words: &Words, most: usize) -> bool {
    [&words.en].into_iter().chain(&words.ru).chain(&words.zh).all(|text| is_short(text, most))
}

pub(super) fn is_slug(text: &str, least: usize, most: usize) -> bool {
    (least..=most).contains(&text.len())
        && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn is_version(text: &str) -> bool {
    text.len() <= 64 && semver::Version::parse(text).is_ok()
}

fn is_login(text: &str) -> bool {
    text.len() <= 39
        && text.split('-').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric()))
}

fn is_path(text: &str) -> bool {
    let is_plain = |part: &str| part.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b));
    text.len() <= 240
        && text.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && is_plain(part))
}
