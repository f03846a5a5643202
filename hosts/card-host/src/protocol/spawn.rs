//! The cards that a card adds beside itself.

use serde_json::json;
use wire::{
    ask::{Ask, Made, Wanted},
    text::is_invisible,
};

use super::{
    Protocol,
    envelope::{Request, too_large},
    error::{Answer, Code, result},
    kernel::parse,
};

const INIT_BYTES: usize = 60 << 10;

impl Protocol {
    pub(super) fn spawn(&mut self, request: &Request) -> Answer {
        let (kind, title) = (request.text("kind"), request.text("title"));
        let is_own = kind == "self";
        let words =
            title.split(|c: char| !c.is_alphanumeric() || is_invisible(c)).filter(|word| !word.is_empty());
        let stem: String = words.collect::<Vec<_>>().join("-").chars().take(40).collect();
        let mut wanted = Wanted {
            kind: if is_own { self.card.kind.clone() } else { kind.into() },
            name: stem.parse().ok().or_else(|| is_own.then(|| self.card.name.clone())),
            apart: request.params["connect"] == false,
            ..Wanted::default()
        };
        if is_own {
            wanted.options.insert("title".into(), title.into());
            match request.params.get("init").map(|_| request.raw("init")) {
                Some(init) if init.len() > INIT_BYTES => {
                    return Err(too_large("new card's `init`", INIT_BYTES));
                }
                init => wanted.options.extend(init.map(|init| ("init".into(), init.into()))),
            }
        }
        self.ask_for(request.id, Ask::Spawn(wanted), "", |_, made| {
            let id = parse::<Made>(&made)?
                .id
                .ok_or(Code::Unavailable.because("Only the user can add that card."))?;
            result(json!({"cardId": id.0.to_string()}))
        })
    }
}
