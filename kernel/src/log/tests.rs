use std::fs;

use tempfile::TempDir;
use wire::{
    canvas::Change,
    control::Query,
    ids::ArrowId,
    record::{Record, Verdict},
};

use super::*;

/// Record N goes to card `c(N % 10)`. Each 100th is a refusal, and each 250th a change.
fn write(log: &mut Log, count: u64) {
    for _ in 0..count {
        let seq = log.head().seq + 1;
        let verdict = if seq.is_multiple_of(100) { Verdict::Deny } else { Verdict::Allow };
        let mut entry = Entry::new("a", format!("c{}", seq % 10), "call", verdict);
        (entry.arrow, entry.tool) = (Some(ArrowId(seq / 10)), Some(format!("t\"{}", seq / 100)));
        entry.change = seq.is_multiple_of(250).then_some(Change::RemoveArrow(ArrowId(seq)));
        log.append(&entry, format!("content {seq}").as_bytes(), &Masker::default(), Time(seq)).unwrap();
    }
}

fn filled(count: u64) -> (TempDir, Log) {
    let folder = TempDir::new().unwrap();
    let mut log = Log::open(folder.path().into(), Head::default()).unwrap();
    write(&mut log, count);
    (folder, log)
}

fn found(log: &Log, query: Query) -> Vec<Record> {
    let mut records = Vec::new();
    let filter = search::Filter::new(query).unwrap();
    let search = search::Search { folder: &log.folder, filter: &filter, is_wanted: &|| true };
    search.run(|line| records.push(serde_json::from_slice(line).unwrap())).unwrap();
    records
}

fn first_bad(log: &Log) -> Option<u64> {
    verify::verify(&log.folder, log.head()).unwrap().first_bad
}

#[test]
fn any_changed_byte_is_blamed_on_its_own_record() {
    let (folder, log) = filled(3);
    let path = files::chain(folder.path(), 1);
    let sound = fs::read(&path).unwrap();
    assert_eq!(first_bad(&log), None);
    for at in 0..sound.len() {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        fs::write(&path, bytes).unwrap();
        let seq = 1 + sound[..at].iter().filter(|byte| **byte == b'\n').count() as u64;
        assert_eq!(first_bad(&log), Some(seq), "byte {at}");
    }
}

#[test]
fn a_removed_record_stays_missing_after_a_restart() {
    for removed in [1, 3, 5] {
        let (folder, log) = filled(5);
        let path = files::chain(folder.path(), 1);
        let mut lines: Vec<_> =
            fs::read_to_string(&path).unwrap().split_inclusive('\n').map(String::from).collect();
        lines.remove(removed - 1);
        fs::write(&path, lines.concat()).unwrap();
        assert_eq!(first_bad(&log), Some(removed as u64));
        let mut log = Log::open(folder.path().into(), log.head().clone()).unwrap();
        write(&mut log, 2);
        assert_eq!((first_bad(&log), log.head().seq), (Some(removed as u64), 7));
    }
}

#[test]
fn a_line_torn_by_a_crash_is_dropped() {
    let (folder, log) = filled(3);
    log.segment.chain.write_all_at(br#"{"seq":4,"time":"19"#, log.chain_len).unwrap();
    let mut log = Log::open(folder.path().into(), Head::default()).unwrap();
    write(&mut log, 1);
    assert_eq!((first_bad(&log), log.head().seq), (None, 4));
}

#[test]
fn content_may_be_pruned_but_not_changed() {
    let (folder, log) = filled(3);
    let path = files::content(folder.path(), 1);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("content 2", "content X")).unwrap();
    assert_eq!(first_bad(&log), Some(2));
    fs::remove_file(&path).unwrap();
    assert_eq!(first_bad(&log), None);
    let mut log = Log::open(folder.path().into(), Head::default()).unwrap();
    write(&mut log, 1);
    let contents: Vec<_> =
        found(&log, Query { content: true, ..Query::default() }).into_iter().map(|r| r.content).collect();
    assert_eq!(contents, [None, None, None, Some("content 4".into())]);
    assert_eq!(first_bad(&log), None);
}

#[test]
fn only_the_masked_start_of_content_is_kept() {
    let (_folder, mut log) = filled(0);
    let content = format!("{}open-sesame{}", "x".repeat(KEPT_BYTES - 4), "y".repeat(100));
    let masker = Masker::new([("KEY", "open-sesame")]);
    log.append(&Entry::new("a", "b", "call", Verdict::Allow), content.as_bytes(), &masker, Time(1)).unwrap();
    let record = found(&log, Query { content: true, ..Query::default() }).remove(0);
    assert_eq!((record.size, record.sha256), (content.len() as u64, chain::sha256(content.as_bytes())));
    assert_eq!(record.content.unwrap(), "x".repeat(KEPT_BYTES - 4) + "[sec");
    assert_eq!(first_bad(&log), None);
}

