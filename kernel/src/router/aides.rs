//! The decisions and records for a community card's two aides: its net-host, and the server of its folder.

use std::os::fd::OwnedFd;

use bytes::Bytes;
use policy::decide::{self, Lack, Party, Permit};
use wire::{
    ask::{Denial, FileOp},
    host::{Channel, Down},
    ids::CardId,
    link::Frame,
    plan::Folder,
    record::{Entry, KERNEL, Verdict},
    time::Time,
};

use super::{PortId, Router};
use crate::asks::{Asker, Failure};

/// One operation that a card wants in its folder.
#[derive(Clone)]
pub(crate) struct FileWish {
    pub(crate) asker: Asker,
    pub(crate) op: FileOp,
    pub(crate) path: String,
}

impl Router {
    pub(crate) fn give_fetch(&self, port: PortId, socket: OwnedFd) {
        self.notify(port, Frame::with_descriptors(Down::Give(Channel::Fetch), vec![socket]));
    }

    /// What the server of a card's folder may hold now.
    pub(crate) fn folder_of(&self, card: CardId) -> Option<Folder> {
        Some(decide::folder(&self.canvas, self.canvas.node(card)?, false, Time::now()).ok()?.1)
    }

    /// Records a refusal.
    fn may_use_folder(&mut self, wish: &FileWish) -> Result<(Permit, Folder), Failure> {
        let card = wish.asker.card;
        let node = self.canvas.node(card).ok_or("the card was removed".to_owned())?;
        let read = decide::folder(&self.canvas, node, false, Time::now()).ok().map(|(permit, _)| permit);
        let failure = match decide::folder(&self.canvas, node, wish.op.writes(), Time::now()) {
            Ok(allowed) => return Ok(allowed),
            Err(Lack::Permission(id)) => {
                Failure(Denial::Permission, format!("the card lacks the permission {id}"))
            }
            Err(Lack::Arrow) if read.is_some() => {
                Failure(Denial::Arrow, "the arrow to the folder is read-only".into())
            }
            Err(Lack::Arrow) => Failure(Denial::Arrow, "no arrow gives the card a folder".into()),
        };
        let folder = read.as_ref().map_or(Party::User, Permit::from);
        let mut entry = self.entry(Party::Card(card), folder, &name(wish.op), Verdict::Deny);
        match read {
            Some(permit) => entry.arrow = permit.arrow(),
            None => entry.to = KERNEL.into(),
        }
        self.ledger.note(entry.because(format!("{}: {}", wish.path, failure.1)), &[]);
        Err(failure)
    }

    /// Decides and records an operation. Returns its folder, and the number of its record.
    pub(crate) fn begin_file(
        &mut self,
        wish: &FileWish,
        request: &[u8],
    ) -> Result<(Folder, Option<u64>), Failure> {
        let (permit, folder) = self.may_use_folder(wish)?;
        // Waiting carries nothing to the folder. What it brings back is recorded.
        if wish.op == FileOp::Changes {
            return Ok((folder, None));
        }
        let entry = self.entry(permit.to(), permit.from(), &name(wish.op), Verdict::Allow);
        let seq =
            self.ledger.record(Entry { arrow: permit.arrow(), ..entry }.because(&wish.path), request)?;
        Ok((folder, Some(seq)))
    }

    /// Delivers the answer, if the card still has the folder that it comes from.
    pub(crate) fn end_file(
        &mut self,
        wish: &FileWish,
        (folder, follows): (Folder, Option<u64>),
        answer: Bytes,
    ) -> Result<(), Failure> {
        let (permit, now) = self.may_use_folder(wish)?;
        if now.path != folder.path {
            return Err("the card's folder has changed".to_owned().into());
        }
        let op = if wish.op == FileOp::Changes { "fs.changed" } else { "fs.reply" };
        let entry = Entry { follows, ..self.entry(permit.from(), permit.to(), op, Verdict::Allow) }
            .because(&wish.path);
        let frame = Frame::new(Down::Answer { id: wish.asker.id, denial: None }, answer);
        self.deliver(permit, wish.asker.port, entry, frame)?;
        Ok(())
    }
}

fn name(op: FileOp) -> String {
    format!("fs.{op:?}").to_lowercase()
}
