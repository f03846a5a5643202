//! Rows from a file of JSON Lines.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;
use serde::Serialize;
use wire::text::{size, visible};

use super::{Catalog, Index, Result, Row, Status, row::MAX_ROW_BYTES, search};

const MAX_BYTES: u64 = 2 << 30;
const MAX_PROBLEMS: usize = 5;

/// What became of the rows of an import or a sync.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// Good rows, deletions included.
    pub imported: usize,
    pub deleted: usize,
    pub skipped: usize,
    /// Why the first few were skipped.
    pub problems: Vec<String>,
}

impl Tally {
    pub(crate) fn count(
        &mut self,
        row: std::result::Result<Row, String>,
        place: impl FnOnce() -> String,
    ) -> Option<Row> {
        match &row {
            Ok(row) => {
                self.imported += 1;
                self.deleted += usize::from(row.status == Status::Deleted);
            }
            Err(why) => {
                self.skipped += 1;
                if self.problems.len() < MAX_PROBLEMS {
                    self.problems.push(format!("{}: {}", place(), visible(why)));
                }
            }
        }
        row.ok()
    }
}

impl Index {
    /// Adds the rows of a stream, which may be packed by zstd or gzip. If it cannot be read to its end, nothing changes.
    pub fn import(&mut self, catalog: Catalog, stream: impl Read) -> Result<Tally> {
        let mut stream = BufReader::with_capacity(1 << 16, unpacked(stream)?).take(MAX_BYTES);
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = stream.fill_buf()? {
            return Err(io::Error::other("it is UTF-16; save it as UTF-8").into());
        }
        let (batch, mut tally, mut line) = (self.batch(catalog, 0)?, Tally::default(), Vec::new());
        for number in 1u64.. {
            line.clear();
            if (&mut stream).take(MAX_ROW_BYTES as u64 + 3).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let row = if line.len() > MAX_ROW_BYTES + 2 {
                if !line.ends_with(b"\n") {
                    stream.skip_until(b'\n')?;
                }
                Err("it is longer than 1 MiB".into())
            } else {
                match str::from_utf8(&line).map(|line| line.trim_start_matches('\u{feff}').trim()) {
                    Ok("") => continue,
                    Ok(json) => Row::parse(catalog, json),
                    Err(_) => Err("it is not UTF-8".into()),
                }
            };
            if let Some(row) = tally.count(row, || format!("line {number}")) {
                batch.put(&row)?;
            }
        }
        if stream.limit() == 0 {
            return Err(io::Error::other(format!("it is larger than {}", size(MAX_BYTES))).into());
        }
        search::rebuild(&batch.db, catalog)?;
        batch.commit().map(|()| tally)
    }
}

fn unpacked<'a>(stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut stream = BufReader::new(stream);
    Ok(match stream.fill_buf()? {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Box::new(Frames(Some(StreamingDecoder::new(stream).map_err(damaged)?)))
        }
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(stream)),
        _ => Box::new(stream),
    })
}

/// Joined zstd files are one file, and the decoder alone would stop after the first.
struct Frames<R: BufRead>(Option<StreamingDecoder<R, ruzstd::decoding::FrameDecoder>>);

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.0.take() {
            let count = frame.read(buffer).map_err(damaged)?;
            if count > 0 || buffer.is_empty() {
                self.0 = Some(frame);
                return Ok(count);
            }
            let mut rest = frame.into_inner();
            if !rest.fill_buf()?.is_empty() {
                self.0 = Some(StreamingDecoder::new(rest).map_err(damaged)?);
            }
        }
        Ok(0)
    }
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("its zstd data is damaged or cut short ({error})"))
}