#[test]
fn searches_give_the_same_records_with_and_without_the_index() {
    let (folder, mut log) = filled(2000);
    assert!(files::spans_from(folder.path(), Default::default()).unwrap().len() > 2);
    let check = |log: &Log| {
        let end = log.head().seq;
        let seqs = |query| found(log, query).iter().map(|record| record.seq).collect::<Vec<_>>();
        let card = || Some("c3".parse().unwrap());
        assert_eq!(seqs(Query::default()), (1..=end).collect::<Vec<_>>());
        assert_eq!(
            seqs(Query { card: card(), ..Query::default() }),
            (3..=end).step_by(10).collect::<Vec<_>>()
        );
        assert_eq!(
            seqs(Query { denied: true, ..Query::default() }),
            (100..=end).step_by(100).collect::<Vec<_>>()
        );
        assert_eq!(seqs(Query { card: card(), last: Some(2), ..Query::default() }), [end - 17, end - 7]);
        assert_eq!(
            seqs(Query { last: Some(900), ..Query::default() }),
            (end - 899..=end).collect::<Vec<_>>()
        );
        let all = Query::default;
        for (query, last) in [(Query { card: card(), ..all() }, 150), (Query { denied: true, ..all() }, 13)] {
            let every = seqs(query.clone());
            assert_eq!(seqs(Query { last: Some(last), ..query }), every[every.len() - last as usize..]);
        }
        assert_eq!(seqs(Query { card: card(), after: Some(703), first: Some(2), ..all() }), [713, 723]);
        assert_eq!(seqs(Query { card: card(), before: Some(703), last: Some(2), ..all() }), [683, 693]);
        assert_eq!(seqs(Query { arrow: Some(ArrowId(7)), ..all() }), Vec::from_iter(70..80));
        assert_eq!(seqs(Query { tool: Some("t\"1".into()), ..all() }), Vec::from_iter(100..200));
        assert_eq!(
            seqs(Query { since: Some(Time(998)), until: Some(Time(1001)), ..all() }),
            [998, 999, 1000]
        );
        assert_eq!(seqs(Query { text: Some("TENT 1234".into()), ..all() }), [1234]);
        assert_eq!(seqs(Query { text: Some("t\"19".into()), ..all() }), Vec::from_iter(1900..2000));
        assert!(seqs(Query { text: Some("verdict".into()), ..all() }).is_empty());
        assert!(seqs(Query { op: Some("cal".into()), ..all() }).is_empty());
        assert_eq!(
            search::changes_after(&log.folder, 1500).unwrap(),
            [1750, 2000].map(|id| Change::RemoveArrow(ArrowId(id)))
        );
        assert_eq!(first_bad(log), None);
    };
    check(&log);
    // The flusher may be indexing too, and one of the two then has to try again.
    while index::catch_up(folder.path()).is_err() {}
    let blocks = |query| index::find(folder.path(), &query).0.len();
    assert!(blocks(Query::default()) > 5);
    for narrow in [
        Query::one(700),
        Query { arrow: Some(ArrowId(70)), ..Query::default() },
        Query { tool: Some("t\"7".into()), ..Query::default() },
        Query { since: Some(Time(700)), until: Some(Time(710)), ..Query::default() },
    ] {
        assert!((1..=2).contains(&blocks(narrow)));
    }
    write(&mut log, 10);
    check(&log);
    fs::write(folder.path().join("index.db"), "not a database").unwrap();
    let log = Log::open(folder.path().into(), Head::default()).unwrap();
    assert_eq!(log.head().seq, 2010);
    check(&log);
}

#[test]
fn a_search_that_nobody_waits_for_stops_reading() {
    let (_folder, log) = filled(2000);
    for last in [None, Some(1)] {
        let filter =
            search::Filter::new(Query { text: Some("nowhere".into()), last, ..Query::default() }).unwrap();
        let asked = std::cell::Cell::new(0);
        let is_wanted = || asked.replace(asked.get() + 1) < 10;
        search::Search { folder: &log.folder, filter: &filter, is_wanted: &is_wanted }.run(|_| ()).unwrap();
        assert!((10..20).contains(&asked.get()), "{asked:?}");
    }
}

#[test]
fn lines_are_read_whole_wherever_the_buffer_ends() {
    let folder = TempDir::new().unwrap();
    let lines = [1, 65_534, 1, 200_000, 7, 65_536, 3].map(|len| "x".repeat(len - 1) + "\n");
    fs::write(files::chain(folder.path(), 1), lines.concat() + "no end yet").unwrap();
    let span = files::spans_from(folder.path(), Default::default()).unwrap()[0];
    let mut read = Vec::new();
    let end = files::read(folder.path(), span, |line| {
        read.push(String::from_utf8(line.into()).unwrap());
        std::ops::ControlFlow::Continue(())
    });
    assert_eq!((read, end.unwrap().offset), (lines.to_vec(), lines.concat().len() as u64));
}
