//! Questions for the user. They last as long as the kernel, and only a client can answer one.

use policy::{
    decide::{self, Party},
    edit, reach,
};
use wire::{
    ask::Wanted,
    canvas::{Arrow, Tool},
    control::Wish,
    ids::{ArrowId, CallId, CardId, Name},
    kind::Gift,
    limits,
    record::{Entry, Verdict},
    site::{Host, Rule, WEB_PORTS},
    text,
    time::Time,
    view::{Approval, ApprovalKind, ToolChange},
};

use super::Router;

/// Refused hosts of one card that are listed at a time.
const SITE_REQUESTS: usize = 32;

pub(super) struct Question {
    /// Who wants something.
    pub(super) card: CardId,
    pub(super) subject: Subject,
    time: Time,
}

#[derive(Clone, PartialEq)]
pub(super) enum Subject {
    Call(CallId),
    Tools { tools: Vec<Tool>, changes: Vec<ToolChange> },
    Site { rule: Rule, port: u16 },
    Arrow { ends: (CardId, CardId), wish: Wish },
    Card(Wanted),
    Notice(String),
}

impl Router {
    pub(super) fn ask(&mut self, card: CardId, subject: Subject, content: &[u8]) -> Result<u64, String> {
        let question = Question { card, subject, time: Time::now() };
        let entry = self.about(&question, Party::Card(card), Party::User, "approval.ask", Verdict::Allow);
        let id = self.ledger.record(entry, content)?;
        self.questions.insert(id, question);
        self.mark_changed();
        Ok(id)
    }

    /// Puts a sentence about a card in the user's inbox, unless it is there.
    pub(crate) fn notice(&mut self, card: CardId, sentence: &str) {
        let own = || {
            self.questions.values().filter(|it| it.card == card && matches!(it.subject, Subject::Notice(_)))
        };
        let mut subject = Subject::Notice(text::clip(sentence, 1000).into());
        if own().count() >= limits::REQUESTS && own().all(|question| question.subject != subject) {
            let name = self.canvas.node(card).map_or("", |node| node.name().as_str());
            subject = Subject::Notice(format!(
                "{name} has more notices than are listed; see `quiver report {name}`"
            ));
        }
        if own().all(|question| question.subject != subject) {
            let _ = self.ask(card, subject, &[]);
        }
    }

    pub(super) fn summary(&self, id: u64) -> Option<String> {
        Some(self.approval(id, self.questions.get(&id)?)?.summary)
    }

    /// The arrow that a request would draw.
    fn wished(&self, (a, b): (CardId, CardId), wish: &Wish) -> Option<Arrow> {
        edit::connect(&self.canvas, self.canvas.node(a)?, self.canvas.node(b)?, wish, ArrowId(0), Time::now())
            .ok()
    }

    pub(super) fn about(
        &self,
        question: &Question,
        from: Party,
        to: Party,
        op: &str,
        verdict: Verdict,
    ) -> Entry {
        let mut entry = self.entry(from, to, op, verdict);
        if let Some(view) = self.approval(0, question) {
            entry.about =
                view.to.filter(|_| view.kind == ApprovalKind::Call).and_then(|callee| callee.parse().ok());
            (entry.tool, entry.reason) = (view.tool, Some(view.summary));
        }
        entry
    }

    /// Lists a refused host, once. Returns the command that would allow it.
    pub(super) fn request_site(&mut self, card: CardId, host: Host, port: u16) -> String {
        let is_web = WEB_PORTS.contains(&port) && host.literal_addresses().is_empty();
        let rule = Rule { host, wildcard: false, port: (!is_web).then_some(port) };
        let sites = self.questions.iter().filter_map(|(id, question)| match &question.subject {
            Subject::Site { rule, .. } if question.card == card => Some((*id, rule)),
            _ => None,
        });
        let (listed, count) =
            (sites.clone().find(|(_, other)| **other == rule).map(|(id, _)| id), sites.count());
        let is_muted = self.cards.get(&card).is_some_and(|presence| presence.denied_sites.contains(&rule))
            || self.canvas.node(card).is_some_and(|node| node.muted.contains(&rule));
        let may_ask = !is_muted && count < SITE_REQUESTS;
        let id = listed.or_else(|| {
            may_ask.then(|| self.ask(card, Subject::Site { rule: rule.clone(), port }, &[]).ok())?
        });
        match (id, self.canvas.node(card)) {
            (Some(id), _) => format!("quiver approve {id}"),
            (None, Some(node)) => [format!("add site NAME {rule}"), format!("connect {} NAME", node.name())]
                .map(|words| edit::command(&node.card.workspace, &words))
                .join(" && "),
            (None, None) => String::new(),
        }
    }

