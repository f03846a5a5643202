//! Every method of protocol 1: its parameters, what it needs, and how often it may be called.

use serde_json::{Value, json};
use wire::grant::*;

use super::{Protocol as P, envelope::Request, error::Answer, rate::Rate, shapes::*};
use crate::manifest::permission::{self, CLIPBOARD_WRITE};

pub(super) const EVENTS: &str = "host.ping lifecycle.visibility lifecycle.suspend lifecycle.expanded \
    lifecycle.resized settings.changed theme.changed i18n.changed permissions.changed ui.menu ports.message \
    ports.request ports.peersChanged tools.call tools.cancel net.chunk fs.changed storage.changed agents.status \
    agents.turn agents.changed agents.output";
const TOPICS: &str = "agents.status agents.turn agents.changed agents.output storage.changed";
const ICONS: &str = "academic-cap arrow-path beaker bell bolt book-open bug-ant calendar camera chart-bar chart-pie \
    chat-bubble-left-right check-circle clock cloud code-bracket command-line cpu-chip cube currency-dollar \
    document-text exclamation-triangle film fire flag folder globe-alt heart inbox key light-bulb link list-bullet \
    map megaphone moon musical-note newspaper paper-airplane pause photo play puzzle-piece rocket-launch server \
    shield-check signal sparkles star stop sun table-cells tag trash trophy users wrench-screwdriver";
const MIB: usize = 1 << 20;

pub(super) struct Method {
    pub(super) name: &'static str,
    pub(super) serve: fn(&mut P, &Request) -> Answer,
    /// Made at each call, so that an idle card holds no schemas.
    pub(super) params: fn() -> Value,
    /// One of these is enough.
    pub(super) permissions: &'static [&'static str],
    pub(super) needs_sight: bool,
    /// With the name under which the calls are counted.
    pub(super) rate: Option<(&'static str, Rate)>,
}

const fn method(name: &'static str, serve: fn(&mut P, &Request) -> Answer, params: fn() -> Value) -> Method {
    Method { name, serve, params, permissions: &[], needs_sight: false, rate: None }
}

impl Method {
    const fn needs(self, permissions: &'static [&'static str]) -> Self {
        Self { permissions, ..self }
    }

    const fn in_sight(self) -> Self {
        Self { needs_sight: true, ..self }
    }

    const fn per_minute(self, calls: usize) -> Self {
        Self { rate: Some((self.name, Rate { calls, span_ms: 60_000 })), ..self }
    }

    const fn per_second(self, calls: usize, counted_as: &'static str) -> Self {
        Self { rate: Some((counted_as, Rate { calls, span_ms: 1000 })), ..self }
    }

    const fn apart(self, span_ms: u64) -> Self {
        Self { rate: Some((self.name, Rate { calls: 1, span_ms })), ..self }
    }
}

