//! Puts the built canvas page into the binary, if there is one, and sets how the binary is linked.

use std::{env, fs, io, path::PathBuf, process::Command};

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
    gather_hot_code()?;
    include_page()
}

/// Only with Rust's own choice of linker: some others read no scripts.
fn gather_hot_code() -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=hot-code.ld");
    if setting("PROFILE") == "release"
        && setting("TARGET").ends_with("linux-gnu")
        && setting("RUSTC_LINKER").is_empty()
        && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link")
    {
        println!("cargo::rustc-link-arg-bins=-T{}", env::current_dir()?.join("hot-code.ld").display());
    }
    Ok(())
}

fn include_page() -> io::Result<()> {
    let page = env::current_dir()?.join("../ui/dist");
    println!("cargo::rerun-if-changed=../ui/dist");
    let (mut folders, mut rows) = (vec![PathBuf::new()], Vec::new());
    while let Some(folder) = folders.pop() {
        for item in fs::read_dir(page.join(&folder)).into_iter().flatten() {
            let name = folder.join(item?.file_name());
            match page.join(&name) {
                path if path.is_dir() => folders.push(name),
                path => rows.push(format!("({name:?}, include_bytes!({path:?})),")),
            }
        }
    }
    rows.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("page.rs"), format!("&[{}]", rows.concat()))
}
