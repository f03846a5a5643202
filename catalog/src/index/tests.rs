use super::*;

#[test]
fn a_catalog_that_cannot_be_read_is_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::open(folder.path()).unwrap();
    fs::write(file(&home), "not a database ".repeat(100)).unwrap();
    let mut index = Index::open(&home).unwrap();
    let row =
        Row {
            id: "a".into(), name: "a".into(), title: "Пульс агентов\n智能体脉搏".into(), ..Row::default()
        };
    index.replace(Catalog::Cards, [row]).unwrap();
    for text in ["агенты", "脉搏", "体"] {
        assert_eq!(index.search(Catalog::Cards, text, 5).unwrap()[0].title, "Пульс агентов");
    }
    index.replace(Catalog::Cards, []).unwrap();
    assert!(index.search(Catalog::Cards, "a", 5).unwrap().is_empty());
}