    /// Drops the questions that a change has settled.
    pub(super) fn review_questions(&mut self) {
        let (canvas, now) = (&self.canvas, Time::now());
        self.questions.retain(|_, question| match (canvas.node(question.card), &question.subject) {
            (Some(node), Subject::Site { rule, port }) => {
                decide::dial(canvas, node, &rule.host, *port, now).is_none()
            }
            (Some(node), Subject::Arrow { ends: (a, b), .. }) => {
                node.card.spec.canvas_mode && canvas.node(*a).and(canvas.node(*b)).is_some()
            }
            (Some(node), Subject::Card(_)) => node.card.spec.canvas_mode,
            (node, _) => node.is_some(),
        });
    }

    pub(crate) fn approvals(&self, workspace: Option<&Name>) -> Vec<Approval> {
        let all = self.questions.iter().filter_map(|(id, question)| self.approval(*id, question));
        all.filter(|approval| workspace.is_none_or(|name| *name == approval.workspace)).collect()
    }

    fn approval(&self, id: u64, question: &Question) -> Option<Approval> {
        let card = &self.canvas.node(question.card)?.card;
        let from = &card.name;
        let approval = |kind, to, summary| Approval {
            id: id.to_string(),
            time: question.time,
            workspace: card.workspace.clone(),
            kind,
            from: from.clone(),
            to,
            summary,
            tool: None,
            arguments: None,
            changes: Vec::new(),
            arrow: None,
            opens: Vec::new(),
            wanted: None,
        };
        Some(match &question.subject {
            Subject::Call(call) => {
                let call = self.calls.get(call)?;
                let (to, tool) = (self.canvas.node(call.route.callee)?.name(), &call.route.tool);
                let prompts = self.cards.get(&card.id).map_or(0, |presence| presence.prompts.len());
                let minutes = limits::LOOP_SPAN.as_secs() / 60;
                let looping = match prompts >= limits::PROMPTS
                    && self.canvas.node(call.route.callee)?.takes(Gift::Tools)
                {
                    true => format!(", after {prompts} prompts in {minutes} minutes, which may be a loop"),
                    false => call.doubt.iter().map(|doubt| format!(", but {doubt}")).collect(),
                };
                Approval {
                    tool: Some(tool.clone()),
                    arguments: Some(String::from_utf8_lossy(&call.arguments).into()),
                    ..approval(
                        ApprovalKind::Call,
                        Some(to.to_string()),
                        format!("{from} wants to call {tool} on {to}{looping}"),
                    )
                }
            }
            Subject::Tools { changes, .. } => Approval {
                changes: changes.clone(),
                ..approval(ApprovalKind::Tools, None, format!("{from} has changed its tools"))
            },
            Subject::Site { rule, .. } => {
                approval(ApprovalKind::Site, Some(rule.to_string()), format!("{from} wants to reach {rule}"))
            }
            Subject::Arrow { ends, wish } => {
                let arrow = self.wished(*ends, wish)?;
                let view = reach::arrow_view(&self.canvas, &arrow)?;
                let summary = format!("{from} wants an arrow from {} to {}", view.from, view.to);
                Approval {
                    opens: reach::opened_by(&self.canvas, &arrow, Time::now()),
                    arrow: Some(view.clone()),
                    ..approval(ApprovalKind::Arrow, Some(view.to.to_string()), summary)
                }
            }
            Subject::Card(wanted) => {
                let name = wanted.name.as_ref()?;
                let summary = format!("{from} wants a new {} card, {name}", wanted.kind);
                Approval {
                    wanted: Some(wanted.clone()),
                    ..approval(ApprovalKind::Card, Some(name.to_string()), summary)
                }
            }
            Subject::Notice(sentence) => approval(ApprovalKind::Notice, None, sentence.clone()),
        })
    }

    pub(super) fn question(&self, id: &str) -> Result<(u64, &Question), String> {
        let found = id.trim().parse().ok().and_then(|id| Some((id, self.questions.get(&id)?)));
        found.ok_or_else(|| {
            format!("no question has the id {id:?}; it may be answered or withdrawn, and `quiver approvals` lists the open ones")
        })
    }
}
