//! A small canvas for the tests, with made-up kinds.

mod stage;

use wire::{
    canvas::{Arrow, Card, Change, Program, Spec, Tool},
    control::Wish,
    ids::{ArrowId, CardId, Name},
    kind::{BuiltinTool, Console, Gift, Guard, Kind, Role, Runs, Tools},
    time::Time,
};

pub(crate) use self::stage::{Stage, seeds};
use crate::{Canvas, Node, edit};

pub(crate) const NOW: Time = Time(1000);

pub(crate) fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub(crate) fn tool(name: &str, version: &str) -> Tool {
    Tool { name: name.into(), definition: format!("{name} {version}"), fingerprint: version.into() }
}

/// Each kind with tools of its own has one that reads and one that writes.
pub(crate) fn kinds() -> Vec<Kind> {
    use Gift::{Folder, Key, Messages, Ports, Site};
    let host = |console| Runs::Host { role: Role::Agent, console, prepare: None };
    let tools = |read, write| {
        let builtin = |name, writes| BuiltinTool { name, writes, definition: format!("about {name}") };
        Tools::Builtin(vec![builtin(read, false), builtin(write, true)])
    };
    let kind = |name, runs, takes, tools, guard| Kind {
        runs,
        gives: Some(Gift::Tools),
        takes,
        tools,
        guard,
        toolchains: name == "shell",
        ..Kind::named(name)
    };
    let (terminal, pipes) = (host(Console::Terminal), host(Console::Pipes));
    let (reader, outside) =
        (Runs::Reader(|_, _, _, _| Err("unused".into())), Runs::Outside(|_, _, _| Err("unused".into())));
    let guard = Some(Guard { see: "see", read: "read", write: "write" });
    vec![
        kind("actor", terminal, &[Gift::Tools, Folder, Site, Key], tools("watch", "prompt"), guard),
        kind("shell", terminal, &[Folder, Site, Key], tools("look", "run"), guard),
        kind("viewer", pipes, &[Site, Ports], tools("shot", "click"), None),
        kind("server", pipes, &[Folder, Site, Key], Tools::ThirdParty, None),
        kind("guest", pipes, &[Folder, Site, Messages], Tools::Package, None),
        kind("pad", Runs::Nothing, &[], tools("pad_read", "pad_write"), guard),
        kind("book", reader, &[], tools("index", "page"), None),
        kind("jobs", outside, &[], tools("job_list", "job_run"), None),
        Kind { gives: Some(Key), ..kind("signer", reader, &[], tools("show", "sign"), None) },
        Kind { gives: Some(Folder), ..Kind::named("place") },
        Kind { gives: Some(Site), ..Kind::named("hosts") },
    ]
}

pub(crate) struct World {
    pub(crate) canvas: Canvas,
    arrows: u64,
}

impl World {
    pub(crate) fn new() -> Self {
        let mut world = Self { canvas: Canvas::new(kinds()), arrows: 0 };
        let process = || Spec { program: Some(Program::default()), ..Spec::default() };
        let folder = |path: &str| Spec { folder: Some(path.into()), ..Spec::default() };
        let hosts = ["*.web.test", "192.0.2.1", "localhost:6000"].map(|rule| rule.parse().unwrap()).into();
        let cards = [
            ("agent", "actor", Spec::default()),
            ("srv", "server", process()),
            ("shell", "shell", process()),
            ("pad", "pad", Spec::default()),
            ("pad2", "pad", Spec::default()),
            ("work", "place", folder("/project")),
            ("inner", "place", folder("/project/inner")),
            ("web", "hosts", Spec { hosts, ..Spec::default() }),
        ];
        for (card, kind, spec) in cards {
            world.add(card, kind, spec);
        }
        world
            .canvas
            .apply(Change::Pin { card: CardId(2), tools: vec![tool("echo", "1"), tool("wipe", "1")] });
        world
    }

    pub(crate) fn add(&mut self, card: &str, kind: &str, spec: Spec) {
        let id = CardId(self.canvas.nodes().last().map_or(1, |node| node.card.id.0 + 1));
        let card =
            Card { id, workspace: Name::default_workspace(), name: name(card), kind: kind.into(), spec };
        edit::check_new(&self.canvas, &card).unwrap();
        self.canvas.apply(Change::PutCard(card.into()));
    }

    pub(crate) fn change(&mut self, card: &str, edit: impl FnOnce(&mut Spec)) {
        let mut card = self.node(card).card.clone();
        edit(&mut card.spec);
        self.canvas.apply(Change::PutCard(card.into()));
    }

    pub(crate) fn node(&self, card: &str) -> &Node {
        self.canvas.named(&Name::default_workspace(), card).unwrap()
    }

    pub(crate) fn id(&self, card: &str) -> CardId {
        self.node(card).card.id
    }

    pub(crate) fn propose(&mut self, a: &str, b: &str, wish: Wish) -> Arrow {
        self.arrows += 1;
        edit::connect(&self.canvas, self.node(a), self.node(b), &wish, ArrowId(self.arrows), NOW).unwrap()
    }

    pub(crate) fn connect(&mut self, a: &str, b: &str, wish: Wish) -> Arrow {
        let arrow = self.propose(a, b, wish);
        self.canvas.apply(Change::PutArrow(arrow.clone()));
        arrow
    }

    pub(crate) fn disconnect(&mut self, a: &str, b: &str) {
        let id = edit::between(&self.canvas, self.node(a), self.node(b)).unwrap().id;
        self.canvas.apply(Change::RemoveArrow(id));
    }
}
