//! Narrowing a site with a token by method and path.
//!
//! A request is sent as it came, and servers differ in how they read a path. So a path is decoded before it is
//! compared, and one that two servers could place in different folders is below no path at all.

use wire::{
    canvas::{Spec, Terms},
    credential::{Head, Scope},
    site::Host,
};

const ENTRIES: usize = 32;
const ENTRY_BYTES: usize = 512;
/// The characters that some servers fold into a dot or a slash.
const LOOKALIKES: [char; 8] =
    ['\u{2024}', '\u{2025}', '\u{2026}', '\u{fe52}', '\u{fe68}', '\u{ff0e}', '\u{ff0f}', '\u{ff3c}'];

/// Why a request is outside a narrowing, if it is.
pub fn objection(read_only: bool, scope: &Scope, head: &Head) -> Option<String> {
    // A bad escape in one part must not hide another.
    let parts = head.query.split_inclusive(['&', ';', '=']);
    let query: String = parts.map(|part| decoded(part).unwrap_or_else(|| part.into())).collect();
    let overrides = query.split(['&', ';']).any(|pair| pair.starts_with("_method="));
    if overrides && (read_only || scope.methods.is_some()) {
        return Some("is narrowed by method, and the query names another one".into());
    }
    if read_only && (!reads(head) || query.contains("service=git-receive-pack")) {
        return Some("is read-only".into());
    }
    if let Some(methods) = scope.methods.as_ref().filter(|methods| !methods.contains(&head.method)) {
        return Some(format!("allows only {}", list(methods)));
    }
    let paths = scope.paths.as_ref()?;
    match segments(&head.path) {
        None => Some("is narrowed by path, and this one has `..`, `//` or an unclear encoding".into()),
        Some(_) if paths.iter().any(|top| is_below(&head.path, top)) => None,
        Some(_) => Some(format!("allows only what is under {}", list(paths))),
    }
}

/// git fetches with a POST.
fn reads(head: &Head) -> bool {
    match &*head.method {
        "GET" | "HEAD" | "OPTIONS" => true,
        "POST" => {
            head.content_type == "application/x-git-upload-pack-request"
                && head.path.ends_with("/git-upload-pack")
                && segments(&head.path).is_some_and(|all| !all.concat().contains([';', '?', '#']))
        }
        _ => false,
    }
}

fn decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The decoded parts of a path, unless it is unclear where it leads.
fn segments(path: &str) -> Option<Vec<String>> {
    let path = decoded(path.strip_prefix('/')?)?;
    if path.contains(|c: char| c.is_control() || "%\\".contains(c) || LOOKALIKES.contains(&c)) {
        return None;
    }
    let is_name = |part: &str| {
        part.split([';', '?', '#']).next().is_some_and(|name| name.contains(|c| c != '.' && c != ' '))
    };
    path.split_terminator('/').map(|part| is_name(part).then(|| part.into())).collect()
}

/// `/a/b` also stands for the repository `/a/b.git`.
fn is_below(path: &str, top: &str) -> bool {
    let Some((path, top)) = segments(path).zip(segments(top)) else { return false };
    let Some((last, parents)) = top.split_last() else { return true };
    let is_last =
        |part: &String| part == last || (!last.ends_with(".git") && part.strip_suffix(".git") == Some(last));
    path.starts_with(parents) && path.get(parents.len()).is_some_and(is_last)
}

/// What both allow.
pub(crate) fn narrowed(scope: &Scope, limit: &Scope) -> Scope {
    Scope {
        methods: common(&scope.methods, &limit.methods, |a, b| a == b),
        paths: common(&scope.paths, &limit.paths, is_below),
    }
}

fn common(
    ours: &Option<Vec<String>>,
    theirs: &Option<Vec<String>>,
    is_in: fn(&str, &str) -> bool,
) -> Option<Vec<String>> {
    let (Some(ours), Some(theirs)) = (ours, theirs) else { return ours.clone().or(theirs.clone()) };
    let shared = |our: &String| match theirs.iter().any(|their| is_in(our, their)) {
        true => vec![our.clone()],
        false => theirs.iter().filter(|their| is_in(their, our)).cloned().collect(),
    };
    Some(ours.iter().flat_map(shared).collect())
}

pub(crate) fn check(scope: &Scope) -> Result<(), String> {
    let (methods, paths) = (scope.methods.iter().flatten(), scope.paths.iter().flatten());
    let is_method = |word: &&String| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_path = |path: &&String| segments(path).is_some() && !path.contains(['*', '?', '#']);
    if [&scope.methods, &scope.paths].into_iter().flatten().any(|list| {
        !(1..=ENTRIES).contains(&list.len()) || list.iter().any(|entry| entry.len() > ENTRY_BYTES)
    }) {
        Err(format!("give 1 to {ENTRIES} methods or paths, each of up to {ENTRY_BYTES} bytes"))
    } else if let Some(word) = methods.into_iter().find(|word| !is_method(word)) {
        Err(format!("{word:?} is not a method; write it like GET or POST"))
    } else if let Some(path) = paths.into_iter().find(|path| !is_path(path)) {
        Err(format!(
            "{path:?} is not a plain path; write it like /owner/repository, which covers all below it"
        ))
    } else {
        Ok(())
    }
}

