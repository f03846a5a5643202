//! The user's answers to questions, and what each one grants.

use policy::{decide::Party, delegate, edit};
use wire::{
    ask::Wanted,
    canvas::{Card, Change, Spec},
    control::{Answer, CardRef, Wish},
    host::DECLINED,
    ids::{CallId, CardId, Name},
    kind::Gift,
    record::{Entry, Verdict},
    site::Rule,
    time::Time,
};

use super::{
    Effects, Origin, Router,
    approvals::{Question, Subject},
};

impl Router {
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
        wish: Wish,
        answer: Answer,
    ) -> Result<Effects, String> {
        let (a, b) = self.canvas.node(a).zip(self.canvas.node(b)).ok_or("the card was removed")?;
        self.draw(&CardRef::from(&a.card), b.name().clone(), wish, answer)
    }

    /// Draws an arrow for as long as the answer says, and tells what it gives.
    fn draw(&mut self, a: &CardRef, b: Name, mut wish: Wish, answer: Answer) -> Result<Effects, String> {
        if let Answer::For(span) = answer {
            wish.lasts = Some(span);
        }
        let (connected, mut effects) = self.connect(a, b, &wish, false)?;
        effects.say(format!("{} → {}: {}", connected.arrow.from, connected.arrow.to, connected.arrow.gives));
        Ok(effects)
    }

    /// Connects the card to a site for just this host, which is made if there is none.
    fn grant_site(&mut self, card: CardId, rule: Rule, port: u16, answer: Answer) -> Result<Effects, String> {
        let asker = self.canvas.node(card).ok_or("the card was removed")?.card.clone();
        let workspace = &asker.workspace;
        let spec = Spec { hosts: vec![rule.clone()], ..Spec::default() };
        let existing = self.canvas.nodes_in(workspace).find(|node| node.card.spec.serves_as(&spec));
        let site = match existing.map(|node| node.name().clone()) {
            Some(name) => name,
            None => {
                let kind =
                    self.canvas.kind_that_gives(Gift::Site).ok_or("this Quiver has no site cards")?.name;
                let stem =
                    if rule.port.is_some() { format!("{}-{port}", rule.host) } else { rule.host.to_string() };
                let name = edit::free_name(&stem, |name| self.canvas.named(workspace, name).is_some());
                let card = self.draft(
                    CardRef { workspace: workspace.clone(), name: name.clone() },
                    kind.into(),
                    spec,
                )?;
                self.add_card(card, Vec::new(), Origin::User)?;
                name
            }
        };
        self.draw(&CardRef::from(&asker), site, Wish::default(), answer)
    }
}
