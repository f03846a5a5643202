//! Compiles the runtime's bundles, if they are there, to QuickJS bytecode for the binary.

use std::{env, error::Error, fs, path::PathBuf};

use rquickjs::{CatchResultExt, Context, Module, Runtime, module::WriteOptions};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=runtime/dist");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let context = Context::full(&Runtime::new()?)?;
    let mut rows = Vec::new();
    for item in fs::read_dir("runtime/dist").into_iter().flatten() {
        let item = item?;
        let Some(name) = item.file_name().to_string_lossy().strip_suffix(".js").map(String::from) else {
            continue;
        };
        let source = fs::read(item.path())?;
        let bytecode = context.with(|ctx| {
            let lean = WriteOptions { strip_source: true, strip_debug: true, ..WriteOptions::default() };
            let module = Module::declare(ctx.clone(), format!("quiver:{name}"), source);
            module.and_then(|module| module.write(lean)).catch(&ctx).map_err(|error| error.to_string())
        })?;
        // By its name alone, which still holds when the checkout has moved.
        let file = format!("{name}.bytecode");
        fs::write(out.join(&file), bytecode)?;
        rows.push(format!("({name:?}, include_bytes!({file:?})),"));
    }
    rows.sort();
    Ok(fs::write(out.join("bundles.rs"), format!("&[{}]", rows.concat()))?)
}
