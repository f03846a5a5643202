//! Files that list files: tar and tar.gz, zip, and a git index.

#![cfg_attr(fuzzing, no_main)]

#[path = "../../hosts/confine/src/layout/index.rs"]
mod index;

use std::{collections::BTreeSet, fs, io::Cursor, os::unix::fs::PermissionsExt};

use catalog::tree::{MAX_BYTES, MAX_FILES, Tree};
use quiver_fuzz::{assert_printable, assert_stays_inside};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    match data {
        [b'D', b'I', b'R', b'C', ..] => {
            for path in index::paths(data, |path| !path.ends_with(b"x")).unwrap_or_default() {
                assert!(path.len() < 4095 && !path.contains(&0) && !path.ends_with(b"x"));
            }
        }
        [b'P', b'K', ..] => zip(data),
        _ => {
            let stream = with_checksums(data);
            for (strip, folder) in [(0, ""), (1, "sdk")] {
                match Tree::from_tar(&stream[..], strip, folder) {
                    Ok(tree) => package(&tree),
                    Err(why) => assert_printable(&why.0),
                }
            }
        }
    }
}

/// Mends each tar header's checksum, which a fuzzer would hardly ever get right.
fn with_checksums(data: &[u8]) -> Vec<u8> {
    let mut stream = data.to_vec();
    for block in stream.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..].starts_with(b"ustar"))
    {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    stream
}

fn package(tree: &Tree) {
    assert!(tree.files().len() <= MAX_FILES && tree.bytes() <= MAX_BYTES);
    tree.warnings.iter().for_each(|warning| assert_printable(warning));
    let folded: BTreeSet<_> = tree.files().map(|(path, _)| path.to_lowercase()).collect();
    assert_eq!(folded.len(), tree.files().len(), "two files are one where case is ignored");
    for path in &folded {
        assert_stays_inside(path);
        assert!(
            !path.match_indices('/').any(|(end, _)| folded.contains(&path[..end])),
            "{path} is in a file"
        );
    }
    // This is how a package leaves the sandbox that fetched it.
    let mut packed = Vec::new();
    tree.to_tar(&mut packed).unwrap();
    assert!(Tree::from_tar(&packed[..], 0, "").unwrap().files().eq(tree.files()));
}

/// Whether or not it fails, it leaves only plain read-only files, and only in its folder.
fn zip(data: &[u8]) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("1/2/3/package");
    fs::create_dir_all(&folder).unwrap();
    let _ = catalog::server::files::unzip(Cursor::new(data), &folder);
    for entry in walkdir::WalkDir::new(scratch.path()).into_iter().flatten() {
        assert!(
            entry.path().starts_with(&folder) || folder.starts_with(entry.path()),
            "{entry:?} is outside"
        );
        let mode = entry.metadata().unwrap().permissions().mode();
        assert!(
            entry.file_type().is_dir() || [0o100_400, 0o100_500].contains(&mode),
            "{entry:?} is {mode:o}"
        );
    }
}
