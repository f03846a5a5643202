//! The cards that another card may spawn without asking. This runs in the kernel's process.

use wire::{
    ask::Wanted,
    canvas::{Card, Spec},
    home::Home,
};

/// The spec of the wanted card, or nothing if only the user can add it.
pub(crate) fn draft(_: &Home, maker: &Card, wanted: &Wanted) -> Result<Option<Spec>, String> {
    let Spec { package, grants, .. } = maker.spec.clone();
    match wanted.kind.as_str() {
        "note" | "todo" | "kanban" | "sticky" => Ok(Some(Spec::default())),
        "card" if maker.kind == "card" => {
            Ok(Some(Spec { package, grants, settings: wanted.options.clone(), ..Spec::default() }))
        }
        kind => Err(format!("{} cannot spawn a card of the kind {kind:?}", maker.name)),
    }
}
