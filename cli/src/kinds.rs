//! Every kind of card.

use std::os::fd::OwnedFd;

use wire::{
    canvas::Card,
    home::Home,
    kind::{Console, Gift, Kind, Role, Runs, Tools},
};

pub(crate) fn all() -> Vec<Kind> {
    let mcp = Kind {
        runs: Runs::Host {
            role: Role::Mcp,
            console: Console::Pipes,
            prepare: Some(crate::server::launch::prepare),
        },
        gives: Some(Gift::Tools),
        takes: &[Gift::Folder, Gift::Site],
        tools: Tools::ThirdParty,
        ..Kind::named("mcp")
    };
    let agent = agent_host::agent::kind(agent_host::adapter::prepare);
    [
        mcp,
        agent,
        agent_host::terminal::kind(),
        browser_host::kind(),
        card_host::kind(load_card),
        crate::skill::kind(),
    ]
    .into_iter()
    .chain(cards::kinds())
    .collect()
}

fn load_card(card: &Card, home: &Home) -> Result<OwnedFd, String> {
    let package = card.spec.package.as_ref().ok_or("it has no package")?;
    card_host::pack::write(catalog::store::read(home, &package.hash).map_err(|error| error.0)?.files())
}
