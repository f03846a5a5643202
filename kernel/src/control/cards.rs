//! Requests about cards that take more than one step.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::PermissionsExt,
    sync::Arc,
};

use policy::{decide::Party, edit};
use wire::{
    canvas::Card,
    control::{CardRef, Connected, NewCard, Wish},
    host::{BUILTIN_PATH, THIRD_PARTY_PATH},
    ids::{CardId, Name},
    kind::Gift,
    view::{CardView, Endpoint, Problem, State, Status},
};

use super::{
    checks::{check_folder, check_paths_aside, check_secrets},
    lookout::Trouble,
};
use crate::{
    Shared, blocking,
    keeper::Order,
    router::{Effects, Origin},
};

pub(super) async fn find(shared: &Shared, card: CardRef) -> Result<Card, String> {
    shared.router.with(move |router| Ok(edit::find(&router.canvas, &card)?.card.clone())).await
}

pub(super) async fn status(
    shared: Arc<Shared>,
    workspace: Option<Name>,
    measure: bool,
) -> Result<Status, String> {
    let status = shared.router.with(move |router| match router.is_stopping {
        true => Err("the kernel is stopping; try again".into()),
        false => Ok(router.status(workspace.as_ref())),
    });
    let (mut status, cells) = status.await?;
    let folders = Vec::from_iter(status.cards.iter().filter_map(|card| card.path.clone()));
    let found = shared.lookout.look(&folders, check_folder).await;
    for (card, outcome) in status.cards.iter_mut().filter(|card| card.path.is_some()).zip(found) {
        if let Err(Trouble { reason, hint }) = outcome {
            (card.state, card.problem) =
                (State::Failed, Some(Problem { reason, hint: Some(hint.into()), stderr: String::new() }));
        }
    }
    blocking(move || {
        for (card, cell) in status.cards.iter_mut().zip(cells) {
            if let Some(cell) = cell.upgrade().filter(|_| measure) {
                (card.usage, card.ports) = (Some(cell.sandbox.usage()), cell.ports());
            } else if measure && card.confinement.is_some() {
                card.usage = Some(confine::host_usage(&card.host_pids));
            }
        }
        if measure {
            status.vault = shared.vault.describe();
        }
        Ok(status)
    })
    .await
}

pub(crate) async fn add(shared: Arc<Shared>, new: NewCard, origin: Origin) -> Result<CardView, String> {
    let NewCard { card, kind, spec, secrets, arrows, .. } = new;
    let spec = check_paths_aside(spec, &shared.home).await?;
    let secrets = check_secrets(&spec, secrets)?;
    let drafted = shared.router.with(move |router| {
        let mut card = router.draft(card, kind, spec)?;
        if card.spec.program.is_none()
            && router.canvas.kind(&card.kind).is_some_and(|kind| kind.takes.contains(&Gift::Tools))
        {
            card.spec.port = Some(free_port(&router.canvas)?);
        }
        Ok(card)
    });
    let card = drafted.await?;
    let (id, keeper) = (card.id, shared.clone());
    let stored = blocking(move || {
        // An id that a crash left unused is given out again, and the new card must inherit nothing.
        erase(&keeper, id)?;
        secrets.iter().try_for_each(|(name, value)| keeper.vault.put(id, name, value))
    });
    let added = async {
        stored.await?;
        shared.router.with(|router| router.add_card(card, arrows, origin)).await
    };
    if let Err(reason) = added.await {
        let _ = blocking(move || erase(&shared, id)).await;
        return Err(reason);
    }
    settled(&shared, id).await
}

/// A port below the range that outgoing connections use, so that it is likely to be free at every start.
fn free_port(canvas: &policy::Canvas) -> Result<u16, String> {
    for _ in 0..100 {
        let port = 24_000 + u16::from_le_bytes(crate::random()?) % 8_000;
        if canvas.nodes().all(|node| node.card.spec.port != Some(port))
            && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
        {
            return Ok(port);
        }
    }
    Err("cannot listen on 127.0.0.1; check that the loopback interface is up".into())
}

/// Waits until the card is ready, or its start has failed.
pub(super) async fn settled(shared: &Shared, card: CardId) -> Result<CardView, String> {
    let mut state = shared.router.with(move |router| Ok(router.presence(card)?.state.subscribe())).await?;
    loop {
        let _ = state.wait_for(|state| *state != State::Starting).await;
        let view = shared.router.with(move |router| {
            let view = router.canvas.node(card).and_then(|node| router.card_view(node));
            let is_between_starts = !router.presence(card)?.failing;
            Ok(view.filter(|view| {
                view.state == State::Ready || !is_between_starts || view.state == State::Failed
            }))
        });
        match view.await? {
            Some(view) if view.state != State::Starting => return Ok(view),
            _ => drop(state.changed().await),
        }
    }
}

