//! What can happen next, chosen so that most of it does something.

use super::{
    Call, Run,
    naive::{Id, Kind, Kind::*, NEVER, PORT, Wish},
};

const KINDS: [Kind; 9] = [Agent, External, Terminal, Server, Browser, Community, Note, Folder, Site];

#[derive(Clone, Debug)]
pub(super) enum Step {
    Add(Id),
    Remove(Id),
    /// Also narrows or widens the arrow that is there.
    Connect(Id, Id, Wish),
    Disconnect(Id, Id),
    /// It stays open until its `Reply`.
    Call(Call),
    Reply(Call),
    /// With a time, the tool is excused from asking until then.
    Approve(Call, Option<u64>),
    Deny(Call),
    Wait(u64),
    Grant(Id, (bool, bool)),
    CanvasMode(Id, bool),
    Pause(Id, bool),
    Restart,
    // The rest are an agent's, which comes first.
    Spawn(Id, Id, Option<Vec<Id>>),
    Share(Id, Id, Id, Wish),
    Unshare(Id, Id, Id),
    Dismiss(Id, Id),
}

impl Run {
    fn one_in(&mut self, count: usize) -> bool {
        self.stage.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.stage.below(items.len().max(1))).cloned()
    }

    /// Mostly a card that fits, and now and then any.
    pub(super) fn card(&mut self, fits: impl Fn(&Self, Id) -> bool) -> Option<Id> {
        let is_any = self.one_in(8);
        self.pick(&Vec::from_iter(
            self.model.cards.keys().copied().filter(|card| is_any || fits(self, *card)),
        ))
    }

    /// The ends of an arrow, in either order.
    fn ends(&mut self) -> Option<(Id, Id)> {
        let (from, to) = self.pick(&Vec::from_iter(self.model.arrows.iter().map(|it| (it.from, it.to))))?;
        Some(if self.one_in(4) { (to, from) } else { (from, to) })
    }

    fn wish(&mut self, a: Id, b: Id) -> Wish {
        let named = if self.one_in(8) { a.tools() } else { b.tools() };
        Wish {
            read_only: self.one_in(7),
            tools: self
                .pick(named)
                .filter(|_| self.one_in(5))
                .map(|one| if self.one_in(4) { named.into() } else { vec![one] }),
            ask: self.one_in(3).then(|| self.one_in(3)),
            lasts: self.one_in(5).then(|| self.stage.below(12) as u64),
            git_write: self.one_in(if b.1 == Folder { 3 } else { 40 }),
        }
    }

    fn open_call(&mut self, is_asking: bool) -> Option<Call> {
        self.pick(&Vec::from_iter(self.open.iter().filter(|it| it.1 == is_asking).map(|it| it.0)))
    }

    /// Nothing, if what was chosen cannot be done now.
    pub(super) fn choose(&mut self) -> Option<Step> {
        let new = self.steps.len();
        if new < 10 {
            return Some(Step::Add(Id(new, if new == 0 { Agent } else { KINDS[new - 1] })));
        }
        let lead = self.card(|run, it| match it.1 {
            Agent => it.0 == 0 || run.model.cards[&it].maker.is_some(),
            kind => kind == External && new.is_multiple_of(4),
        })?;
        Some(match self.stage.below(if new < 20 { 9 } else { 64 }) {
            0..6 => {
                let other = self.card(|_, _| true)?;
                let wish = self.wish(lead, other);
                if self.one_in(3) {
                    Step::Connect(other, lead, wish)
                } else {
                    Step::Connect(lead, other, wish)
                }
            }
            6..9 => {
                let (a, b) = (self.card(|_, it| it.1 < Note)?, self.card(|_, _| true)?);
                Step::Connect(a, b, self.wish(a, b))
            }
            9..15 => self.ends().map(|(a, b)| Step::Connect(a, b, self.wish(a, b)))?,
            15..17 => self.ends().map(|(a, b)| Step::Disconnect(a, b))?,
            17 => Step::Add(Id(new, if self.one_in(3) { Community } else { self.pick(&KINDS)? })),
            18 => Step::Remove(self.card(|_, it| it.0 > 0)?),
            19..27 => {
                let (caller, callee) =
                    if self.one_in(6) { (lead, self.card(|_, _| true)?) } else { self.ends()? };
                let is_port = callee.1 == Community && self.one_in(if caller.1 == Community { 1 } else { 8 });
                Step::Call((caller, callee, if is_port { PORT } else { self.pick(callee.tools())? }))
            }
            27 => Step::Reply(self.open_call(false)?),
            28..31 => {
                let until = self.pick(&[None, None, Some(NEVER), Some(self.model.now + 3)])?;
                Step::Approve(self.open_call(true)?, until)
            }
            31 => Step::Deny(self.open_call(true)?),
            32..35 => Step::Wait(1 + self.stage.below(4) as u64),
            35 => {
                let card = self.card(|_, it| it.1 == Community).filter(|it| it.1 == Community)?;
                Step::Grant(card, self.pick(&[(false, false), (true, false), (true, true)])?)
            }
            36 => Step::CanvasMode(lead, !self.one_in(3)),
            37 => Step::Pause(self.card(|_, it| it.1 < Note).filter(|it| it.1 < Note)?, self.one_in(3)),
            38 => Step::Restart,
            39..44 => {
                let place = self.card(|_, it| it.1 > Note)?;
                let share = self.pick(&[None, None, None, None, Some(Vec::new()), Some(vec![place])])?;
                Step::Spawn(lead, Id(new, self.pick(&[Agent, Agent, Agent, Terminal, Browser, Note])?), share)
            }
            44..59 => {
                let a = self.card(|run, it| it.1 != Note && run.model.cards[&it].maker == Some(lead))?;
                let b = self.card(|run, it| it != a && run.model.held(lead, it).is_some())?;
                let wish = self.wish(a, b);
                if self.one_in(6) { Step::Share(lead, b, a, wish) } else { Step::Share(lead, a, b, wish) }
            }
            59 => self.ends().map(|(a, b)| Step::Share(lead, a, b, self.wish(a, b)))?,
            // The user approves a request, and the arrow is then the user's.
            60 => self.request.take().map(|(a, b, wish)| Step::Connect(a, b, wish))?,
            61 => self.ends().map(|(a, b)| Step::Unshare(lead, a, b))?,
            _ => Step::Dismiss(lead, self.card(|run, it| run.model.cards[&it].maker.is_some())?),
        })
    }
}
