//! Bringing the servers and the skills up to date. [`download`] runs in a sandbox and prints a line for each
//! page. [`Intake`] stores each page together with the place to go on from.

use std::{
    collections::HashSet,
    io::{self, Write},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use crate::{
    http::Client,
    index::{Catalog, Error, Index, Row, Tally},
};

const PAGE_BYTES: u64 = 16 << 20;
const MAX_PAGES: usize = 10_000;
/// skills.sh lists the most installed first, 200 to a page.
const SKILL_PAGES: u32 = 100;
/// The next sync looks back this far before this one began, in case the registry's clock is behind.
const OVERLAP_MICROSECONDS: i64 = 300_000_000;

/// Where a catalog's sync stands. Times are in microseconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub source: String,
    /// When the last whole sync ended.
    pub finished: Option<i64>,
    /// The next page of a sync that is under way.
    pub cursor: Option<String>,
    /// Only what has changed since then is asked for.
    since: Option<i64>,
    round: u32,
    began: i64,
    newest: Option<i64>,
}

impl Progress {
    pub fn of(index: &Index, catalog: Catalog) -> Result<Self, Error> {
        Ok(serde_json::from_str(&index.progress(catalog)?).unwrap_or_default())
    }

    /// What to do next for this source: go on, or begin a round.
    pub fn resume(self, source: &str) -> Self {
        let (round, began) = (self.round + 1, Timestamp::now().as_microsecond());
        match self.cursor {
            _ if self.source != source => Self { source: source.into(), round, began, ..Self::default() },
            Some(_) => self,
            None => Self { round, began, ..self },
        }
    }

    fn url(&self, catalog: Catalog, cursor: Option<&str>) -> Result<Url, url::ParseError> {
        let base = self.source.trim_end_matches('/');
        if catalog == Catalog::Skills {
            return Url::parse(&format!("{base}/api/skills/all-time/{}", cursor.unwrap_or("0")));
        }
        // Changes are asked for in all versions, since one that is installed may have been deleted.
        let scope = match self.since.and_then(|since| Timestamp::from_microsecond(since).ok()) {
            Some(since) => ("updated_since", since.to_string()),
            None => ("version", "latest".into()),
        };
        let query = [("limit", "100"), ("include_deleted", "true"), (scope.0, &scope.1)];
        Url::parse_with_params(
            &format!("{base}/v0.1/servers"),
            query.into_iter().chain(cursor.map(|at| ("cursor", at))),
        )
    }
}

#[derive(Serialize, Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    rows: Vec<&'a RawValue>,
    /// Nothing after the last page.
    next: Option<String>,
}

#[derive(Deserialize)]
struct Servers<'a> {
    /// It must be there, but is `null` in some empty pages.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    servers: Option<Vec<&'a RawValue>>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "nextCursor")]
    next: Option<String>,
}

#[derive(Deserialize)]
struct Skills<'a> {
    #[serde(borrow)]
    skills: Vec<&'a RawValue>,
    #[serde(rename = "hasMore")]
    has_more: bool,
}

impl<'a> Page<'a> {
    /// An empty page is not the last one unless it says so.
    fn parse(catalog: Catalog, body: &'a [u8], cursor: Option<&str>) -> serde_json::Result<Self> {
        if catalog == Catalog::Skills {
            let Skills { skills, has_more } = serde_json::from_slice(body)?;
            let next = cursor.and_then(|page| page.parse().ok()).unwrap_or(0) + 1;
            return Ok(Self {
                rows: skills,
                next: (has_more && next < SKILL_PAGES).then(|| next.to_string()),
            });
        }
        let Servers { servers, metadata } = serde_json::from_slice(body)?;
        let next = metadata.and_then(|metadata| metadata.next).filter(|next| !next.is_empty());
        Ok(Self { rows: servers.unwrap_or_default(), next })
    }
}

/// `news` is told the number of rows so far, now and then.
pub fn download(
    catalog: Catalog,
    from: &Progress,
    mut to: impl Write,
    news: impl Fn(usize),
) -> Result<(), String> {
    let (client, mut cursor, mut seen, mut rows) = (Client::new(), from.cursor.clone(), HashSet::new(), 0);
    for number in 1..=MAX_PAGES {
        let url = from.url(catalog, cursor.as_deref()).map_err(|error| error.to_string())?;
        let body = match client.get(url.as_str(), PAGE_BYTES) {
            // The cursor of an interrupted sync may have expired.
            Err(error)
                if number == 1 && cursor.is_some() && matches!(error.status, Some(400 | 404 | 410 | 422)) =>
            {
                cursor = None;
                continue;
            }
            body => body.map_err(|error| error.message)?,
        };
        let page = Page::parse(catalog, &body, cursor.as_deref())
            .map_err(|error| format!("{} did not answer with a page of the catalog: {error}", from.source))?;
        if page.next.as_ref().is_some_and(|next| next.len() > 2000 || !seen.insert(next.clone())) {
            return Err(format!("{} gives the same pages again and again", from.source));
        }
        // JSON has line breaks only between its values.
        let line = serde_json::to_string(&page).map_err(|error| error.to_string())?.replace('\n', " ") + "\n";
        to.write_all(line.as_bytes()).and_then(|()| to.flush()).map_err(|error| error.to_string())?;
        rows += page.rows.len();
        if number % 20 == 0 {
            news(rows);
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(());
        }
    }
    Err(format!("{} has more than {MAX_PAGES} pages", from.source))
}

/// Takes what [`download`] prints.
pub struct Intake<'a> {
    index: &'a mut Index,
    catalog: Catalog,
    progress: Progress,
    line: Vec<u8>,
    pub tally: Tally,
}

impl<'a> Intake<'a> {
    pub fn new(index: &'a mut Index, catalog: Catalog, progress: Progress) -> Self {
        Self { index, catalog, progress, line: Vec::new(), tally: Tally::default() }
    }

    fn store(&mut self, line: &[u8]) -> Result<(), Error> {
        let page: Page = serde_json::from_slice(line).map_err(io::Error::other)?;
        let (progress, tally) = (&mut self.progress, &mut self.tally);
        let (batch, mut changed) = (self.index.batch(self.catalog, progress.round)?, false);
        for json in page.rows {
            let number = tally.imported + tally.skipped + 1;
            if let Some(row) = tally.count(Row::parse(self.catalog, json.get()), || format!("row {number}")) {
                progress.newest = progress.newest.max(Some(row.updated).filter(|time| *time > 0));
                batch.put(&row)?;
                changed = true;
            }
        }
        progress.cursor = page.next;
        if progress.cursor.is_none() {
            if progress.since.is_none() {
                let gone = batch.drop_unseen()?;
                tally.deleted += gone;
                changed |= gone > 0;
            }
            // Never past the registry's own newest time, whatever this machine's clock says.
            progress.since = progress.newest.map(|newest| newest.min(progress.began - OVERLAP_MICROSECONDS));
            progress.finished = Some(Timestamp::now().as_microsecond());
        }
        batch.note(&serde_json::to_string(progress).map_err(io::Error::other)?, changed)?;
        batch.commit()
    }
}

impl Write for Intake<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |end| end + 1);
        self.line.extend_from_slice(&bytes[..taken]);
        if self.line.len() as u64 > 2 * PAGE_BYTES {
            return Err(io::Error::other("a page is too large"));
        }
        if self.line.ends_with(b"\n") {
            let line = std::mem::take(&mut self.line);
            self.store(&line).map_err(io::Error::other)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
