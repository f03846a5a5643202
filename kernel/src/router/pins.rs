//! A stranger's tool list: pinned when it is first seen, and held when it changes.

use std::collections::BTreeSet;

use policy::decide::Party;
use wire::{
    canvas::{Change, Tool},
    ids::CardId,
    limits,
    record::{KERNEL, Verdict},
    text,
};

use super::{Effects, Router, approvals::Subject};
use crate::mask::Masker;

impl Router {
    pub(super) fn on_offer(&mut self, card: CardId, mut tools: Vec<Tool>, masker: &Masker) {
        let Some(node) = self.canvas.node(card).filter(|node| node.is_third_party()) else { return };
        let mut names = BTreeSet::new();
        tools.retain(|tool| names.insert(tool.name.clone()) && masker.text(&tool.name) == tool.name);
        for tool in &mut tools {
            tool.definition = masker.text(&tool.definition);
        }
        let bytes: usize =
            tools.iter().map(|tool| tool.name.len() + tool.definition.len() + tool.fingerprint.len()).sum();
        if tools.len() > limits::TOOLS || bytes > limits::TOOL_LIST_BYTES {
            let held = node.tools.iter().map(|entry| entry.tool.name.clone()).collect();
            self.canvas.hold(card, held);
            let (count, size) = (limits::TOOLS, text::size(limits::TOOL_LIST_BYTES as u64));
            return self.remark(
                card,
                &format!("its tool list is over the limit of {count} tools or {size}, so none can be used"),
            );
        }
        // A package's tools are those of the manifest that the user reviewed. Its host offers them before any of
        // the card's code has run, and is not believed after that.
        let is_package = matches!(node.kind.tools, wire::kind::Tools::Package);
        if is_package {
            let is_first =
                self.cards.get_mut(&card).is_some_and(|it| !std::mem::replace(&mut it.has_offered, true));
            if !is_first || (node.tools.known && node.tools.changes(&tools).is_empty()) {
                return;
            }
        }
        if !node.tools.known || is_package {
            if let Err(reason) = self.pin(card, tools, None) {
                self.remark(card, &format!("its tools are not pinned: {reason}"));
            }
            return;
        }

        let changes = node.tools.changes(&tools);
        let held = changes.iter().filter(|change| change.before.is_some()).map(|change| change.tool.clone());
        self.canvas.hold(card, held.collect());
        let digest = tools.iter().map(|tool| (tool.name.clone(), tool.fingerprint.clone())).collect();
        if self
            .cards
            .get_mut(&card)
            .is_some_and(|presence| presence.offered.replace(digest) == presence.offered)
        {
            return;
        }
        let _ = self.presence(card).map(|presence| presence.revision += 1);
        self.questions.retain(|_, question| {
            question.card != card || !matches!(question.subject, Subject::Tools { .. })
        });
        if !changes.is_empty() {
            let names = changes.iter().map(|change| change.tool.as_str()).collect::<Vec<_>>().join("\n");
            if let Err(reason) = self.ask(card, Subject::Tools { tools, changes }, names.as_bytes()) {
                self.remark(card, &format!("its changed tools are held: {reason}"));
            }
        }
    }

    pub(super) fn on_hide(&mut self, card: CardId, mut tools: Vec<String>) {
        let Some(node) = self.canvas.node(card).filter(|node| node.is_guest()) else { return };
        tools.retain(|tool| node.tools.by_own_name(tool).is_some());
        self.canvas.hide(card, tools.into_iter().collect());
        self.canvas
            .arrows_at(card)
            .flat_map(|arrow| [arrow.from, arrow.to])
            .for_each(|end| self.send_view(end));
    }

    /// `question` is the one that the user said yes to. Without one, this is the card's first list.
    pub(super) fn pin(
        &mut self,
        card: CardId,
        tools: Vec<Tool>,
        question: Option<u64>,
    ) -> Result<Effects, String> {
        let mut entry = self.entry(Party::User, Party::Card(card), "tools.pin", Verdict::Allow);
        entry.follows = question;
        if question.is_none() {
            entry.from = KERNEL.into();
        }
        self.presence(card)?.revision += 1;
        self.commit(entry.because(format!("{} tools", tools.len())), Change::Pin { card, tools })
    }
}
