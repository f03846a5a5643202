//! A SKILL.md, and the sources from which skills and cards are added.

#![cfg_attr(fuzzing, no_main)]

use catalog::{
    skill::{MAIN, Skill},
    source::Address,
    tree::Tree,
};
use quiver_fuzz::{assert_printable, assert_stays_inside};

quiver_fuzz::target!(check);

fn read(bytes: &[u8]) -> Result<Skill, String> {
    let mut tree = Tree::default();
    tree.insert(MAIN, bytes).unwrap();
    Skill::read(&tree, "folder")
}

fn check(data: &[u8]) {
    if let Some(Ok(address)) =
        data.strip_prefix(b"@").map(|text| Address::parse(&String::from_utf8_lossy(text)))
    {
        Some(&address.folder).iter().filter(|it| !it.is_empty()).for_each(|it| assert_stays_inside(it));
    }
    let Ok(skill) = read(data).inspect_err(|why| assert_printable(why)) else { return };
    // These go into an agent's list of tools, and onto the user's terminal.
    for (line, most) in [(&skill.name, 64), (&skill.description, 1024), (&skill.version, 64)] {
        assert_printable(&line.replace(['\u{200c}', '\u{200d}'], ""));
        assert!(line.chars().count() <= most);
    }
    assert!(!skill.name.is_empty() && !skill.text.contains(['\0', '\r']));

    // As Windows saves it, it is the same skill.
    let saved = format!("\u{feff}{}", skill.text.replace('\n', "\r\n"));
    let wide = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let again = read(&if data.len().is_multiple_of(2) { saved.into_bytes() } else { wide }).unwrap();
    let said = |skill: Skill| (skill.name, skill.description, skill.version, skill.text);
    assert_eq!(said(again), said(skill));
}
