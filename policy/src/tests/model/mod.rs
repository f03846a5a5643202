//! Random sequences of all that can happen to a canvas, on this crate and on a naive model, with a fake clock.

mod naive;
mod steps;

use std::{collections::BTreeMap, panic, time::Duration};

use wire::{
    canvas::{Arrow, Change},
    control::Wish,
    grant,
    ids::CardId,
    time::Time,
};

use self::{
    naive::{Id, Kind, Model, NEVER, PORT, Verdict},
    steps::Step,
};
use crate::{
    Node,
    decide::{self, Decision, Party, Permit, Route},
    delegate::{self, Ruling},
    plan::{self, Surroundings},
    testing::{NOW, Stage, name, seeds},
    tools,
};

const STEPS: usize = 100;

/// Caller, callee and tool.
type Call = (Id, Id, &'static str);

struct Run {
    stage: Stage,
    model: Model,
    steps: Vec<Step>,
    /// The name and the real id of every card that there has been.
    real: BTreeMap<Id, (String, CardId)>,
    /// Each open call, and whether it waits for the user.
    open: Vec<(Call, bool)>,
    request: Option<(Id, Id, naive::Wish)>,
    /// How often each thing has happened.
    seen: BTreeMap<String, usize>,
}

fn kind_name(card: Id) -> &'static str {
    ["actor", "actor", "shell", "server", "viewer", "guest", "pad", "place", "hosts"][card.1 as usize]
}

fn text(card: Id) -> String {
    format!("{card:?}").to_lowercase()
}

fn real_wish(wish: &naive::Wish) -> Wish {
    Wish {
        read_only: wish.read_only,
        tools: wish.tools.as_ref().map(|tools| tools.iter().map(ToString::to_string).collect()),
        ask: wish.ask,
        lasts: wish.lasts.map(Duration::from_millis),
        git_write: wish.git_write,
        ..Wish::default()
    }
}

fn verdict<T, E>(result: Result<T, E>) -> Verdict {
    if result.is_ok() { Verdict::Done } else { Verdict::Refused }
}

impl Run {
    fn id(&self, card: Id) -> CardId {
        self.real[&card].1
    }

    fn node(&self, card: Id) -> &Node {
        self.stage.canvas.node(self.id(card)).unwrap()
    }

    fn route(&self, (caller, callee, tool): Call) -> Route {
        Route { caller: Party::Card(self.id(caller)), callee: self.id(callee), tool: tool.into() }
    }

    fn count(&mut self, what: impl Into<String>) {
        *self.seen.entry(what.into()).or_default() += 1;
    }

    /// A permit is for these two cards, and names the arrow that the model has for it.
    fn check_permit(&self, permit: &Permit, (from, to): (Id, Id), due: Option<&naive::Arrow>) {
        assert_eq!((permit.from(), permit.to()), (Party::Card(self.id(from)), Party::Card(self.id(to))));
        let named = self.stage.canvas.arrow(permit.arrow().unwrap()).unwrap();
        let due = due.map(|it| (self.id(it.from), self.id(it.to)));
        assert_eq!(Some((named.from, named.to)), due, "the arrow of a flow from {from:?} to {to:?}");
    }

    fn call(&self, call @ (caller, callee, tool): Call) -> Verdict {
        let node = self.node(callee);
        let public = node.tools.by_own_name(tool).map_or(tool, |entry| &entry.public_name);
        match decide::call(
            &self.stage.canvas,
            self.node(caller),
            public,
            Some(node.name().as_str()),
            self.stage.now,
        ) {
            Decision::Allow(route, permit) => {
                assert_eq!(route, self.route(call));
                self.check_permit(&permit, (caller, callee), self.model.carrier(caller, callee, tool));
                Verdict::Done
            }
            Decision::Ask(_) => Verdict::Asked,
            Decision::Deny(_) => Verdict::Refused,
        }
    }

    fn close(&mut self, call: Call, is_asking: bool) {
        let at = self.open.iter().position(|it| *it == (call, is_asking)).unwrap();
        self.open.remove(at);
    }

    /// The real cards of a team, which must be the model's.
    fn team(&self, lead: Id) -> Vec<Id> {
        let (team, node) = (self.model.team(lead), self.node(lead));
        let real = [node].into_iter().chain(delegate::team(&self.stage.canvas, node));
        assert!(real.map(|it| it.card.id).eq(team.iter().map(|it| self.id(*it))), "the team of {lead:?}");
        team
    }

