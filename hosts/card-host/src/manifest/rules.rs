//! The rules of a manifest that `shape.json` cannot state.

use std::collections::BTreeSet;

use serde_json::Value;
use wire::grant::NETWORK;

use super::{
    APP_VERSION, Code, HostPattern, Manifest, Mode, Port, Problem, SettingType, Text, VALUE_TYPES, names,
    permission, port, schema, text,
};

/// Whether text may have tabs and line feeds.
const PROSE: bool = true;
const LINE: bool = false;

#[derive(Default)]
struct Found(Vec<Problem>);

pub(super) fn problems(manifest: &Manifest) -> Vec<Problem> {
    let mut found = Found::default();
    found.identity(manifest);
    found.files_and_sizes(manifest);
    found.permissions(manifest);
    found.settings(manifest);
    found.ports("/ports/inputs", &manifest.ports.inputs, true);
    found.ports("/ports/outputs", &manifest.ports.outputs, false);
    found.tools(manifest);
    found.0
}

pub(super) fn warnings(manifest: &Manifest) -> Vec<Problem> {
    let mut found = Found::default();
    let shown =
        manifest.display_name.wordings().into_iter().map(|(step, t)| (format!("/displayName{step}"), t));
    for (at, name) in shown.chain(manifest.author.iter().map(|a| ("/author/name".into(), a.name.as_str()))) {
        let message = "claims to be NeuroSquad's, official or verified; anyone can write that";
        found.unless(!names::claims_authority(name), at, message);
    }
    for (side, ports) in [("inputs", &manifest.ports.inputs), ("outputs", &manifest.ports.outputs)] {
        for (index, port) in ports.iter().enumerate() {
            if let Some(owner) = port::owner(&port.r#type).filter(|owner| *owner != manifest.name) {
                found.add(format!("/ports/{side}/{index}/type"), format!("is a type of the package {owner}"));
            }
        }
    }
    found.0
}

impl Found {
    fn add(&mut self, at: impl Into<String>, message: impl Into<String>) {
        self.0.push(Problem::new(Code::Semantic, at, message));
    }

    fn unless(&mut self, met: bool, at: impl Into<String>, message: &str) {
        if !met {
            self.add(at, message);
        }
    }

    /// As `unless`, for a rule about how a string is spelt.
    fn spelt(&mut self, met: bool, at: impl Into<String>, like: &str) {
        if !met {
            self.0.push(Problem::new(Code::Schema, at, format!("must be {like}")));
        }
    }

    fn plain(&mut self, at: impl Into<String>, text: &str, prose: bool) {
        if let Some(character) = text::unseen(text, prose) {
            self.add(at, format!("holds the control or invisible character U+{:04X}", u32::from(character)));
        }
    }

