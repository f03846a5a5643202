//! Every kind of card.

use wire::kind::{Console, Gift, Kind, Role, Runs, Tools};

pub(crate) fn all() -> Vec<Kind> {
    let mcp = Kind {
        runs: Runs::Host {
            role: Role::Mcp,
            console: Console::Pipes,
            prepare: Some(crate::server::launch::prepare),
        },
        gives: Some(Gift::Tools),
        takes: &[Gift::Folder, Gift::Site, Gift::Key],
        tools: Tools::ThirdParty,
        ..Kind::named("mcp")
    };
    let agent = agent_host::agent::kind(agent_host::adapter::prepare);
    [
        mcp,
        agent,
        agent_host::terminal::kind(),
        browser_host::kind(),
        card_host::kind(crate::card::load),
        crate::skill::kind(),
    ]
    .into_iter()
    .chain(cards::kinds())
    .collect()
}
