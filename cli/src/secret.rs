//! `quiver secret`: gives one of a card's secrets another value.

use wire::{
    control::{Request, Response},
    credential::TOKEN,
    ids::Name,
    link::Frame,
};

use crate::{
    Result,
    add::secrets,
    output,
    session::{Session, unexpected},
};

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
    let value = secrets::read(&[format!("{name} of {card}")])?.concat();
    if value.is_empty() {
        return Err("nothing was changed".into());
    }
    let request = Frame::new(Request::Secret { card: session.card(card.clone()), name }, value);
    let Response::Said(mut said) = session.connect().await?.ask(request).await?.header else {
        return Err(unexpected());
    };
    said.push(format!("a running program gets it with `{}`", session.command(&format!("restart {card}"))));
    session.said(&said)
}