#[rustfmt::skip]
pub(super) const METHODS: &[Method] = &[
    method("host.ready", P::ready, || object([("sdkVersion", text(1, 32)), ("protocol", at_least(1))])),
    method("host.capabilities", P::capabilities, nothing),
    method("host.log", P::log, || object([("level", one_of("debug info warn error")), ("message", text(0, 2000))]))
        .per_second(50, "host.log"),
    method("host.pong", P::pong, || object([("seq", at_least(0))])),
    method("events.subscribe", P::subscribe, || {
        object([("topics", set(one_of(TOPICS), 8)), ("agentIds?", list(id(), 0, 64))])
    }),
    method("events.unsubscribe", P::unsubscribe, || object([("topics", list(one_of(TOPICS), 1, 8))])),

    method("card.getInfo", P::get_info, nothing),
    method("card.setTitle", P::set_title, || object([("title", or_null(text(0, 120)))])).per_minute(30),
    method("card.setStatus", P::set_status, || {
        object([("text?", or_null(text(0, 80))), ("tone?", tone()), ("busy?", flag())])
    }).per_minute(120),
    method("card.setBadge", P::set_badge, || {
        object([("count?", or_null(whole(0, 1_000_000))), ("text?", or_null(text(0, 12))), ("tone?", tone())])
    }).per_minute(120),
    method("card.setOverview", P::set_overview, || object([
        ("primary?", or_null(text(0, 160))),
        ("secondary?", or_null(text(0, 160))),
        ("progress?", or_null(json!({"type": "number", "minimum": 0, "maximum": 1}))),
        ("icon?", or_null(one_of(ICONS))),
        ("tone?", tone()),
    ])).per_minute(120),
    method("card.attention", P::attention, || {
        object([("level", one_of("none info needs-input")), ("message?", text(0, 160))])
    }).apart(10_000),
    method("card.requestResize", P::resize, || object([("w", whole(1, 10_000)), ("h", whole(1, 10_000))])).apart(500),
    method("card.openLink", P::open_link, || object([("url", uri(2048))])).in_sight(),
    method("card.focus", P::focus, || object([("cardId", id())])).in_sight().apart(5000),
    method("card.spawn", P::spawn, || object([
        ("kind", one_of("self note todo kanban sticky")),
        ("title?", text(0, 120)),
        ("connect?", flag()),
        ("init?", any()),
    ])).needs(&[CANVAS_SPAWN]).per_minute(4),

    method("ui.toast", P::toast, || {
        object([("message", text(1, 280)), ("tone?", tone()), ("durationMs?", whole(1000, 15_000))])
    }).apart(2000),
    method("ui.confirm", P::confirm, || object([
        ("title", text(1, 120)),
        ("message", text(0, 1000)),
        ("confirmLabel?", text(1, 40)),
        ("cancelLabel?", text(1, 40)),
        ("tone?", one_of("default danger")),
    ])).in_sight().per_minute(10),
    method("ui.setMenu", P::set_menu, || object([("items", list(menu_item(), 0, 12))])).per_minute(30),
    method("clipboard.writeText", P::copy, || object([("text", text(0, MIB))]))
        .needs(&[CLIPBOARD_WRITE]).apart(1000),

    method("settings.get", P::get_settings, nothing),
    method("settings.set", P::set_settings, || {
        object([("values", map(json!({"type": ["string", "number", "boolean"]}), 40))])
    }).per_minute(60),
    method("settings.open", P::open_settings, nothing).in_sight(),

    method("storage.get", P::storage_get, || object([scope(), key()])),
    method("storage.set", P::storage_set, || object([scope(), key(), ("value", any())])),
    method("storage.delete", P::storage_delete, || object([scope(), key()])),
    method("storage.keys", P::storage_keys, || object([scope(), ("prefix?", text(0, 256))])),
    method("storage.clear", P::storage_clear, || object([scope()])),
    method("storage.usage", P::storage_usage, || object([scope()])),

    method("theme.get", P::get_theme, nothing),
    method("i18n.get", P::get_i18n, nothing),
    method("workspace.get", P::get_workspace, nothing),
    method("permissions.list", P::list_permissions, nothing),
    method("permissions.request", P::request_permissions, || object([("ids", set(permission(), 13))]))
        .in_sight().apart(5000),

    method("agents.list", P::list_agents, nothing).needs(&[AGENTS_READ]),
    method("agents.get", P::list_agents, || object([agent()])).needs(&[AGENTS_READ]),
    method("agents.readScreen", P::read_screen, || object([agent(), ("lines?", whole(1, 500))]))
        .needs(&[AGENTS_OUTPUT]),
    method("agents.lastReply", P::last_reply, || object([agent()])).needs(&[AGENTS_OUTPUT]),
    method("agents.prompt", P::prompt, || {
        object([agent(), ("text", text(1, 20_000)), ("submit?", flag()), ("whenBusy?", one_of("queue send fail"))])
    }).needs(&[AGENTS_PROMPT]).per_minute(6),
    method("agents.usage", P::agent_usage, agent_span).needs(&[USAGE_READ]).per_minute(60),
    method("agents.timeline", P::agent_timeline, agent_span).needs(&[USAGE_READ]).per_minute(60),
    method("usage.summary", P::usage_summary, || object([("period", one_of("today 7d 30d"))]))
        .needs(&[USAGE_READ]).per_minute(6),
    method("terminals.run", P::run_command, || {
        object([agent(), ("command", text(1, 20_000)), ("timeoutMs?", whole(1000, 120_000))])
    }).needs(&[TERMINALS_WRITE]).per_minute(30),
    method("terminals.write", P::type_text, || object([agent(), ("text", text(1, 20_000)), ("submit?", flag())]))
        .needs(&[TERMINALS_WRITE]).per_minute(60),

    method("ports.describe", P::describe_ports, nothing),
    method("ports.peers", P::list_peers, nothing),
    method("ports.emit", P::emit, || object([("port", port()), ("data", any())])).per_second(20, "ports"),
    method("ports.send", P::send, || object([("to", id()), ("port", port()), ("input?", port()), ("data", any())]))
        .per_second(20, "ports"),
    method("ports.request", P::request_port, || {
        object([("to", id()), ("input", port()), ("data", any()), ("timeoutMs?", whole(100, 120_000))])
    }),
    method("ports.respond", P::respond_to_port, || {
        object([("requestId", id()), ("data?", any()), ("error?", text(0, 1000))])
    }),
    method("ports.read", P::read_port, || object([("from", id()), ("port", port())])),

    method("tools.respond", P::respond_to_tool, || {
        object([("callId", id()), ("result?", tool_result()), ("error?", text(0, 4000))])
    }),
    method("tools.progress", P::tool_progress, || object([("callId", id()), ("message", text(1, 200))])).apart(250),
    method("tools.setEnabled", P::enable_tool, || object([("tool", text(1, 40)), ("enabled", flag())]))
        .per_minute(30),

    method("net.fetch", P::net, || object([
        ("url", uri(8192)),
        ("method?", one_of("GET HEAD POST PUT PATCH DELETE")),
        ("headers?", map(text(0, 8192), 64)),
        ("body?", text(0, in_base64(5 * MIB))),
        ("bodyEncoding?", one_of("text base64")),
        ("responseType?", one_of("text json base64 stream")),
        ("timeoutMs?", whole(1000, 120_000)),
        ("requestId?", text(1, 64)),
    ])).needs(&[NETWORK, NETWORK_LOCAL]).per_minute(120),
    method("net.abort", P::net, || object([("requestId", text(1, 64))])).needs(&[NETWORK, NETWORK_LOCAL]),

    method("fs.stat", P::files, || object([path()])).needs(&[FS_READ]),
    method("fs.list", P::files, || object([path(), ("recursive?", flag()), ("maxEntries?", whole(1, 5000))]))
        .needs(&[FS_READ]),
    method("fs.read", P::files, || {
        object([path(), ("encoding?", one_of("utf8 base64")), ("maxBytes?", whole(1, 10 << 20))])
    }).needs(&[FS_READ]),
    method("fs.write", P::files, || object([
        path(),
        ("data", text(0, in_base64(10 * MIB))),
        ("encoding?", one_of("utf8 base64")),
        ("createDirs?", flag()),
        ("ifMtimeMs?", number()),
    ])).needs(&[FS_WRITE]),
    method("fs.mkdir", P::files, || object([path()])).needs(&[FS_WRITE]),
    method("fs.trash", P::files, || object([path()])).needs(&[FS_WRITE]).per_minute(60),
    method("fs.watch", P::files, || object([path(), ("recursive?", flag())])).needs(&[FS_READ]),
    method("fs.unwatch", P::files, || object([("watchId", id())])).needs(&[FS_READ]),
];

