//! The files of the built page.

use std::{env, fs, path::PathBuf};

use bytes::Bytes;

use crate::Result;

pub(super) const INDEX: &str = "index.html";
const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));

pub(super) enum Page {
    Embedded,
    /// `QUIVER_UI`, which is read anew for each request.
    Folder(PathBuf),
}

impl Page {
    pub(super) fn find() -> Result<Self> {
        let page = env::var_os("QUIVER_UI").map_or(Self::Embedded, |folder| Self::Folder(folder.into()));
        match &page {
            _ if page.file(INDEX).is_some() => Ok(page),
            Self::Embedded => Err("this quiver was built without the canvas page; to get it, `git clone` \
                the repository that it came from, and run `scripts/install` there"
                .into()),
            Self::Folder(folder) => Err(format!(
                "QUIVER_UI names {}, which has no {INDEX}; run `npm run build` in ui/, or unset it",
                folder.display()
            )
            .into()),
        }
    }

    pub(super) fn file(&self, name: &str) -> Option<Bytes> {
        match self {
            _ if name.split('/').any(|part| part.is_empty() || part.starts_with('.')) => None,
            Self::Embedded => EMBEDDED.iter().find(|file| file.0 == name).map(|file| file.1.into()),
            Self::Folder(folder) => fs::read(folder.join(name)).ok().map(Bytes::from),
        }
    }
}

pub(super) fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_list_of_files_holds_in_a_checkout_that_has_moved() {
        assert!(!include_str!(concat!(env!("OUT_DIR"), "/page.rs")).contains(env!("CARGO_MANIFEST_DIR")));
    }
}
