//! The document in which a community card is mirrored. Its origin is opaque, and only our one script runs in it.

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

use super::page::Page;

/// Followed by the name of the frame's script among the page's assets.
pub(super) const FOLDER: &str = "/frame/";

/// The document and its content security policy. The script is inline, since the frame may load nothing.
pub(super) fn document(page: &Page, path: &str) -> Option<(String, String)> {
    let name =
        path.strip_prefix(FOLDER).filter(|name| name.starts_with("mirror-") && name.ends_with(".js"))?;
    let script = String::from_utf8(page.file(&format!("assets/{name}"))?.into()).ok()?;
    let policy = format!(
        "sandbox allow-scripts; default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; \
         img-src data: blob:; font-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
        BASE64_STANDARD.encode(Sha256::digest(&script))
    );
    // Without a colour scheme it would flash white on a dark canvas.
    Some((
        format!("<!doctype html><meta name=color-scheme content='light dark'><script>{script}</script>"),
        policy,
    ))
}