    fn text<'a>(&mut self, at: &str, text: impl Into<Option<&'a Text>>, prose: bool) {
        for (step, wording) in text.into().map(Text::wordings).unwrap_or_default() {
            self.plain(format!("{at}{step}"), wording, prose);
        }
    }

    fn identity(&mut self, manifest: &Manifest) {
        let like = "lower-case letters, digits and hyphens, starting with a letter";
        self.spelt(names::is_word(&manifest.name, '-'), "/name", like);
        self.unless(!names::is_reserved(&manifest.name), "/name", "is reserved; choose another name");
        self.spelt(names::is_version(&manifest.version), "/version", "a version like 1.0.0");
        if let Some(wanted) = manifest.min_app_version.as_deref() {
            self.spelt(names::is_version(wanted), "/minAppVersion", "a version like 0.1.200");
            if names::version_numbers(wanted) > names::version_numbers(APP_VERSION) {
                let message = format!("the card needs NeuroSquad {wanted}, and Quiver matches {APP_VERSION}");
                self.0.push(Problem::new(Code::Protocol, "/minAppVersion", message));
            }
        }
        self.text("/displayName", &manifest.display_name, LINE);
        self.text("/description", &manifest.description, PROSE);
        let author = manifest.author.as_ref();
        for (at, text) in [("/author/name", author.map(|a| &a.name)), ("/license", manifest.license.as_ref())]
        {
            self.plain(at, text.map_or("", String::as_str), LINE);
        }
        for (at, url) in
            [("/author/url", author.and_then(|a| a.url.as_ref())), ("/homepage", manifest.homepage.as_ref())]
        {
            self.spelt(url.is_none_or(|url| url.starts_with("https://")), at, "an https:// address");
            self.plain(at, url.map_or("", String::as_str), LINE);
        }
        for (index, keyword) in manifest.keywords.iter().enumerate() {
            self.plain(format!("/keywords/{index}"), keyword, LINE);
        }
    }

    fn files_and_sizes(&mut self, manifest: &Manifest) {
        let icon = manifest.icon.iter().map(|icon| ("/icon", icon, [".png", ".webp"]));
        for (at, path, [one, other]) in icon.chain([("/entry", &manifest.entry, [".html", ".htm"])]) {
            let lower = path.to_ascii_lowercase();
            match names::path_fault(path) {
                Some(fault) => self.add(at, fault),
                None if lower.ends_with(one) || lower.ends_with(other) => {}
                None => self.add(at, format!("must end in {one} or {other}")),
            }
        }
        let (min, usual, max) = (manifest.card.min_size, manifest.card.default_size, manifest.card.max_size);
        for (axis, min, usual, max) in [("w", min.w, usual.w, max.w), ("h", min.h, usual.h, max.h)] {
            if !(min..=max).contains(&usual) {
                let message = format!("is {usual}, which is not between minSize ({min}) and maxSize ({max})");
                self.add(format!("/card/defaultSize/{axis}"), message);
            }
        }
    }

    fn permissions(&mut self, manifest: &Manifest) {
        let mut all_hosts = BTreeSet::new();
        for (index, entry) in manifest.permissions.iter().enumerate() {
            let at = format!("/permissions/{index}");
            if permission::known(&entry.id).is_none() {
                let ids: Vec<_> = permission::ALL.iter().map(|known| known.id).collect();
                self.add(&at, format!("{:?} is not a permission; there are {}", entry.id, ids.join(", ")));
            }
            self.text(&format!("{at}/reason"), &entry.reason, PROSE);
            let hosts = entry.hosts.as_deref().unwrap_or_default();
            if entry.id == NETWORK {
                self.unless(!hosts.is_empty(), &at, "network needs \"hosts\", a list of the hosts to reach");
            } else {
                self.unless(entry.hosts.is_none(), format!("{at}/hosts"), "only network takes hosts");
            }
            for (index, host) in hosts.iter().enumerate() {
                if let Err(why) = host.parse::<HostPattern>() {
                    self.add(format!("{at}/hosts/{index}"), why);
                }
            }
            all_hosts.extend(hosts);
        }
        self.unless(all_hosts.len() <= 32, "/permissions", "lists more than 32 hosts");
    }

    fn settings(&mut self, manifest: &Manifest) {
        let mut keys = BTreeSet::new();
        for (index, setting) in manifest.settings.iter().enumerate() {
            let at = |field: &str| format!("/settings/{index}/{field}");
            let key = setting.key.to_ascii_lowercase().replace('_', "-");
            self.spelt(
                names::is_word(&key, '-'),
                at("key"),
                "letters, digits, _ and -, starting with a letter",
            );
            self.unless(keys.insert(&setting.key), at("key"), "is the key of an earlier setting");
            self.text(&at("label"), &setting.label, LINE);
            self.text(&at("placeholder"), &setting.placeholder, LINE);
            self.text(&at("description"), &setting.description, PROSE);
            match (setting.r#type == SettingType::Select, setting.options.is_empty()) {
                (true, true) => self.add(at("options"), "a select needs options"),
                (false, false) => self.add(at("options"), "only a select takes options"),
                _ => {}
            }
            for (index, option) in setting.options.iter().enumerate() {
                self.text(&at(&format!("options/{index}/label")), &option.label, LINE);
            }
            let ordered = setting.min.zip(setting.max).is_none_or(|(min, max)| min <= max);
            self.unless(ordered, at("min"), "is greater than max");
            match setting.default.as_ref().map(|default| setting.check(default)) {
                Some(_) if setting.is_secret() => self.add(at("default"), "a secret cannot have a default"),
                Some(Err(why)) => self.add(at("default"), why),
                _ => {}
            }
        }
    }

    fn ports(&mut self, list: &str, ports: &[Port], inputs: bool) {
        let mut ids = BTreeSet::new();
        let mut has_default = false;
        for (index, port) in ports.iter().enumerate() {
            let at = |field: &str| format!("{list}/{index}{field}");
            let like = "lower-case letters, digits and hyphens, starting with a letter";
            self.spelt(names::is_word(&port.id, '-'), at("/id"), like);
            self.unless(ids.insert(&port.id), at("/id"), "is the id of an earlier port");
            for (field, text, prose) in
                [("/label", Some(&port.label), LINE), ("/description", port.description.as_ref(), PROSE)]
            {
                self.text(&at(field), text, prose);
                for (step, wording) in text.map(Text::wordings).unwrap_or_default() {
                    self.unless(!wording.trim().is_empty(), at(field) + step, "is blank");
                }
            }
            self.value_type(&at(""), &port.r#type, port.schema.as_ref());
            let asked = port.mode == Mode::Request;
            match &port.response {
                Some(response) if asked => {
                    self.value_type(&at("/response"), &response.r#type, response.schema.as_ref())
                }
                Some(_) => {
                    self.add(at("/response"), "only an input whose mode is \"request\" has a response")
                }
                None => self.unless(!(asked && inputs), at("/response"), "a request input needs a response"),
            }
            if inputs {
                self.unless(!port.retain, at("/retain"), "only an output can be retained");
                self.unless(
                    !(port.default && has_default),
                    at("/default"),
                    "an earlier input is the default",
                );
                has_default |= port.default;
            } else {
                self.unless(!asked, at("/mode"), "only an input can take requests");
                self.unless(!port.default, at("/default"), "only an input can be the default");
            }
        }
    }

    fn value_type(&mut self, at: &str, name: &str, schema: Option<&Value>) {
        if port::owner(name).is_some() {
            self.unless(schema.is_some(), format!("{at}/schema"), "a custom type needs a schema");
        } else if !VALUE_TYPES.contains(&name) {
            self.add(
                format!("{at}/type"),
                format!("must be PACKAGE/TYPE or one of {}", VALUE_TYPES.join(", ")),
            );
        }
        if let Some(schema) = schema {
            self.schema(&format!("{at}/schema"), schema);
        }
    }

    fn schema(&mut self, at: &str, schema: &Value) {
        for fault in schema::check(schema) {
            self.add(format!("{at}{}", fault.path), fault.message);
        }
    }

    fn tools(&mut self, manifest: &Manifest) {
        let mut seen = BTreeSet::new();
        for (index, tool) in manifest.tools.iter().enumerate() {
            let at = |field: &str| format!("/tools/{index}/{field}");
            let like = "lower-case letters, digits and _, starting with a letter";
            self.spelt(names::is_word(&tool.name, '_'), at("name"), like);
            let exposed = manifest.exposed_name(&tool.name);
            for (clash, why) in [
                (exposed.contains("__"), "and __ is kept for the tools of MCP servers"),
                (names::is_built_in_tool(&exposed), "which is a built-in tool"),
                (!seen.insert(exposed.clone()), "as they would an earlier tool"),
            ] {
                self.unless(!clash, at("name"), &format!("agents would see it as {exposed}, {why}"));
            }
            self.plain(at("title"), tool.title.as_deref().unwrap_or_default(), LINE);
            self.plain(at("description"), &tool.description, PROSE);
            self.schema(&at("inputSchema"), &tool.input_schema);
            self.unless(tool.input_schema["type"] == "object", at("inputSchema/type"), "must be \"object\"");
            let free = tool.input_schema.pointer("/properties/card").is_none();
            self.unless(
                free,
                at("inputSchema/properties/card"),
                "is the argument that picks among cards; rename it",
            );
        }
    }
}