    /// Takes the step on both sides, and returns what the real one and the model say to it.
    fn take(&mut self, step: Step) -> (Verdict, Verdict) {
        let Self { stage, model, .. } = self;
        match step {
            Step::Add(card) => {
                let mut new = stage.card(&text(card), kind_name(card), None);
                new.spec.program.take_if(|_| card.1 == Kind::External);
                self.real.insert(card, (text(card), new.id));
                stage.add(new);
                model.add(card, None);
            }
            Step::Remove(card) => {
                stage.apply(Change::RemoveCard(self.real[&card].1));
                model.remove(card);
            }
            Step::Connect(a, b, wish) => {
                let real = stage.try_to_connect(&text(a), &text(b), &real_wish(&wish));
                return (verdict(real), model.connect(a, b, &wish));
            }
            Step::Disconnect(a, b) => {
                return (verdict(stage.user_disconnects(&text(a), &text(b))), model.disconnect(None, a, b));
            }
            Step::Call(call) => {
                let due = model.call(call.0, call.1, call.2);
                self.open.extend((due != Verdict::Refused).then_some((call, due == Verdict::Asked)));
                return (self.call(call), due);
            }
            Step::Reply(call) => self.close(call, false),
            Step::Deny(call) => self.close(call, true),
            Step::Approve(call @ (caller, callee, tool), excused) => {
                if let Some(until) = excused {
                    let ends = (self.real[&caller].1, self.real[&callee].1);
                    let mut arrow = stage.canvas.arrow_giving(ends.0, ends.1).unwrap().clone();
                    arrow.terms.excused.insert(tool.into(), (until != NEVER).then_some(Time(until)));
                    stage.apply(Change::PutArrow(arrow));
                    model.excuse(caller, callee, tool, until);
                }
                let is_due = model.call(caller, callee, tool) != Verdict::Refused;
                self.close(call, true);
                self.open.extend(is_due.then_some((call, false)));
                let real = decide::approved(&self.stage.canvas, &self.route(call), self.stage.now);
                return (verdict(real), verdict(is_due.then_some(()).ok_or(())));
            }
            Step::Wait(span) => self.wait(span),
            Step::Grant(card, grants @ (read, write)) => {
                let all =
                    [(read, "read"), (read, grant::FS_READ), (write, "write"), (write, grant::FS_WRITE)];
                let names = all.iter().filter(|it| it.0).map(|it| it.1).chain([grant::NETWORK]);
                stage.change(&text(card), |spec| spec.grants = names.map(String::from).collect());
                model.cards.get_mut(&card).unwrap().grants = grants;
            }
            Step::CanvasMode(lead, on) => {
                for card in self.team(lead).into_iter().filter(|card| !on || *card == lead) {
                    self.stage.change(&text(card), |spec| spec.canvas_mode = on);
                    self.model.cards.get_mut(&card).unwrap().canvas_mode = on;
                }
            }
            Step::Pause(lead, on) => {
                for card in self.team(lead).into_iter().filter(|card| card.1 < Kind::Note) {
                    self.stage.change(&text(card), |spec| spec.paused = on);
                    self.model.cards.get_mut(&card).unwrap().paused = on;
                }
            }
            Step::Restart => {
                let stored = serde_json::to_string(&stage.canvas.outline()).unwrap();
                stage.canvas = stage.canvas.emptied();
                serde_json::from_str::<Vec<Change>>(&stored)
                    .unwrap()
                    .into_iter()
                    .for_each(|it| stage.canvas.apply(it));
                (self.open, self.request) = (Vec::new(), None);
            }
            // A community card spawns through its own protocol.
            Step::Spawn(lead, ..) if lead.1 == Kind::Community => {}
            Step::Spawn(lead, card, share) => {
                let only: Option<Vec<_>> =
                    share.as_ref().map(|it| it.iter().map(|it| name(&text(*it))).collect());
                let real = stage.spawn(&text(lead), &text(card), kind_name(card), only.as_deref());
                self.real.extend(real.is_ok().then(|| (card, (text(card), stage.node(&text(card)).card.id))));
                return (verdict(real), model.spawn(lead, card, share.as_deref()));
            }
            Step::Share(lead, a, b, wish) => {
                let real = match stage.rule(&text(lead), &text(a), &text(b), &real_wish(&wish)) {
                    Ok(Ruling::Draw(_)) => Verdict::Done,
                    Ok(Ruling::Exists(_)) => Verdict::Needless,
                    Ok(Ruling::Ask(_)) => Verdict::Asked,
                    Err(_) => Verdict::Refused,
                };
                self.request = (real == Verdict::Asked).then(|| (a, b, wish.clone())).or(self.request.take());
                return (real, model.share(lead, a, b, &wish));
            }
            Step::Unshare(lead, a, b) => {
                let [lead_node, a_node, b_node] = [lead, a, b].map(|card| stage.node(&text(card)));
                let real = delegate::disconnect(&stage.canvas, lead_node, a_node, b_node).map(|it| it.id);
                return (
                    verdict(real.map(|id| stage.apply(Change::RemoveArrow(id)))),
                    model.disconnect(Some(lead), a, b),
                );
            }
            Step::Dismiss(lead, card) => {
                let going = delegate::remove(&stage.canvas, stage.node(&text(lead)), stage.node(&text(card)));
                let going = going.map(|nodes| Vec::from_iter(nodes.iter().map(|it| it.card.id)));
                going.iter().flatten().for_each(|id| stage.apply(Change::RemoveCard(*id)));
                return (verdict(going), model.dismiss(lead, card));
            }
        }
        (Verdict::Done, Verdict::Done)
    }