type Member = (&'static str, Value);

fn scope() -> Member {
    ("scope", one_of("instance package"))
}

fn key() -> Member {
    ("key", text(1, 256))
}

fn agent() -> Member {
    ("agentId", id())
}

fn path() -> Member {
    ("path", text(0, 1024))
}

fn port() -> Value {
    text(1, 32)
}

fn permission() -> Value {
    json!({"enum": permission::ALL.iter().map(|known| known.id).collect::<Vec<_>>()})
}

fn tone() -> Value {
    one_of("default accent success warning danger")
}

fn in_base64(bytes: usize) -> usize {
    (4 * bytes).div_ceil(3) + 4
}

fn agent_span() -> Value {
    let time = || whole(0, 8_640_000_000_000);
    object([agent(), ("since", time()), ("until?", time())])
}

fn menu_item() -> Value {
    object([
        ("id", text(1, 64)),
        ("label", text(1, 60)),
        ("icon?", one_of(ICONS)),
        ("tone?", one_of("default danger")),
        ("disabled?", flag()),
    ])
}

fn tool_result() -> Value {
    let words = object([("type", one_of("text")), ("text", text(0, MIB))]);
    let image = object([("type", one_of("image")), ("data", text(1, MIB)), ("mimeType", image_type())]);
    object([("content", list(json!({"anyOf": [words, image]}), 1, 16)), ("isError?", flag())])
}
