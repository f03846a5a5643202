//! The user's changes to a card that also reach the cards that it spawned.

use policy::{Node, delegate, edit};
use wire::{
    canvas::Spec,
    control::CardRef,
    ids::{CardId, Name},
    kind::Gift,
};

use super::{Effects, Router};

impl Router {
    /// The copies that a community card spawned follow its updates, and lose the permissions that it loses.
    pub(crate) fn align_copies(&mut self, maker: CardId, spec: &Spec) -> Result<Effects, String> {
        let lead = self.lead(maker)?;
        let copies = delegate::team(&self.canvas, lead).filter(|node| lead.is_guest() && node.is_guest());
        let mut effects = Effects::default();
        for before in copies.map(|node| node.card.clone()).collect::<Vec<_>>() {
            let mut copy = before.clone();
            if copy.spec.package != spec.package {
                (copy.spec.package, copy.spec.grants) = (spec.package.clone(), spec.grants.clone());
            }
            copy.spec.grants.retain(|grant| spec.grants.contains(grant));
            if copy != before {
                effects.add(self.change_card(copy, "the card that spawned it was changed")?);
            }
        }
        Ok(effects)
    }

    pub(crate) fn set_canvas_mode(&mut self, card: &CardRef, on: bool) -> Result<Effects, String> {
        let node = edit::find(&self.canvas, card)?;
        if !node.takes(Gift::Tools) {
            return Err(format!(
                "{} is a {} card, and only agents have canvas mode",
                card.name, node.card.kind
            ));
        }
        // Otherwise it could go on through a helper that it has put in canvas mode.
        let team = delegate::team(&self.canvas, node).filter(|helper| !on && helper.card.spec.canvas_mode);
        let cards: Vec<_> = [node].into_iter().chain(team).map(|node| node.card.clone()).collect();
        let (mut effects, words) =
            (Effects::default(), if on { "canvas mode is on" } else { "canvas mode is off" });
        for mut card in cards {
            effects.say(format!("{}: {words}", card.name));
            if std::mem::replace(&mut card.spec.canvas_mode, on) != on {
                effects.add(self.change_card(card, words)?);
            }
        }
        Ok(effects)
    }

    pub(crate) fn pause(
        &mut self,
        workspace: Name,
        only: Option<Name>,
        paused: bool,
    ) -> Result<Effects, String> {
        edit::check_workspace(&self.canvas, &workspace)?;
        let lead = only
            .map(|name| edit::find(&self.canvas, &CardRef { workspace: workspace.clone(), name }))
            .transpose()?;
        let nodes: Vec<_> = match lead {
            Some(lead) => [lead].into_iter().chain(delegate::team(&self.canvas, lead)).collect(),
            None => self.canvas.nodes_in(&workspace).filter(|node| !node.card.spec.temporary).collect(),
        };
        let acts =
            |node: &&Node| (node.is_process() || node.is_unconfined()) && node.card.spec.paused != paused;
        let cards: Vec<_> = nodes.into_iter().filter(acts).map(|node| node.card.clone()).collect();
        let (mut effects, word) = (Effects::default(), if paused { "paused" } else { "resumed" });
        if cards.is_empty() {
            effects.say(format!("there is nothing to be {word}"));
        }
        for mut card in cards {
            card.spec.paused = paused;
            effects.say(format!("{word} {}", card.name));
            effects.add(self.change_card(card, word)?);
        }
        Ok(effects)
    }
}
