//! The decision on each flow between two cards. Calls are decided here, and the other flows in the modules below.

mod connections;
mod guests;
pub mod requests;

use wire::{
    canvas::Arrow,
    host::{PORT_MESSAGE, PORT_READ, PORT_REQUEST, USER_PREFIX},
    ids::{ArrowId, CardId},
    text,
    time::Time,
};

pub use self::{
    connections::{Passage, covers, dial, join, may_dial, may_stay_joined, may_stay_open, servers},
    guests::{Lack, folder, learn, notice},
};
use crate::{
    Canvas, Node,
    canvas::is_live,
    tools::{Entry, may_use},
};

/// One end of a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    User,
    Card(CardId),
}

/// Leave to deliver one message. Only this module can make one, and delivery uses it up.
#[derive(Debug, PartialEq)]
pub struct Permit {
    from: Party,
    to: Party,
    arrow: Option<ArrowId>,
}

impl Permit {
    pub fn from(&self) -> Party {
        self.from
    }

    pub fn to(&self) -> Party {
        self.to
    }

    /// The user needs none.
    pub fn arrow(&self) -> Option<ArrowId> {
        self.arrow
    }
}

/// Who calls which tool of which card.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub caller: Party,
    pub callee: CardId,
    /// The callee's own name for it.
    pub tool: String,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Allow(Route, Permit),
    /// The arrow allows it if the user does: see [`approved`].
    Ask(Route),
    Deny(Refusal),
}

#[derive(Debug, PartialEq)]
pub struct Refusal {
    /// The card that was meant, if there is one.
    pub callee: Option<CardId>,
    pub arrow: Option<ArrowId>,
    /// For the log and the user.
    pub reason: String,
    /// The caller cannot see this tool, and must not learn from the refusal whether it exists.
    pub unseen: bool,
}

impl Refusal {
    fn unseen(callee: Option<&Node>, arrow: Option<&Arrow>, reason: impl Into<String>) -> Self {
        Self {
            callee: callee.map(|node| node.card.id),
            arrow: arrow.map(|a| a.id),
            reason: reason.into(),
            unseen: true,
        }
    }

    fn seen(self) -> Self {
        Self { unseen: false, ..self }
    }
}

/// A card calls a tool by its public name. `card` is the target that it named, if any.
pub fn call(canvas: &Canvas, caller: &Node, tool: &str, card: Option<&str>, now: Time) -> Decision {
    let decide = || {
        let (callee, own_name, writes) = match card.filter(|_| is_port_call(tool)) {
            Some(name) => (named(canvas, caller, name)?, tool, tool != PORT_READ),
            None => resolve(canvas, caller, tool, card, now)
                .map(|(callee, entry)| (callee, entry.tool.name.as_str(), entry.writes))?,
        };
        let route =
            Route { caller: Party::Card(caller.card.id), callee: callee.card.id, tool: own_name.into() };
        let permit = approved(canvas, &route, now)?;
        let terms = permit.arrow.and_then(|id| canvas.arrow(id)).map(|arrow| &arrow.terms);
        let is_excused = |until: &Option<Time>| until.is_none_or(|until| now < until);
        let asks =
            terms.is_some_and(|terms| terms.ask && !terms.excused.get(&route.tool).is_some_and(is_excused));
        // What a community card may read, the user has decided with its permissions.
        Ok(if asks && (writes || !caller.is_guest()) {
            Decision::Ask(route)
        } else {
            Decision::Allow(route, permit)
        })
    };
    decide().unwrap_or_else(Decision::Deny)
}

/// A call that the user made, or said yes to. It is checked afresh, since the canvas may have changed.
pub fn approved(canvas: &Canvas, route: &Route, now: Time) -> Result<Permit, Refusal> {
    let permit = onward(canvas, route, now)?;
    let is_paused =
        |party| matches!(party, Party::Card(id) if canvas.node(id).is_some_and(|it| it.card.spec.paused));
    match canvas.node(route.callee) {
        Some(callee) if is_paused(permit.to) || is_paused(permit.from) => {
            let who = if is_paused(permit.to) { callee.name().as_str() } else { "the caller" };
            let reason = format!("{who} is paused; the user can end that with `quiver resume`");
            Err(Refusal { arrow: permit.arrow, ..Refusal::unseen(Some(callee), None, reason).seen() })
        }
        Some(callee) if callee.tools.hidden.contains(&route.tool) => Err(no_such_tool(callee)),
        Some(callee) if callee.tools.held.contains(&route.tool) => {
            let reason = format!(
                "{} has changed this tool since it was pinned; the user must review that in `quiver approvals`",
                callee.name()
            );
            Err(Refusal { arrow: permit.arrow, ..Refusal::unseen(Some(callee), None, reason).seen() })
        }
        _ => Ok(permit),
    }
}

