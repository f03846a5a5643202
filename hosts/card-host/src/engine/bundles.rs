//! The runtime's own JavaScript, as bytecode that build.rs made.

use std::{env, fs, io};

use rquickjs::{Ctx, Exception, Module, Value};

use crate::pack::Pack;

const BUNDLES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundles.rs"));
/// No path of a package can start so.
const TRIAL: &str = "/runtime/";

/// In a debug build, `QUIVER_CARD_RUNTIME` names a folder of bundles to use instead. They travel in the pack.
pub(crate) fn on_trial() -> Result<Vec<(String, Vec<u8>)>, String> {
    let Some(folder) = env::var_os("QUIVER_CARD_RUNTIME").filter(|_| cfg!(debug_assertions)) else {
        let lack = "this quiver was built without the runtime for cards; to get it, `git clone` \
            the repository that it came from, and run `scripts/install` there";
        return BUNDLES.iter().any(|(name, _)| *name == "main").then(Vec::new).ok_or(lack.into());
    };
    let read = |item: io::Result<fs::DirEntry>| {
        let item = item?;
        Ok((format!("{TRIAL}{}", item.file_name().display()), fs::read(item.path())?))
    };
    let bundles: io::Result<_> = fs::read_dir(folder).and_then(|items| items.map(read).collect());
    bundles.map_err(|error| format!("cannot read the folder that QUIVER_CARD_RUNTIME names: {error}"))
}

/// Runs a bundle, and returns its default export.
pub(super) fn run<'js>(ctx: &Ctx<'js>, pack: &Pack, name: &str) -> rquickjs::Result<Value<'js>> {
    let module = match (pack.read(&format!("{TRIAL}{name}.js")), BUNDLES.iter().find(|it| it.0 == name)) {
        (Some(source), _) if cfg!(debug_assertions) => {
            Module::declare(ctx.clone(), format!("quiver:{name}"), source)?
        }
        #[allow(unsafe_code, reason = "QuickJS does not check bytecode")]
        // SAFETY: build.rs made these bytes with this same QuickJS, and they last as long as the process.
        (_, Some((_, bytecode))) => unsafe { Module::load(ctx.clone(), bytecode) }?,
        _ => return Err(Exception::throw_reference(ctx, "there is no such bundle")),
    };
    let (module, done) = module.eval()?;
    done.result::<()>().transpose()?;
    module.get("default")
}
