//! Puts the built canvas page into the binary, if there is one, and sets how the binary is linked.
//!
//! Nothing written here names the checkout: Cargo does not run this again when the checkout has moved.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// Whether the C library loads packed relocations, as glibc does from 2.36. They spare each start a megabyte of
/// reading.
fn loads_packed_relocations() -> Option<bool> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let minor = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc 2.")?.split('.').next()?;
    Some(env::var_os("HOST") == env::var_os("TARGET") && minor.parse::<u32>().ok()? >= 36)
}

fn main() -> io::Result<()> {
    if loads_packed_relocations() == Some(true) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    gather_hot_code(&out)?;
    include_page(&out)
}

/// Only with Rust's own choice of linker: some others read no scripts.
fn gather_hot_code(out: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=hot-code.ld");
    if setting("PROFILE") == "release"
        && setting("TARGET").ends_with("linux-gnu")
        && setting("RUSTC_LINKER").is_empty()
        && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link")
    {
        let script = out.join("hot-code.ld");
        fs::write(&script, fs::read("hot-code.ld")?)?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

fn include_page(out: &Path) -> io::Result<()> {
    let page = Path::new("../ui/dist");
    println!("cargo::rerun-if-changed=../ui/dist");
    let (mut folders, mut rows) = (vec![PathBuf::new()], Vec::new());
    while let Some(folder) = folders.pop() {
        for item in fs::read_dir(page.join(&folder)).into_iter().flatten() {
            let name = folder.join(item?.file_name());
            let path = page.join(&name);
            if path.is_dir() {
                folders.push(name);
            } else {
                let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
                rows.push(format!("({name:?}, include_bytes!({path})),"));
            }
        }
    }
    rows.sort();
    fs::write(out.join("page.rs"), format!("&[{}]", rows.concat()))
}