    /// An arrow is dead when its time is up, before anything has removed it.
    fn wait(&mut self, span: u64) {
        let before = self.model.arrows.clone();
        self.stage.now.0 += span;
        self.model.wait(span);
        for gone in before.iter().filter(|it| it.terms.until <= self.model.now).collect::<Vec<_>>() {
            for (card, other) in [(gone.from, gone.to), (gone.to, gone.from)] {
                if self.model.held(card, other).is_none() {
                    self.check_pair(card, other);
                }
            }
            self.check_folders(gone.from);
            self.count("an expiry");
        }
        let is_due = |arrow: &&Arrow| arrow.terms.until.is_some_and(|until| until <= self.stage.now);
        for id in Vec::from_iter(self.stage.canvas.arrows().filter(is_due).map(|it| it.id)) {
            self.stage.apply(Change::RemoveArrow(id));
        }
    }

    fn check_graph(&self) {
        let Self { stage: Stage { canvas, .. }, model, .. } = self;
        assert!(
            canvas.nodes().map(|it| it.card.id).eq(model.cards.keys().map(|it| self.id(*it))),
            "the cards"
        );
        assert_eq!(canvas.arrows().count(), model.arrows.len(), "the number of arrows: {:#?}", model.arrows);
        for due @ naive::Arrow { from, to, terms, maker, .. } in &model.arrows {
            let is_same = canvas.arrow_between(self.id(*from), self.id(*to)).is_some_and(|real| {
                let (ours, until) = (&real.terms, real.terms.until.map_or(NEVER, |time| time.0));
                (ours.read_only, ours.ask, ours.git_write, until)
                    == (terms.read_only, terms.ask, terms.git_write, terms.until)
                    && ours.tools.is_some() == terms.tools.is_some()
                    && ours.tools.iter().flatten().eq(terms.tools.iter().flatten())
                    && real.maker == maker.map(|it| self.id(it))
            });
            assert!(is_same, "{:?} is not {due:?}", canvas.arrow_between(self.id(*from), self.id(*to)));
        }
    }

    /// A call stays open, and its reply can come back, exactly as long as an arrow carries it.
    fn check_open_calls(&mut self) {
        for (call @ (caller, callee, tool), is_asking) in std::mem::take(&mut self.open) {
            let due = self.model.carrier(caller, callee, tool);
            match decide::back(&self.stage.canvas, &self.route(call), self.stage.now) {
                Ok(permit) => {
                    self.check_permit(&permit, (callee, caller), due);
                    self.open.push((call, is_asking));
                }
                Err(refusal) => {
                    assert!(due.is_none(), "{call:?} was cut: {}", refusal.reason);
                    self.count("a call cut in flight");
                }
            }
        }
    }

    /// One card tries everything on another.
    fn check_pair(&self, card: Id, other: Id) {
        let (Self { stage: Stage { canvas, now, .. }, model, .. }, node) = (self, self.node(card));
        for tool in other.tools().iter().chain((other.1 == Kind::Community).then_some(&PORT)) {
            assert_eq!(
                self.call((card, other, tool)),
                model.call(card, other, tool),
                "{card:?} calls {tool} on {other:?}"
            );
        }
        let passage = match other.1 {
            Kind::Site => decide::dial(canvas, node, &self.node(other).card.spec.hosts[0].host, 443, *now),
            _ if card.1 != Kind::Browser => return,
            _ => decide::servers(
                canvas,
                node,
                &format!("{}.localhost", self.real[&other].0).parse().unwrap(),
                *now,
            )
            .pop(),
        };
        assert_eq!(passage.is_some(), model.dials(card, other), "{card:?} dials {other:?}");
        if let Some(passage) = passage {
            self.check_permit(&passage.permit, (card, other), model.held(card, other));
        }
    }

