//! A canvas on which agents act, for the random tests.

use std::ops::Range;

use wire::{
    canvas::{Arrow, Card, Change, Program, Spec, Terms},
    control::Wish,
    grant,
    ids::{ArrowId, CardId, Name},
    time::Time,
};

use super::{NOW, kinds, name, tool};
use crate::{
    Canvas, Node,
    delegate::{self, Ruling},
    edit,
};

const USERS: [(&str, &str); 14] = [
    ("lead", "actor"),
    ("other", "actor"),
    ("shell", "shell"),
    ("viewer", "viewer"),
    ("pad", "pad"),
    ("pad2", "pad"),
    ("srv", "server"),
    ("guest", "guest"),
    ("work", "place"),
    ("private", "place"),
    ("web", "hosts"),
    ("far", "hosts"),
    ("model", "hosts"),
    ("shell2", "shell"),
];

/// `QUIVER_MODEL_SEEDS`, as in `0..50000`, or just one.
pub(crate) fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("QUIVER_MODEL_SEEDS") else { return 0..1000 };
    let number = |text: &str| text.parse().expect("QUIVER_MODEL_SEEDS is a number, or FIRST..END");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// Does what the kernel does with each ruling, and never approves anything.
pub(crate) struct Stage {
    pub(crate) canvas: Canvas,
    pub(crate) now: Time,
    pub(crate) ids: u64,
    random: u64,
}

impl Stage {
    pub(crate) fn empty(seed: u64) -> Self {
        Self { canvas: Canvas::new(kinds()), now: NOW, ids: 0, random: seed }
    }

    pub(crate) fn new(seed: u64) -> Self {
        let mut stage = Self::empty(seed);
        for (card, kind) in USERS {
            let card = stage.card(card, kind, None);
            stage.add(card);
        }
        stage
    }

    pub(crate) fn below(&mut self, count: usize) -> usize {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % count
    }

    pub(crate) fn fresh(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }

    pub(crate) fn node(&self, card: &str) -> &Node {
        self.canvas.named(&Name::default_workspace(), card).unwrap()
    }

    pub(crate) fn card(&mut self, card: &str, kind: &str, maker: Option<CardId>) -> Card {
        let grants = ["see", "read", "write", grant::NETWORK, grant::FS_READ, grant::FS_WRITE];
        let spec = Spec {
            program: ["actor", "shell", "viewer", "server"].contains(&kind).then(Program::default),
            folder: (kind == "place").then(|| format!("/{card}").into()),
            hosts: Vec::from_iter((kind == "hosts").then(|| format!("{card}.test").parse().unwrap())),
            model_host: card == "model",
            grants: grants.iter().filter(|_| kind == "guest").map(ToString::to_string).collect(),
            canvas_mode: card != "other",
            maker,
            ..Spec::default()
        };
        Card {
            id: CardId(self.fresh()),
            workspace: Name::default_workspace(),
            name: name(card),
            kind: kind.into(),
            spec,
        }
    }

    /// A stranger's card gets the tools `a` and `b`.
    pub(crate) fn add(&mut self, card: Card) {
        let id = card.id;
        self.apply(Change::PutCard(card.into()));
        if self.canvas.node(id).unwrap().is_third_party() {
            self.apply(Change::Pin { card: id, tools: vec![tool("a", "1"), tool("b", "1")] });
        }
    }

    pub(crate) fn change(&mut self, card: &str, edit: impl FnOnce(&mut Spec)) {
        let mut card = self.node(card).card.clone();
        edit(&mut card.spec);
        self.apply(Change::PutCard(card.into()));
    }

    pub(crate) fn apply(&mut self, change: Change) {
        self.canvas.apply(change);
        for _ in 0..1000 {
            let Some((_, loss)) = delegate::next_loss(&self.canvas) else { return };
            self.canvas.apply(loss);
        }
        panic!("the derived arrows do not settle");
    }

    pub(crate) fn try_to_connect(&mut self, a: &str, b: &str, wish: &Wish) -> Result<(), String> {
        let fresh = ArrowId(self.fresh());
        let arrow = edit::connect(&self.canvas, self.node(a), self.node(b), wish, fresh, self.now)?;
        self.apply(Change::PutArrow(arrow));
        Ok(())
    }

    pub(crate) fn user_connects(&mut self, a: &str, b: &str, wish: &Wish) {
        let _ = self.try_to_connect(a, b, wish);
    }

    pub(crate) fn user_disconnects(&mut self, a: &str, b: &str) -> Result<(), String> {
        let id = edit::between(&self.canvas, self.node(a), self.node(b))?.id;
        self.apply(Change::RemoveArrow(id));
        Ok(())
    }

    pub(crate) fn spawn(
        &mut self,
        lead: &str,
        card: &str,
        kind: &str,
        only: Option<&[Name]>,
    ) -> Result<(), String> {
        delegate::may_spawn(self.node(lead)).and(delegate::check_room(&self.canvas, self.node(lead)))?;
        let new = self.card(card, kind, Some(self.node(lead).card.id));
        let mut arrows = delegate::inherited(&self.canvas, self.node(lead), &new, only, self.now)?;
        self.add(new);
        let (lead, card) = (self.node(lead), self.node(card));
        let own = edit::connect(&self.canvas, lead, card, &Wish::default(), ArrowId(0), self.now)?;
        arrows.insert(0, Arrow { maker: Some(own.from), ..own });
        for arrow in arrows {
            let id = ArrowId(self.fresh());
            self.apply(Change::PutArrow(Arrow { id, ..arrow }));
        }
        Ok(())
    }

    /// Draws the arrow if the ruling says so.
    pub(crate) fn rule(&mut self, lead: &str, a: &str, b: &str, wish: &Wish) -> Result<Ruling, String> {
        let (fresh, ends) = (ArrowId(self.fresh()), (self.node(a), self.node(b)));
        let ruling = delegate::connect(&self.canvas, self.node(lead), ends, wish, fresh, self.now)?;
        if let Ruling::Draw(arrow) = &ruling {
            self.apply(Change::PutArrow(arrow.clone()));
        }
        Ok(ruling)
    }

    /// Whether an arrow was drawn.
    pub(crate) fn connect(&mut self, lead: &str, a: &str, b: &str, wish: &Wish) -> bool {
        matches!(self.rule(lead, a, b, wish), Ok(Ruling::Draw(_)))
    }

    pub(crate) fn terms(&self, taker: &str, giver: &str) -> Option<&Terms> {
        self.canvas.arrow_giving(self.node(taker).card.id, self.node(giver).card.id).map(|arrow| &arrow.terms)
    }
}
