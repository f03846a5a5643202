//! What each message leads to, whichever transport it came by.

use bytes::Bytes;
use futures_util::{StreamExt, future::ready, stream};
use rmcp::model::{ErrorCode, ErrorData};
use wire::{
    host::{BUILTIN_PATH, Outcome, THIRD_PARTY_PATH, Up},
    json::{self, Object},
    limits::CALLS_IN_FLIGHT,
    text::{clip, visible},
};

use super::{
    Gateway,
    calls::{Scope, Step},
    canvas,
    catalog::{CONNECTIONS, Set},
    lifecycle,
    message::{self, Era, Event, Events, Message, Pieces},
    pair, skills,
};
use crate::{agent::Agent, lock};

/// No tool or card has a name this long, so clipping one cannot make it another's.
const NAME_BYTES: usize = 512;

pub(super) struct Client {
    pub(super) set: Set,
    pub(super) scope: Scope,
}

pub(super) fn only(event: Event) -> Events {
    stream::once(ready(event)).boxed()
}

pub(super) fn is_batch(text: &str) -> bool {
    text.trim_ascii_start().starts_with('[')
}

impl Gateway {
    /// Acts on a message that is part of `source`. A call has gone to the kernel when this returns.
    pub(super) async fn dispatch(
        &self,
        client: &Client,
        source: &Bytes,
        message: &Message<'_>,
    ) -> Option<Events> {
        let Some(id) = message.id else {
            if let ("notifications/cancelled", Some(request)) = (&*message.method, message.param("requestId"))
            {
                self.calls.cancel(&client.scope, request);
            }
            return None;
        };
        let era = message.era();
        let answer = match (&*message.method, message.check_context()) {
            ("initialize", _) => lifecycle::answer(message.text, self.catalog().canvas_mode).await,
            (_, Err(why)) => return Some(only(Event::Rejection(why, Some(id.into())))),
            ("tools/call", _) => return Some(self.call(client, source, id, message).await),
            ("subscriptions/listen", _) if era == Era::Stateless => {
                return Some(self.subscribe(client, id, message));
            }
            ("tools/list", _) => match message.param("cursor") {
                None | Some(r#""""#) => {
                    self.agent.iter().for_each(Agent::listed_tools);
                    let catalog = self.catalog();
                    lock(&self.listed).insert(client.set, catalog.digest(client.set));
                    self.note_staleness();
                    Ok(catalog.list(client.set, era))
                }
                Some(_) => Err(ErrorData::invalid_params("unknown cursor: the list has one page", None)),
            },
            _ => lifecycle::answer(message.text, self.catalog().canvas_mode).await,
        };
        Some(only(match answer {
            Ok(result) => Event::Reply(message::result(id, era, result.into())),
            Err(why) if era == Era::Stateless && why.code == ErrorCode::METHOD_NOT_FOUND => {
                Event::Rejection(why, Some(id.into()))
            }
            Err(why) => Event::Reply(message::error(id, &why)),
        }))
    }

    /// Acts on each message of a batch. Notices pass as they come, and the replies follow in one array.
    pub(super) async fn dispatch_batch(
        &self,
        client: &Client,
        source: &Bytes,
        batch: &str,
    ) -> Option<Events> {
        let reject = |why| Some(only(Event::Rejection(why, None)));
        let Some(items) = json::items(batch) else {
            return reject(ErrorData::parse_error("the batch is not JSON", None));
        };
        if !(1..=CALLS_IN_FLIGHT).contains(&items.len()) {
            return reject(ErrorData::invalid_request(
                format!("a batch holds 1 to {CALLS_IN_FLIGHT} messages"),
                None,
            ));
        }
        let mut answers = Vec::new();
        for item in items {
            match Message::parse(item) {
                Ok(Some(message)) if message.era() == Era::Stateless => {
                    let why = ErrorData::invalid_request("this revision has no batches", None);
                    answers.push(only(Event::Rejection(why, message.id.map(Into::into))));
                }
                Ok(Some(message)) => answers.extend(self.dispatch(client, source, &message).await),
                Ok(None) => {}
                Err(rejection) => answers.push(only(rejection)),
            }
        }
        (!answers.is_empty()).then(|| gather(answers))
    }