/// Whether a card can have the credential that it names, if it names one.
pub fn check_site(spec: &Spec) -> Result<(), String> {
    let Some(credential) = &spec.credential else { return Ok(()) };
    let is_one = spec.hosts.split_first().is_some_and(|(first, rest)| {
        !first.wildcard && rest.iter().all(|rule| matches!(rule.host, Host::Address(_)))
    });
    let is_user = |user: &String| user.len() <= 256 && !user.contains(|c: char| c == ':' || c.is_control());
    if !is_one {
        Err("a token goes to one host, without `*`; add a site for each host".into())
    } else if !credential.user.iter().all(is_user) {
        Err("a user's name has up to 256 bytes and no ':'; the token itself is typed or piped in".into())
    } else if !credential.variables.iter().all(|name| wire::plan::is_variable(name)) {
        Err("--variable takes only a name, of letters, digits and '_'".into())
    } else {
        check(&credential.scope)
    }
}

/// What an arrow on these terms gives, if the site has a token.
pub fn in_words(spec: &Spec, terms: &Terms) -> Option<String> {
    let (credential, host) = spec.credential.as_ref().zip(spec.hosts.first())?;
    let Scope { methods, paths } = narrowed(&terms.scope, &credential.scope);
    let limits = [
        (credential.read_only || terms.read_only).then(|| ", read-only".into()),
        methods.map(|methods| format!(", only {}", list(&methods))),
        paths.map(|paths| format!(", only under {}", list(&paths))),
    ];
    Some(format!("requests to {host} with its token{}", limits.into_iter().flatten().collect::<String>()))
}

fn list(entries: &[String]) -> String {
    if entries.is_empty() { "nothing".into() } else { entries.join(" or ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn under(paths: &[&str]) -> Scope {
        Scope { paths: Some(paths.iter().map(ToString::to_string).collect()), methods: None }
    }

    fn head(method: &str, target: &str) -> Head {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let content_type = "application/x-git-upload-pack-request".into();
        Head { method: method.into(), path: path.into(), query: query.into(), content_type }
    }

    #[test]
    fn no_spelling_of_a_path_leaves_its_narrowing() {
        let allows = |path: &str| objection(false, &under(&["/a/b"]), &head("GET", path)).is_none();
        for path in ["/a/b", "/a/b/", "/a/b.git/info/refs", "/a%2Fb/c", "/%61/b/.c", "/a/b/c?d=../.."] {
            assert!(allows(path), "{path}");
        }
        let outside = "/ /a /a/bc /a/b.git.git /A/b //a/b /a//b /a/b//c /a/b/../c /a/b/./c /a/b/%2e%2E/c \
            /a/b/..%2fc /a/b/%252e%252e/c /a/b/..;x/c /a/b/..%5cc /a/b/..%20/c /a/b/%c0%ae%c0%ae/c /a/b/%00 \
            /a/b/%ef%bc%8e%ef%bc%8e/c /a/b/%u002e /a/b/% /a/b;c a/b *";
        for path in outside.split(' ') {
            assert!(!allows(path), "{path}");
        }
    }

    #[test]
    fn a_bad_escape_hides_no_other_method() {
        assert!(objection(true, &Scope::default(), &head("GET", "/x?z=%ff")).is_none());
        assert!(objection(true, &Scope::default(), &head("GET", "/x?%5fmethod=DELETE&z=%ff")).is_some());
    }

    #[test]
    fn read_only_lets_git_fetch_and_not_push() {
        let allows = |head: Head| objection(true, &Scope::default(), &head).is_none();
        assert!(allows(head("GET", "/a/info/refs?service=git-upload-pack")));
        assert!(allows(head("POST", "/a/git-upload-pack")));
        assert!(!allows(Head { content_type: "text/plain".into(), ..head("POST", "/a/git-upload-pack") }));
        for (method, target) in [
            ("GET", "/a/info/refs?service=git-receive-pack"),
            ("GET", "/a?%5fmethod=DELETE"),
            ("POST", "/a/git-receive-pack"),
            ("POST", "/a/git-receive-pack;/git-upload-pack"),
            ("PUT", "/a/git-upload-pack"),
            ("get", "/a"),
        ] {
            assert!(!allows(head(method, target)), "{method} {target}");
        }
    }

    #[test]
    fn narrowing_keeps_only_what_both_allow() {
        let limit = under(&["/a/b", "/c"]);
        assert_eq!(narrowed(&Scope::default(), &limit), limit);
        assert_eq!(narrowed(&under(&["/a", "/c/d", "/e"]), &limit), under(&["/a/b", "/c/d"]));
        let nothing = narrowed(&under(&["/e"]), &limit);
        assert!(objection(false, &nothing, &head("GET", "/e")).is_some());
    }

    #[test]
    fn a_derived_arrow_is_within_its_source_only_if_its_scope_is() {
        let terms = |scope| Terms { scope, ..Terms::default() };
        let is_within = |ours, theirs| crate::delegate::is_within(&terms(ours), &terms(theirs));
        assert!(is_within(under(&["/a/b.git", "/a/b/c"]), under(&["/a/b"])));
        for wider in [Scope::default(), under(&["/a"]), under(&["/a/b", "/c"])] {
            assert!(!is_within(wider, under(&["/a/b"])));
        }
        assert!(!is_within(Scope::default(), Scope { methods: Some(vec!["GET".into()]), paths: None }));
    }
}
