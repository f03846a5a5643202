use std::{fs, io, io::Write, os::unix::fs::symlink};

use tar::{EntryType, Header};

use super::*;

fn tree(paths: &[&str]) -> Result<Tree, Error> {
    let mut tree = Tree::default();
    paths.iter().try_for_each(|path| tree.insert(path, io::empty()))?;
    Ok(tree)
}

/// Names go in unchecked. A link's content is its target.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, content) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        let is_link = kind.is_symlink() || kind.is_hard_link();
        if is_link {
            header.as_old_mut().linkname[..content.len()].copy_from_slice(content.as_bytes());
        }
        let content = if is_link { "" } else { content };
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn the_tree_hash_is_the_documented_one() {
    let mut tree = tree(&["dir/x", "dir.js"]).unwrap();
    tree.insert("a.txt", &b"a\n"[..]).unwrap();
    tree.insert("B.txt", &b"b\n"[..]).unwrap();
    assert_eq!(tree.hash(), "8be0b0ac85a66b9751e8d247b116fc3c0a4239b5ba77f93a9f2bb20e11f61e93");
    let mut packed = Vec::new();
    tree.to_tar(&mut packed).unwrap();
    assert_eq!(Tree::from_tar(&packed[..], 0, "").unwrap().hash(), tree.hash());
}

#[test]
fn tree_paths_are_ordered_by_utf16_units() {
    let empty = hex::encode(Sha256::digest(b""));
    let listing = format!("{empty}  \u{1f600}\n{empty}  \u{ff21}\n");
    assert_eq!(tree(&["\u{ff21}", "\u{1f600}"]).unwrap().hash(), hex::encode(Sha256::digest(listing)));
}

#[test]
fn a_tree_refuses_paths_that_some_system_cannot_store() {
    let (long, deep) = ("я".repeat(241), ["a"; 21].join("/"));
    for bad in ["", "/a", "../a", "a//b", "a\\b", "a:b", "a\n", "a.", "a /b", "NUL.txt", "com¹", &long, &deep]
    {
        assert!(tree(&[bad]).is_err(), "{bad:?}");
    }
    for twins in [["a", "a"], ["a/B", "A/b"], ["a", "A/b"], ["a/b", "A"]] {
        assert!(tree(&twins).is_err(), "{twins:?}");
    }
    assert!(tree(&[".hidden", "com10", "console.js", "a b/..c", "A/x", "a/y"]).is_ok());
}

#[test]
fn a_tree_keeps_its_limits() {
    assert!(Tree::default().insert("endless", io::repeat(0)).unwrap_err().0.contains("20 MiB"));
    let mut many = Tree::default();
    let error = (0..=MAX_FILES).try_for_each(|n| many.insert(&n.to_string(), io::empty())).unwrap_err();
    assert!(error.0.contains("5000") && many.files().len() == MAX_FILES);
    let (mut large, part) = (Tree::default(), vec![0; MAX_FILE_BYTES as usize]);
    assert!(
        (0..6).try_for_each(|n| large.insert(&n.to_string(), &part[..])).unwrap_err().0.contains("100 MiB")
    );
}

#[test]
fn an_archive_gives_the_tree_of_one_folder() {
    let plain = tar(&[
        (EntryType::XGlobalHeader, "pax_global_header", "10 a=bcde\n"),
        (EntryType::Regular, "top/card/a", "1"),
        (EntryType::Regular, "top/cards/b", "2"),
        (EntryType::Symlink, "top/other", "/elsewhere"),
        (EntryType::Symlink, "top/card/in/link", "../a"),
    ]);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&plain).unwrap();
    for stream in [packed.finish().unwrap(), plain] {
        let tree = Tree::from_tar(&stream[..], 1, "card").unwrap();
        assert_eq!(tree.files().collect::<Vec<_>>(), [("a", &b"1"[..])]);
        assert_eq!(tree.warnings, ["in/link is left out: it is a link"]);
    }
}

#[test]
fn an_archive_that_leaves_its_folder_or_is_damaged_gives_no_tree() {
    let huge = "x".repeat(2 << 20);
    for (entry, why) in [
        ((EntryType::Regular, "top/../a", ""), "leaves"),
        ((EntryType::Regular, "/top/a", ""), "leaves"),
        ((EntryType::Symlink, "top/a", "../b"), "leaves"),
        ((EntryType::Symlink, "top/a", "/b"), "leaves"),
        ((EntryType::Link, "top/a", "top/../../b"), "leaves"),
        ((EntryType::GNULongName, "long", &huge), "1 MiB"),
    ] {
        let error = Tree::from_tar(&tar(&[entry])[..], 1, "").unwrap_err();
        assert!(error.0.contains(why), "{error}");
    }
    assert!(Tree::from_tar(&tar(&[(EntryType::Regular, "a", "12345")])[..514], 0, "").is_err());
}

#[test]
fn a_folder_gives_a_tree_without_links_or_git() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path| folder.path().join(path);
    fs::create_dir(at(".git")).unwrap();
    fs::write(at(".git/HEAD"), "").unwrap();
    fs::write(at("a"), "1").unwrap();
    symlink("a", at("inner")).unwrap();
    let tree = Tree::from_folder(folder.path()).unwrap();
    assert_eq!((tree.files().len(), tree.warnings.len()), (1, 1));
    symlink("../a", at("outer")).unwrap();
    assert!(Tree::from_folder(folder.path()).unwrap_err().0.contains("outer: this link leaves"));
}
