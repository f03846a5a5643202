//! Built-in cards: actors in the kernel's process that speak to the router as any host does.

use std::sync::Arc;

use kameo::{
    Actor,
    actor::{ActorRef, Spawn},
    error::Infallible,
    message::{Context, Message},
};
use tokio::task::AbortHandle;
use wire::{
    ask::Topic,
    canvas::Card,
    home::Home,
    host::{Down, Outcome, Up},
    kind::{Answer, Runs},
    link::Frame,
};

use crate::{
    Shared,
    outbox::Outbox,
    router::PortId,
    store::{Slot, Store},
};

struct Builtin {
    card: Option<Arc<Card>>,
    runs: Runs,
    store: Arc<Store>,
    shared: Arc<Shared>,
    port: PortId,
}

/// Serves a card's outbox until the handle is aborted.
pub(crate) fn start(
    runs: Runs,
    store: Arc<Store>,
    shared: Arc<Shared>,
    port: PortId,
    outbox: Outbox,
) -> AbortHandle {
    let actor = Builtin::spawn(Builtin { card: None, runs, store, shared, port });
    // One call at a time, so that the rest stay in the outbox, where they can be recalled.
    tokio::spawn(async move { while actor.ask(outbox.next().await).await.is_ok() {} }).abort_handle()
}

impl Actor for Builtin {
    type Args = Self;
    type Error = Infallible;

    async fn on_start(actor: Self, _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(actor)
    }
}

impl Message<Frame<Down>> for Builtin {
    type Reply = ();

    async fn handle(&mut self, frame: Frame<Down>, _: &mut Context<Self, ()>) {
        let (id, tool, card) = match (frame.header, self.card.clone()) {
            (Down::Own(card), _) => return self.card = Some(card.into()),
            (Down::Call { id, tool, .. }, Some(card)) => (id, tool, card),
            _ => return,
        };
        let (own, runs, store, shared) = (card.id, self.runs, self.store.clone(), self.shared.clone());
        let answer =
            crate::blocking(move || answer(runs, &card, &shared.home, &store, &tool, &frame.payload));
        let (outcome, text) = match answer.await {
            Ok(Answer { text, state }) => {
                if let Some(state) = state {
                    let tell = self.shared.router.with(move |router| {
                        router.presence(own)?.revision += 1;
                        router.tell(own, Topic::State, state.into());
                        Ok(())
                    });
                    let _ = tell.await;
                }
                (Outcome::Text, text)
            }
            Err(reason) => (Outcome::Failed, reason),
        };
        self.shared.router.hear(self.port, Frame::new(Up::Reply { id, outcome }, text)).await;
    }
}

/// A new state is stored before this returns.
fn answer(
    runs: Runs,
    card: &Card,
    home: &Home,
    store: &Store,
    tool: &str,
    arguments: &[u8],
) -> Result<Answer, String> {
    match runs {
        Runs::Plugin(plugin) => {
            let state = store
                .get(card.id, Slot::State)
                .map_err(|error| format!("the card cannot be read: {error}"))?;
            let answer = plugin(&state, tool, arguments)?;
            if let Some(state) = answer.state.clone() {
                store
                    .put(Slot::State, &[(card.id, state)])
                    .map_err(|error| format!("nothing was saved: {error}"))?;
            }
            Ok(answer)
        }
        Runs::Reader(reader) => Ok(Answer { text: reader(card, home, tool, arguments)?, state: None }),
        Runs::Nothing | Runs::Outside(_) | Runs::Host { .. } => Err("this card is not built in".into()),
    }
}
