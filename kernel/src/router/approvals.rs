//! Questions for the user. They last as long as the kernel, and only a client can answer one.

use policy::{
    decide::{self, Party},
    delegate, edit, reach,
};
use wire::{
    ask::Wanted,
    canvas::{Arrow, Card, Change, Spec, Tool},
    control::{Answer, CardRef, Wish},
    host::DECLINED,
    ids::{ArrowId, CallId, CardId, Name},
    kind::Gift,
    limits,
    record::{Entry, Verdict},
    site::{Host, Rule, WEB_PORTS},
    text,
    time::Time,
    view::{Approval, ApprovalKind, ToolChange},
};

use super::{Effects, Origin, Router};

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

    /// Answers the request for this card, and returns who made it. Other cards that are added with it pass.
    pub(super) fn approve_card(
        &mut self,
        id: &str,
        card: &mut Card,
    ) -> Result<Option<(CardId, Wanted)>, String> {
        let Ok((id, question)) = self.question(id) else {
            let is_made = self.canvas.kind(&card.kind).is_some_and(|kind| kind.gives != Some(Gift::Tools));
            return if is_made || card.spec.temporary { Ok(None) } else { self.question(id).map(|_| None) };
        };
        let (Subject::Card(wanted), Some(lead)) = (question.subject.clone(), self.canvas.node(question.card))
        else {
            return Err(format!("question {id} is not a request for a card"));
        };
        if wanted.kind != card.kind || card.spec.temporary {
            return Ok(None);
        }
        if lead.card.workspace != card.workspace {
            return Err(format!("request {id} was made in the workspace {}; use that", lead.card.workspace));
        }
        // A helper joins the team. A stranger's program does not, so nothing can be shared with it unasked.
        if self.canvas.kind(&card.kind).is_some_and(|kind| kind.takes.contains(&Gift::Tools)) {
            delegate::check_room(&self.canvas, lead)?;
            card.spec.maker = Some(question.card);
        }
        let asker = question.card;
        let entry = self.about(question, Party::User, Party::Card(asker), "approval.answer", Verdict::Allow);
        self.ledger.record(Entry { follows: Some(id), ..entry }, &[])?;
        self.questions.remove(&id);
        Ok(Some((asker, wanted)))
    }

    fn about(&self, question: &Question, from: Party, to: Party, op: &str, verdict: Verdict) -> Entry {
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

    pub(crate) fn answer(&mut self, id: &str, answer: Answer) -> Result<Effects, String> {
        let (id, question) = self.question(id)?;
        let (card, subject) = (question.card, question.subject.clone());
        if matches!((&subject, answer), (Subject::Tools { .. }, Answer::For(_))) {
            return Err("a changed tool list cannot be approved for a time; leave out --for".into());
        }
        if matches!(subject, Subject::Card(_)) && answer != Answer::Deny {
            return Err(format!(
                "a request for a card is approved by adding the card; `quiver approve {id}` does that"
            ));
        }
        let verdict = if answer == Answer::Deny { Verdict::Deny } else { Verdict::Allow };
        let entry = Entry {
            follows: Some(id),
            ..self.about(question, Party::User, Party::Card(card), "approval.answer", verdict)
        };
        let summary = entry.reason.clone().unwrap_or_default();
        // Saying no works without the log, as removing an arrow does.
        self.ledger
            .record(entry, &[])
            .or_else(|error| if answer == Answer::Deny { Ok(0) } else { Err(error) })?;

        let mut effects = Effects::default();
        effects.say(format!("{}: {summary}", if answer == Answer::Deny { "denied" } else { "approved" }));
        if matches!(subject, Subject::Call(_)) && answer != Answer::Deny {
            self.presence(card)?.prompts = Default::default();
        }
        match (subject, answer) {
            (Subject::Card(_) | Subject::Notice(_), _) | (Subject::Arrow { .. }, Answer::Deny) => {}
            (Subject::Arrow { ends, wish }, answer) => effects.add(self.grant_arrow(ends, wish, answer)?),
            (Subject::Call(call), Answer::Deny) => self.cut(call, DECLINED),
            (Subject::Call(call), Answer::Once) => self.resume_call(call),
            (Subject::Call(call), Answer::For(span)) => {
                effects.add(self.excuse(call, Some(Time::now().after(span)))?)
            }
            (Subject::Call(call), Answer::Always) => effects.add(self.excuse(call, None)?),
            (Subject::Tools { .. }, Answer::Deny) => {
                effects.say("the changed tools stay held; `quiver restart` asks again")
            }
            (Subject::Tools { tools, .. }, _) => effects.add(self.pin(card, tools, Some(id))?),
            (Subject::Site { rule, .. }, Answer::Deny) => {
                self.presence(card)?.denied_sites.insert(rule);
            }
            (Subject::Site { rule, port }, answer) => effects.add(self.grant_site(card, rule, port, answer)?),
        }
        self.questions.remove(&id);
        self.mark_changed();
        Ok(effects)
    }

    /// Stops asking about this call's tool, and lets through the calls to it that wait.
    fn excuse(&mut self, call: CallId, until: Option<Time>) -> Result<Effects, String> {
        let gone = || "the call has ended".to_string();
        let route = self.calls.get(&call).ok_or_else(gone)?.route.clone();
        let Party::Card(caller) = route.caller else { return Err(gone()) };
        let mut arrow = self.canvas.arrow_giving(caller, route.callee).ok_or_else(gone)?.clone();
        arrow.terms.excused.insert(route.tool.clone(), until);
        let effects = self.commit(self.arrow_entry(&arrow, "arrow.change"), Change::PutArrow(arrow))?;
        for id in self.questions.keys().copied().collect::<Vec<_>>() {
            if let Some(Question { subject: Subject::Call(other), .. }) = self.questions.get(&id)
                && self
                    .calls
                    .get(other)
                    .is_some_and(|it| it.route == route && (*other == call || it.doubt.is_none()))
            {
                self.resume_call(*other);
                self.questions.remove(&id);
            }
        }
        Ok(effects)
    }

    fn grant_arrow(
        &mut self,
        (a, b): (CardId, CardId),
        mut wish: Wish,
        answer: Answer,
    ) -> Result<Effects, String> {
        let (a, b) = self.canvas.node(a).zip(self.canvas.node(b)).ok_or("the card was removed")?;
        let (a, b) =
            (CardRef { workspace: a.card.workspace.clone(), name: a.name().clone() }, b.name().clone());
        if let Answer::For(span) = answer {
            wish.lasts = Some(span);
        }
        let (connected, mut effects) = self.connect(&a, b, &wish, false)?;
        effects.say(format!("{} → {}: {}", connected.arrow.from, connected.arrow.to, connected.arrow.gives));
        Ok(effects)
    }

    /// Connects the card to a site for just this host, which is made if there is none.
    fn grant_site(&mut self, card: CardId, rule: Rule, port: u16, answer: Answer) -> Result<Effects, String> {
        let asker = self.canvas.node(card).ok_or("the card was removed")?.card.clone();
        let workspace = &asker.workspace;
        let same = |node: &&policy::Node| {
            node.card.spec.hosts == [rule.clone()]
                && node.card.spec.credential.is_none()
                && !node.card.spec.model_host
        };
        let existing = self.canvas.nodes_in(workspace).find(same).map(|node| node.name().clone());
        let site = match existing {
            Some(name) => name,
            None => {
                let kind =
                    self.canvas.kind_that_gives(Gift::Site).ok_or("this Quiver has no site cards")?.name;
                let stem =
                    if rule.port.is_some() { format!("{}-{port}", rule.host) } else { rule.host.to_string() };
                let name = edit::free_name(&stem, |name| self.canvas.named(workspace, name).is_some());
                let spec = Spec { hosts: vec![rule], ..Spec::default() };
                let card = self.draft(
                    CardRef { workspace: workspace.clone(), name: name.clone() },
                    kind.into(),
                    spec,
                )?;
                self.add_card(card, Vec::new(), Origin::User)?;
                name
            }
        };
        let wish =
            Wish { lasts: if let Answer::For(span) = answer { Some(span) } else { None }, ..Wish::default() };
        let (connected, mut effects) =
            self.connect(&CardRef { workspace: asker.workspace, name: asker.name }, site, &wish, false)?;
        effects.say(format!("{} → {}: {}", connected.arrow.from, connected.arrow.to, connected.arrow.gives));
        Ok(effects)
    }
}