    fn check_folders(&self, card: Id) {
        let (Stage { canvas, now, .. }, node) = (&self.stage, self.node(card));
        let around = Surroundings {
            package: &|_| "/p".into(),
            home: "/h".into(),
            hidden: "/q".as_ref(),
            ambient: &Default::default(),
        };
        let mut real = plan::plan(canvas, node, around, *now).map(|plan| plan.folders).unwrap_or_default();
        real.extend(decide::folder(canvas, node, false, *now).map(|it| it.1));
        let due = self.model.folders(card);
        let has = |(folder, write, git): &(Id, bool, bool)| {
            real.iter().any(|it| {
                it.path.ends_with(&self.real[folder].0) && (it.write, it.git_write) == (*write, *git)
            })
        };
        assert!(real.len() == due.len() && due.iter().all(has), "{card:?} has {real:?}, and not {due:?}");
    }

    fn check_card(&self, card: Id) {
        self.check_folders(card);
        let peers = tools::peers(&self.stage.canvas, self.node(card), self.stage.now);
        for other in self.model.cards.keys().copied() {
            self.check_pair(card, other);
            let listed =
                peers.iter().find(|peer| peer.id == self.id(other)).map_or(0, |peer| peer.tools.len());
            let due = other.tools().iter().filter(|tool| self.model.carrier(card, other, tool).is_some());
            assert_eq!(listed, due.count(), "the tools of {other:?} that {card:?} is shown");
        }
    }

    /// `tamper` comes after each step.
    fn play(&mut self, tamper: fn(&mut Stage)) {
        while self.steps.len() < STEPS {
            self.request
                .take_if(|(a, b, _)| !(self.model.cards.contains_key(a) && self.model.cards.contains_key(b)));
            let Some(step) = self.choose().or_else(|| self.model.cards.is_empty().then_some(Step::Restart))
            else {
                continue;
            };
            self.steps.push(step.clone());
            let word = format!("{step:?}").split('(').next().map(String::from).unwrap();
            let (real, due) = self.take(step);
            assert_eq!(real, due, "the last step");
            self.count(format!("{word} {due:?}"));
            tamper(&mut self.stage);
            self.check_graph();
            self.check_open_calls();
            if self.steps.len().is_multiple_of(5)
                && let Some(card) = self.card(|_, it| it.1 < Kind::Note)
            {
                self.check_card(card);
            }
        }
        self.model.cards.keys().for_each(|card| self.check_card(*card));
    }
}

/// Returns how often each thing happened, or else the seed and the steps that lead to a difference.
fn play(seeds: std::ops::Range<u64>, tamper: fn(&mut Stage)) -> Result<BTreeMap<String, usize>, String> {
    let mut seen = BTreeMap::new();
    for seed in seeds {
        let (stage, model) = (Stage::empty(seed), Model { now: NOW.0, ..Model::default() });
        let (steps, real, open, request) = Default::default();
        let mut run = Run { stage, model, steps, real, open, request, seen };
        if panic::catch_unwind(panic::AssertUnwindSafe(|| run.play(tamper))).is_err() {
            let steps: Vec<_> = run.steps.iter().map(|step| format!("{step:?}")).collect();
            return Err(format!("{}\nQUIVER_MODEL_SEEDS={seed} repeats these steps", steps.join("\n")));
        }
        seen = run.seen;
    }
    Ok(seen)
}

#[test]
fn the_policy_does_what_the_naive_model_does() {
    let seen = play(seeds(), |_| {}).unwrap_or_else(|steps| panic!("{steps}"));
    println!("{} sequences of {STEPS} steps: {seen:#?}", seeds().count());
    let wanted = "a call cut in flight,an expiry,Call Done,Call Asked,Call Refused,Approve Done,Deny Done,\
        Share Done,Share Asked,Share Needless,Spawn Done,Unshare Done,Dismiss Done,Dismiss Refused,Restart Done";
    for what in wanted.split(',') {
        assert!(seen.get(what).copied().unwrap_or(0) >= seeds().count() / 50, "{what} hardly happens");
    }
}

#[test]
fn the_model_notices_a_flow_that_it_does_not_allow_and_one_that_is_lost() {
    let resume: fn(&mut Stage) = |stage| {
        let paused = stage.canvas.nodes().filter(|it| it.card.spec.paused).map(|it| it.name().to_string());
        Vec::from_iter(paused).iter().for_each(|card| stage.change(card, |spec| spec.paused = false));
    };
    let hold: fn(&mut Stage) = |stage| stage.canvas.hold(CardId(1), ["prompt".into()].into());
    for tamper in [resume, hold] {
        assert!(play(0..100, tamper).unwrap_err().contains("QUIVER_MODEL_SEEDS="));
    }
}
