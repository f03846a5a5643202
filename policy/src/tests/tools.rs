use wire::limits::TOOL_NAME_CHARS;

use super::*;
use crate::{testing::name, tools::*};

fn listed(world: &World, card: &str, now: Time) -> Vec<String> {
    let line = |peer: wire::host::Peer| {
        let way = [(peer.upstream, "<"), (peer.downstream, ">")].map(|(is, sign)| if is { sign } else { "" });
        let tools: Vec<_> = peer.tools.into_iter().map(|tool| tool.name).collect();
        format!("{}{} {}: {}", way.concat(), peer.name, peer.kind, tools.join(" "))
    };
    peers(&world.canvas, world.node(card), now).into_iter().map(line).collect()
}

#[test]
fn a_name_is_kept_up_to_the_limit_and_cut_to_it_beyond() {
    let public = |tool: &str| public_name(&name("srv"), tool);
    let longest = "a-b_".to_string() + &"n".repeat(TOOL_NAME_CHARS - 9);
    assert_eq!(public(&longest), format!("srv__{longest}"));
    assert_eq!(public(&(longest + "n")).len(), TOOL_NAME_CHARS);
}

#[test]
fn a_packages_tool_never_looks_like_a_servers() {
    let mut world = world();
    world
        .canvas
        .apply(Change::Pin { card: world.id("guest"), tools: vec![tool("_a__b", "1"), tool("c_", "1")] });
    world.canvas.hold(world.id("guest"), strings(&["c_"]));
    let views = world.node("guest").tools.views();
    assert_eq!(
        Vec::from_iter(views.iter().map(|it| (&*it.public_name, it.held))),
        [("tea_pot_a_b", false), ("tea_pot_c_", true)]
    );
}

#[test]
fn a_host_is_shown_only_the_tools_that_its_card_can_call() {
    let mut world = world();
    for (giver, wish) in [("srv", plain()), ("pad", read_only()), ("key", plain())] {
        world.connect("lead", giver, wish);
    }
    world.canvas.hide(world.id("srv"), strings(&["wipe"]));
    assert_eq!(
        listed(&world, "lead", NOW),
        [">srv server: srv__echo", ">pad pad: pad_read", ">key signer: "]
    );
    world.connect("agent", "pad", plain());
    assert!(listed(&world, "pad", NOW).is_empty());

    world.connect("pad", "guest", plain());
    world.connect("agent", "guest", briefly());
    grant_only(&mut world, "guest", &["read"]);
    assert_eq!(listed(&world, "guest", NOW), ["<pad pad: pad_read", "<agent external: "]);
    assert_eq!(listed(&world, "guest", LATER), ["<pad pad: pad_read"]);
}
