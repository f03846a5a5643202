//! All that JavaScript can ask of the process. runtime/src/host.ts describes each function.

use std::{collections::HashMap, rc::Rc, time::Instant};

use base64::{Engine as _, prelude::BASE64_STANDARD as BASE64};
use rquickjs::{Ctx, Function, Object, Promise, Result, context::EvalOptions};
use sha2::{Digest, Sha256, Sha384, Sha512};
use url::{Url, quirks};

use super::{Shared, bundles, modules};
use crate::protocol::Viewer;

const RANDOM_BYTES: usize = 65536;

pub(super) fn add<'js>(ctx: &Ctx<'js>, host: &Object<'js>, shared: &Rc<Shared>) -> Result<()> {
    macro_rules! give {
        ($name:literal, $function:expr) => {
            host.set($name, Function::new(ctx.clone(), $function)?)?
        };
    }
    let start = Instant::now();
    give!("now", move || start.elapsed().as_micros() as f64 / 1000.0);
    give!("script", script);
    give!("module", module);
    give!("url", url);
    give!("random", random);
    give!("digest", digest);
    give!("decode", |bytes: String| text(&BASE64.decode(bytes).unwrap_or_default()));
    let it = shared.clone();
    give!("text", move |address: String| it.file(&address).as_deref().map(text));
    let it = shared.clone();
    give!("base64", move |address: String| it.file(&address).map(|bytes| BASE64.encode(bytes)));
    let it = shared.clone();
    give!("chunk", move |ctx: Ctx<'js>, name: String| bundles::run(&ctx, &it.pack, &name));
    let it = shared.clone();
    give!("tell", move |what: String, text: String| it.tell(what, text));
    let it = shared.clone();
    give!("draw", move |viewer: Viewer, ops: String| it.views.borrow_mut().draw(viewer, &ops));
    let it = shared.clone();
    give!("ask", move |viewer: Viewer, ops: String| it.ask(viewer, &ops));
    let it = shared.clone();
    give!("congested", move || it.views.borrow().are_congested());
    Ok(())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn script(ctx: Ctx<'_>, address: String, source: String) -> Result<()> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(address));
    ctx.eval_with_options(source, options)
}

fn module<'js>(ctx: Ctx<'js>, address: String, source: String) -> Result<Promise<'js>> {
    Ok(modules::declare(&ctx, &address, source.into())?.eval()?.1)
}

fn random(length: usize) -> Option<String> {
    let mut bytes = vec![0; length.min(RANDOM_BYTES)];
    getrandom::fill(&mut bytes).ok()?;
    Some(BASE64.encode(bytes))
}

fn digest(algorithm: String, bytes: String) -> Option<String> {
    let bytes = BASE64.decode(bytes).ok()?;
    match algorithm.as_str() {
        "SHA-256" => Some(BASE64.encode(Sha256::digest(bytes))),
        "SHA-384" => Some(BASE64.encode(Sha384::digest(bytes))),
        "SHA-512" => Some(BASE64.encode(Sha512::digest(bytes))),
        _ => None,
    }
}

fn url(
    address: String,
    base: Option<String>,
    part: String,
    value: String,
) -> Option<HashMap<&'static str, String>> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    let mut url = Url::options().base_url(base.as_ref()).parse(&address).ok()?;
    match part.as_str() {
        "href" => quirks::set_href(&mut url, &value).ok()?,
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    let parts = [
        ("href", quirks::href(&url)),
        ("origin", &quirks::origin(&url)),
        ("protocol", quirks::protocol(&url)),
        ("username", quirks::username(&url)),
        ("password", quirks::password(&url)),
        ("host", quirks::host(&url)),
        ("hostname", quirks::hostname(&url)),
        ("port", quirks::port(&url)),
        ("pathname", quirks::pathname(&url)),
        ("search", quirks::search(&url)),
        ("hash", quirks::hash(&url)),
    ];
    Some(parts.into_iter().map(|(name, value)| (name, value.into())).collect())
}
