//! A small canvas for the tests, with made-up kinds.

use wire::{
    canvas::{Arrow, Card, Change, Program, Spec, Tool},
    control::Wish,
    ids::{ArrowId, CardId, Name},
    kind::{BuiltinTool, Console, Gift, Kind, Role, Runs, Tools},
    time::Time,
};

use crate::{Canvas, Node, edit};

pub(crate) const NOW: Time = Time(1000);

pub(crate) fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub(crate) fn tool(name: &str, version: &str) -> Tool {
    Tool { name: name.into(), definition: format!("{name} {version}"), fingerprint: version.into() }
}

pub(crate) struct World {
    pub(crate) canvas: Canvas,
    arrows: u64,
}

impl World {
    pub(crate) fn new() -> Self {
        let host = Runs::Host { role: Role::Agent, console: Console::Pipes, prepare: None };
        let tools = |read, write| {
            let builtin = |name, writes| BuiltinTool { name, writes, definition: String::new() };
            Tools::Builtin(vec![builtin(read, false), builtin(write, true)])
        };
        let none = || Tools::Builtin(Vec::new());
        let kind = |name, runs, gives, takes, tools| Kind {
            runs,
            gives,
            takes,
            tools,
            toolchains: name == "shell",
            ..Kind::named(name)
        };
        let mut canvas = Canvas::new(vec![
            kind("actor", host, None, &[Gift::Tools, Gift::Folder, Gift::Site], none()),
            kind("server", host, Some(Gift::Tools), &[Gift::Folder, Gift::Site], Tools::ThirdParty),
            kind("shell", host, Some(Gift::Tools), &[Gift::Folder, Gift::Site], tools("look", "run")),
            kind("pad", Runs::Nothing, Some(Gift::Tools), &[], tools("pad_read", "pad_write")),
            kind("place", Runs::Nothing, Some(Gift::Folder), &[], none()),
            kind("hosts", Runs::Nothing, Some(Gift::Site), &[], none()),
        ]);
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
        for (id, (card, kind, spec)) in (1..).zip(cards) {
            let card = Card {
                id: CardId(id),
                workspace: Name::default_workspace(),
                name: name(card),
                kind: kind.into(),
                spec,
            };
            edit::check_new(&canvas, &card).unwrap();
            canvas.apply(Change::PutCard(card.into()));
        }
        canvas.apply(Change::Pin { card: CardId(2), tools: vec![tool("echo", "1"), tool("wipe", "1")] });
        Self { canvas, arrows: 0 }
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
