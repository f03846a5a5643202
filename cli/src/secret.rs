//! `quiver secret` and `token`: another value for one of a card's secrets.

use wire::{control::Request, credential::TOKEN, ids::Name, link::Frame};

use crate::{Result, add::secrets, output, session::Session};

pub(crate) async fn replace(session: &Session, card: Name, name: String) -> Result<()> {
    let view = session.find(&card).await?;
    if !view.secrets.contains(&name) {
        let has = match (&view.credential, &view.secrets[..]) {
            (Some(_), _) => format!("its secret is {TOKEN}"),
            (None, []) => "it has none".into(),
            (None, names) => format!("it has {}", output::joined(names, ", ")),
        };
        if view.credential.is_none() || name != TOKEN {
            return Err(format!("{card} has no secret named {name}; {has}").into());
        }
    }
    let mut said = enter(session, &card, &name, format!("{name} of {card}")).await?;
    said.push(format!("a running program gets it with `{}`", session.command(&format!("restart {card}"))));
    session.said(&said)
}

pub(crate) async fn replace_token(session: &Session, site: Name) -> Result<()> {
    if session.lookup(&site).await?.is_none_or(|card| card.credential.is_none()) {
        let add = session.command("add site NAME HOST --token");
        return Err(format!("there is no site with a token named {site}; `{add}` makes one").into());
    }
    enter(session, &site, TOKEN, crate::credential::label(&site)).await?;
    session.show(&site, || output::line(format_args!("{site} uses the new token from its next request on")))
}

/// Asks for the value by `label`, and stores it.
async fn enter(session: &Session, card: &Name, name: &str, label: String) -> Result<Vec<String>> {
    let value = secrets::read(&[label])?.concat();
    if value.is_empty() {
        return Err("nothing was changed".into());
    }
    let request = Request::Secret { card: session.card(card.clone()), name: name.into() };
    session.hear(Frame::new(request, value)).await
}