    async fn call(&self, client: &Client, source: &Bytes, id: &str, message: &Message<'_>) -> Events {
        let (id, era) = (id.to_owned(), message.era());
        let at_once =
            |outcome, text: String| only(Event::Reply(message::outcome(&id, era, outcome, text.into())));
        let arguments = message.param("arguments");
        let Some(tool) = message.tool().filter(|_| arguments.is_none_or(|it| it.starts_with('{'))) else {
            let why = ErrorData::invalid_params("tools/call takes a name and an object of arguments", None);
            return only(Event::Reply(message::error(&id, &why)));
        };
        let tool = clip(&tool, NAME_BYTES).into_owned();
        let set = self.catalog().set_of(&tool);
        if let Some(set) = set.filter(|set| !client.set.includes(*set)) {
            let path = if set == Set::Builtin { BUILTIN_PATH } else { THIRD_PARTY_PATH };
            let reason = format!("this endpoint has no tool {}; such names belong on {path}", visible(&tool));
            let _ = self.up.send(Up::Refused { op: "call".into(), reason: reason.clone() }.into()).await;
            return at_once(Outcome::NoSuchTool, reason);
        }
        let arguments = arguments.map_or(Bytes::from_static(b"{}"), |it| source.slice_ref(it.as_bytes()));
        let (tool, arguments) = match (self.has_pair && tool == pair::CALL).then(|| pair::unwrap(&arguments))
        {
            None => (tool, arguments),
            Some(Ok((tool, arguments))) => (clip(&tool, NAME_BYTES).into_owned(), arguments),
            Some(Err(why)) => return at_once(Outcome::Failed, why),
        };
        if self.has_pair && tool == pair::LIST {
            return at_once(Outcome::Text, self.catalog().list(Set::Both, Era::Handshake));
        }
        if tool == CONNECTIONS {
            return at_once(Outcome::Text, self.catalog().connections.clone());
        }
        let card = if tool.contains("__") { None } else { card(&tool, &arguments) };
        let token = message.progress_token().map(String::from);
        let mut pending = self.calls.open(&client.scope, &id, token.is_some());
        let ask = self.catalog().canvas_mode.then(|| canvas::ask(&tool, &arguments)).flatten();
        let is_ask = ask.is_some();
        match ask {
            Some(Ok(ask)) => pending.ask(ask).await,
            Some(Err(why)) => return at_once(Outcome::Failed, why),
            None => pending.call(tool, card, arguments).await,
        }
        let events = stream::unfold(Some((pending, id, token)), move |state| async move {
            let (mut pending, id, token) = state?;
            loop {
                match pending.next().await {
                    Step::Progress(params) => {
                        if let Some(notice) = message::progress(token.as_deref()?, &params) {
                            return Some((notice, Some((pending, id, token))));
                        }
                    }
                    Step::Done(outcome, payload) => {
                        let payload = if is_ask { canvas::words(payload) } else { payload };
                        return Some((Event::answer(&id, era, outcome, payload), None));
                    }
                    Step::Cancelled => return None,
                }
            }
        });
        events.boxed()
    }

    fn subscribe(&self, client: &Client, id: &str, message: &Message<'_>) -> Events {
        let Some(filter) = message.param("notifications").and_then(Object::parse) else {
            let why =
                ErrorData::invalid_params("subscriptions/listen takes an object of notifications", None);
            return only(Event::Reply(message::error(id, &why)));
        };
        let wanted = filter.get("toolsListChanged") == Some("true");
        // This era has no session to say what the client knows, and an arrow may have come since it listed.
        let listed = lock(&self.listed).get(&client.set).copied();
        let known = listed.unwrap_or_else(|| self.catalog().digest(client.set));
        let changes = self.changes(client, Some(id), known);
        only(message::acknowledged(id, wanted)).chain(changes.filter(move |_| ready(wanted))).boxed()
    }

    /// A notice each time the client's tools differ from those that it knows of, until it cancels.
    pub(super) fn changes(&self, client: &Client, subscription: Option<&str>, known: u64) -> Events {
        let (set, subscription) = (client.set, subscription.map(String::from));
        let mut pending = self.calls.open(&client.scope, subscription.as_deref().unwrap_or_default(), false);
        let changes =
            stream::unfold((self.catalog.subscribe(), known), move |(mut catalog, known)| async move {
                let digest = catalog.wait_for(|catalog| catalog.digest(set) != known).await.ok()?.digest(set);
                Some(((), (catalog, digest)))
            });
        let notices = changes.map(move |()| message::list_changed(subscription.as_deref()));
        notices.take_until(async move { pending.next().await }).boxed()
    }
}

/// The argument that names the card. One that is not a string goes on as its text, for the kernel to refuse.
fn card(tool: &str, arguments: &[u8]) -> Option<String> {
    let card = Object::from_bytes(arguments)?.get(skills::card_argument(tool))?;
    Some(clip(&serde_json::from_str(card).unwrap_or_else(|_| card.to_owned()), NAME_BYTES).into_owned())
}

fn gather(answers: Vec<Events>) -> Events {
    let events = stream::unfold(Some((stream::select_all(answers), Pieces::new())), |state| async move {
        let (mut answers, mut array) = state?;
        while let Some(event) = answers.next().await {
            if matches!(event, Event::Notice(_)) {
                return Some((event, Some((answers, array))));
            }
            array.push(if array.is_empty() { "[" } else { "," }.into());
            array.extend(event.into_pieces());
        }
        array.first()?;
        array.push("]".into());
        Some((Event::Reply(array), None))
    });
    events.boxed()
}