/// The same, where a failure is an error.
pub(super) async fn ready(shared: &Shared, card: CardId) -> Result<(), String> {
    let view = settled(shared, card).await?;
    match view.problem.filter(|_| view.state != State::Ready) {
        Some(problem) => {
            Err(format!("{} is not running: {}; `quiver status` says more", view.name, problem.reason))
        }
        None => Ok(()),
    }
}

pub(super) async fn restart(shared: &Shared, card: CardRef) -> Result<CardView, String> {
    let id = find(shared, card).await?.id;
    let mut effects = Effects::default();
    let order = Order::Restart("the user restarted it", effects.ticket());
    shared.router.run(move |router| router.order(id, order)).await;
    effects.settled().await;
    settled(shared, id).await
}

/// `by` is the card that removes it, unless the user does.
pub(crate) async fn remove(
    shared: Arc<Shared>,
    card: CardRef,
    by: Option<CardId>,
) -> Result<Vec<String>, String> {
    let found = find(&shared, card.clone()).await?;
    if let Some(reason) = &found.spec.guarded {
        return Err(format!("{} was not removed: {reason}", found.name));
    }
    crate::meter::read(&shared, found.id).await;
    let (id, effects) = shared
        .router
        .with(move |router| router.remove_card(&card, by.map_or(Party::User, Party::Card)))
        .await?;
    let mut said = effects.settled().await;
    shared.router.run(move |router| router.ledger.forget_secrets(id)).await;
    if found.spec.package.is_some() {
        crate::packages::sweep(&shared);
    }
    said.extend(blocking(move || erase(&shared, id)).await.err());
    Ok(said)
}

/// Removes those of the temporary cards that pass the test, newest first.
pub(crate) async fn remove_temporary(shared: &Arc<Shared>, test: impl Fn(CardId) -> bool) {
    let cards = shared.router.with(|router| {
        let cards = router.canvas.nodes().map(|node| &node.card).filter(|card| card.spec.temporary);
        Ok(cards.cloned().collect::<Vec<_>>())
    });
    let mut cards = cards.await.unwrap_or_default();
    cards.retain(|card| test(card.id));
    while let Some(Card { workspace, name, .. }) = cards.pop() {
        let _ = remove(shared.clone(), CardRef { workspace, name }, None).await;
    }
}

/// Deletes a card's private home and its secrets. None of its processes may be left.
pub(super) fn erase(shared: &Shared, card: CardId) -> Result<(), String> {
    let home = shared.home.card(card);
    if home.exists() && fs::remove_dir_all(&home).is_err() {
        // Some tools make their caches read-only.
        let mut folders = vec![home.clone()];
        while let Some(folder) = folders.pop() {
            let _ = fs::set_permissions(&folder, PermissionsExt::from_mode(0o700));
            let inside = fs::read_dir(&folder).into_iter().flatten().flatten();
            folders.extend(
                inside
                    .filter(|item| item.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|item| item.path()),
            );
        }
    }
    let deleted = if home.exists() { fs::remove_dir_all(&home) } else { Ok(()) };
    shared.vault.forget(card)?;
    deleted.map_err(|error| format!("its home {} could not be deleted: {error}", home.display()))
}

pub(super) async fn connect(
    shared: &Shared,
    from: CardRef,
    to: Name,
    wish: Wish,
    preview: bool,
) -> Result<Connected, String> {
    for name in [&from.name, &to] {
        let card = find(shared, CardRef { workspace: from.workspace.clone(), name: name.clone() }).await?;
        if let Some(folder) = card.spec.folder {
            blocking(move || check_folder(&folder)).await?;
        }
    }
    let (mut connected, effects) =
        shared.router.with(move |router| router.connect(&from, to, &wish, preview)).await?;
    effects.settled().await;
    let gainer = find(
        shared,
        CardRef { workspace: connected.arrow.workspace.clone(), name: connected.arrow.from.clone() },
    )
    .await?
    .id;
    connected.restart_owed =
        shared.router.with(move |router| Ok(router.presence(gainer)?.restart_owed)).await?;
    Ok(connected)
}

pub(super) async fn endpoint(shared: &Arc<Shared>, named: CardRef, renew: bool) -> Result<Endpoint, String> {
    let mut card = find(shared, named.clone()).await?;
    let outside_only = || {
        format!("{} has no endpoint; `quiver add agent NAME --external` makes an agent with one", named.name)
    };
    let (id, mut port) = (card.id, card.spec.port.ok_or_else(outside_only)?);
    if renew {
        let moved = shared.router.with(move |router| {
            let port = free_port(&router.canvas)?;
            card.spec.port = Some(port);
            router.change_card(card, "its token and address were renewed").map(|_| port)
        });
        port = moved.await?;
        shared.lasting_token(id, true).await?;
        restart(shared, named).await?;
    }
    ready(shared, id).await?;
    let url = |path| format!("http://127.0.0.1:{port}{path}");
    Ok(Endpoint {
        url: url(BUILTIN_PATH),
        third_party_url: url(THIRD_PARTY_PATH),
        token: shared.lasting_token(id, false).await?,
    })
}
