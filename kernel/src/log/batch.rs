//! Many changes of authority for the price of one sync.

use std::io;

use wire::{record::Entry, time::Time};

use super::{Log, chain};

impl Log {
    /// They are on the disk when this returns. After an error the log is as it was.
    pub(crate) fn append_changes(&mut self, entries: &[Entry], time: Time) -> io::Result<()> {
        self.open_next_if_due()?;
        let (mut lines, mut head, sha256) = (Vec::new(), self.head.clone(), &chain::sha256(&[]));
        for entry in entries {
            let (seq, prev) = (head.seq + 1, &head.hash);
            let (line, next) =
                chain::Unsealed { seq, time, entry, size: 0, sha256, kept: None, prev }.seal()?;
            lines.extend(line);
            head = next;
        }
        self.put(&lines, &[], true, head)
    }
}