/// A message from the caller of an open call, such as its cancellation.
pub fn onward(canvas: &Canvas, route: &Route, now: Time) -> Result<Permit, Refusal> {
    let callee =
        canvas.node(route.callee).ok_or_else(|| Refusal::unseen(None, None, "the card was removed"))?;
    let entry = || callee.tools.by_own_name(&route.tool).ok_or_else(|| no_such_tool(callee));
    let arrow = match route.caller {
        Party::User if is_user_call(callee, &route.tool) => None,
        Party::User => entry().map(|_| None)?,
        Party::Card(caller) if callee.is_guest() && is_port_call(&route.tool) => {
            Some(arrow_for_port(canvas, caller, callee, &route.tool, now)?.id)
        }
        Party::Card(caller) if is_user_call(callee, &route.tool) => {
            return Err(Refusal::unseen(canvas.node(caller), None, "only the user can make this call"));
        }
        Party::Card(caller) => Some(arrow_for(canvas, caller, callee, entry()?, now)?.id),
    };
    Ok(Permit { from: route.caller, to: Party::Card(route.callee), arrow })
}

/// A reply or a progress notice. Nothing comes back once the call itself would be refused.
pub fn back(canvas: &Canvas, route: &Route, now: Time) -> Result<Permit, Refusal> {
    onward(canvas, route, now).map(|Permit { from, to, arrow }| Permit { from: to, to: from, arrow })
}

fn arrow_for<'a>(
    canvas: &'a Canvas,
    caller: CardId,
    callee: &Node,
    entry: &Entry,
    now: Time,
) -> Result<&'a Arrow, Refusal> {
    let arrow = canvas.arrow_giving(caller, callee.card.id);
    let reason = match arrow {
        None => "there is no arrow",
        Some(arrow) if !is_live(arrow, now) => "the arrow has expired",
        Some(_) if !canvas.node(caller).is_some_and(|caller| may_use(caller, callee, entry)) => {
            "it lacks the permission"
        }
        Some(arrow) if entry.is_within(&arrow.terms) => return Ok(arrow),
        Some(arrow) if arrow.terms.tools.is_some() => "the arrow does not name this tool",
        Some(_) => "the arrow is read-only",
    };
    Err(Refusal::unseen(Some(callee), arrow, reason))
}

fn is_port_call(tool: &str) -> bool {
    [PORT_MESSAGE, PORT_REQUEST, PORT_READ].contains(&tool)
}

/// What the user tells a community card's host, such as its settings.
pub fn is_user_call(callee: &Node, tool: &str) -> bool {
    callee.is_guest() && tool.starts_with(USER_PREFIX)
}

/// Messages and requests go along an arrow, and so does the value that a read brings back.
fn arrow_for_port<'a>(
    canvas: &'a Canvas,
    caller: CardId,
    callee: &Node,
    call: &str,
    now: Time,
) -> Result<&'a Arrow, Refusal> {
    let (tail, head) = if call == PORT_READ { (callee.card.id, caller) } else { (caller, callee.card.id) };
    (canvas.arrow_between(tail, head))
        .filter(|arrow| is_live(arrow, now) && canvas.node(caller).is_some_and(Node::is_guest))
        .ok_or_else(|| Refusal::unseen(Some(callee), None, "no arrow points that way"))
}

fn named<'a>(canvas: &'a Canvas, caller: &Node, name: &str) -> Result<&'a Node, Refusal> {
    let missing =
        || Refusal::unseen(None, None, format!("there is no card named {:?}", text::clip(name, 80)));
    canvas.named(&caller.card.workspace, name).ok_or_else(missing)
}

