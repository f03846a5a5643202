//! Which addresses a tab may be at.

use url::{Host, Url};

use crate::Result;

pub(crate) const BLANK: &str = "about:blank";
const ADDRESS_BYTES: usize = 8 << 10;

/// What was typed, as an address to open. Without a scheme it gets https, or http where that is usual.
pub(crate) fn parse(typed: &str) -> Result<String> {
    let typed = typed.trim();
    if typed == BLANK {
        return Ok(BLANK.into());
    }
    if typed.len() > ADDRESS_BYTES {
        return Err(format!("an address has at most {ADDRESS_BYTES} bytes"));
    }
    let (head, tail) = typed.split_once(':').unwrap_or_default();
    let has_scheme = !head.is_empty()
        && head.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        && !tail.starts_with(|c: char| c.is_ascii_digit());
    let whole = if has_scheme { typed.into() } else { format!("http://{typed}") };
    let url = Url::parse(&whole).ok().filter(|_| !typed.starts_with('/'));
    let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        format!(
            "{:?} cannot be opened: give an http or https address, or {BLANK}",
            wire::text::clip(typed, 200)
        )
    })?;
    let is_named =
        matches!(url.host(), Some(Host::Domain(name)) if name.rsplit('.').next() != Some("localhost"));
    if !has_scheme && is_named && url.port().is_none() {
        let _ = url.set_scheme("https");
    }
    Ok(url.into())
}

/// Whether a tab may stay where it has arrived. A page's own blobs and Chromium's error page are fine.
pub(crate) fn may_show(url: &str) -> bool {
    url.is_empty()
        || ["http://", "https://", "blob:http", "chrome-error:", BLANK]
            .iter()
            .any(|start| url.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scheme_may_be_left_out() {
        for (typed, opened) in [
            (" site.test/a?b=c:d ", "https://site.test/a?b=c:d"),
            ("localhost:3000", "http://localhost:3000/"),
            ("dev.localhost", "http://dev.localhost/"),
            ("[::1]:81", "http://[::1]:81/"),
            ("HTTP://Site.test", "http://site.test/"),
            (BLANK, BLANK),
        ] {
            assert_eq!(parse(typed).unwrap(), opened);
        }
    }

    #[test]
    fn only_the_web_is_opened() {
        let others = "file:///a FILE:/a /a javascript:go() data:text/html,a chrome://version about:version \
            view-source:http://a.test ftp://a.test";
        for typed in others.split_whitespace() {
            assert!(parse(typed).is_err() && !may_show(typed), "{typed}");
        }
        assert!(parse("").is_err() && parse("two words").is_err());
    }
}