fn resolve<'a>(
    canvas: &'a Canvas,
    caller: &'a Node,
    tool: &str,
    card: Option<&str>,
    now: Time,
) -> Result<(&'a Node, &'a Entry), Refusal> {
    let workspace = &caller.card.workspace;
    if let Some(name) = tool.split_once("__").map(|(alias, _)| alias).or(card) {
        let callee = named(canvas, caller, name)?;
        return Ok((callee, callee.tools.by_public_name(tool).ok_or_else(|| no_such_tool(callee))?));
    }
    let offer = |node: &'a Node| Some((node, node.tools.by_public_name(tool)?));
    let fits =
        |(arrow, node): (&Arrow, &'a Node)| offer(node).filter(|(_, entry)| entry.is_within(&arrow.terms));
    match canvas.gifts_with(caller, tool, now).into_iter().filter_map(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        // The call will be refused. This finds the likeliest card for the record to name.
        [] => (canvas.gifts(caller, now).find_map(|(_, node)| offer(node)))
            .or_else(|| {
                let mut offers = canvas.nodes_in(workspace).filter_map(offer);
                offers.next().filter(|_| offers.next().is_none())
            })
            .ok_or_else(|| Refusal::unseen(None, None, "there is no arrow to a card with this tool")),
        ref several => {
            let names: Vec<_> = several.iter().map(|(node, _)| node.name().as_str()).collect();
            let reason = format!("several cards have this tool; set `card` to one of: {}", names.join(", "));
            Err(Refusal::unseen(None, None, reason).seen())
        }
    }
}

fn no_such_tool(callee: &Node) -> Refusal {
    Refusal::unseen(Some(callee), None, format!("{} has no such tool", callee.name()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use wire::{canvas::Change, control::Wish};

    use super::*;
    use crate::testing::{NOW, World};

    fn verdict(world: &World, tool: &str, card: Option<&str>, now: Time) -> String {
        match call(&world.canvas, world.node("agent"), tool, card, now) {
            Decision::Allow(route, _) => format!("allow {}", world.canvas.node(route.callee).unwrap().name()),
            Decision::Ask(_) => "ask".into(),
            Decision::Deny(refusal) => refusal.reason,
        }
    }

    fn route(world: &World) -> Route {
        Route { caller: Party::Card(world.id("agent")), callee: world.id("srv"), tool: "echo".into() }
    }

    #[test]
    fn a_tool_is_reached_only_over_an_arrow() {
        let mut world = World::new();
        assert_eq!(verdict(&world, "srv__echo", None, NOW), "there is no arrow");
        world.connect("srv", "agent", Wish { ask: Some(false), ..Wish::default() });
        assert_eq!(verdict(&world, "srv__echo", None, NOW), "allow srv");
        assert_eq!(verdict(&world, "srv__other", None, NOW), "srv has no such tool");
        assert_eq!(verdict(&world, "echo", Some("srv"), NOW), "srv has no such tool");
        assert!(back(&world.canvas, &route(&world), NOW).is_ok());
        world.disconnect("agent", "srv");
        assert_eq!(verdict(&world, "srv__echo", None, NOW), "there is no arrow");
        assert!(back(&world.canvas, &route(&world), NOW).is_err());
        assert!(approved(&world.canvas, &route(&world), NOW).is_err());
    }

    #[test]
    fn third_party_tools_ask_until_excused() {
        let mut world = World::new();
        let mut arrow = world.connect("agent", "srv", Wish::default());
        assert_eq!(verdict(&world, "srv__echo", None, NOW), "ask");
        arrow.terms.excused.insert("echo".into(), Some(Time(NOW.0 + 5)));
        world.canvas.apply(Change::PutArrow(arrow));
        assert_eq!(verdict(&world, "srv__echo", None, Time(NOW.0 + 4)), "allow srv");
        assert_eq!(verdict(&world, "srv__wipe", None, NOW), "ask");
        assert_eq!(verdict(&world, "srv__echo", None, Time(NOW.0 + 5)), "ask");
    }

    #[test]
    fn each_narrowing_holds() {
        let mut world = World::new();
        world.connect("agent", "pad", Wish { read_only: true, ..Wish::default() });
        assert_eq!(verdict(&world, "pad_read", None, NOW), "allow pad");
        assert_eq!(verdict(&world, "pad_write", None, NOW), "the arrow is read-only");
        let lasts = Some(Duration::from_millis(5));
        world.connect(
            "agent",
            "srv",
            Wish { tools: Some(vec!["srv__echo".into()]), lasts, ..Wish::default() },
        );
        assert_eq!(verdict(&world, "srv__wipe", None, NOW), "the arrow does not name this tool");
        assert_eq!(verdict(&world, "srv__echo", None, Time(NOW.0 + 4)), "ask");
        assert_eq!(verdict(&world, "srv__echo", None, Time(NOW.0 + 5)), "the arrow has expired");
    }

    #[test]
    fn the_card_may_be_left_out_when_only_one_fits() {
        let mut world = World::new();
        world.connect("agent", "pad", Wish::default());
        world.connect("agent", "pad2", Wish { read_only: true, ..Wish::default() });
        assert_eq!(verdict(&world, "pad_write", None, NOW), "allow pad");
        assert!(verdict(&world, "pad_read", None, NOW).ends_with("one of: pad, pad2"));
        assert_eq!(verdict(&world, "pad_read", Some("pad2"), NOW), "allow pad2");
    }

    #[test]
    fn a_held_tool_is_refused_and_its_neighbours_are_not() {
        let mut world = World::new();
        world.connect("agent", "srv", Wish { ask: Some(false), ..Wish::default() });
        world.canvas.hold(world.id("srv"), ["echo".into()].into());
        assert!(verdict(&world, "srv__echo", None, NOW).contains("has changed this tool"));
        assert_eq!(verdict(&world, "srv__wipe", None, NOW), "allow srv");
    }
}
