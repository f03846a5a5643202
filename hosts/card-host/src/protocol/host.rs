//! The handshake and its context, and the ping.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::{grant, host::Up, time::Time};

use super::{
    Protocol,
    envelope::{self, Request},
    error::{Answer, Code, Reply, result},
    limits::limits,
    methods::{EVENTS, METHODS},
};
use crate::manifest::APP_VERSION;

const UNRESPONSIVE: Duration = Duration::from_secs(15);
const SILENT: &str = "The card has stopped answering.";

#[derive(Default)]
pub(super) struct Host {
    pub(super) memo: Memo,
    pub(super) is_connected: bool,
    /// Each `host.ready` that waits for the settings.
    early: Vec<u64>,
    is_announced: bool,
    /// The tools that the card has switched off.
    pub(super) hidden: Vec<String>,
    last_ping: u64,
    pong_due: Option<Time>,
}

/// What outlasts the process.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memo {
    has_run: bool,
    pub(super) title: Option<String>,
    pub(super) language: Option<String>,
    pub(super) is_light: bool,
}

impl Host {
    pub(super) fn new(memo: &str) -> Self {
        Self { memo: serde_json::from_str(memo).unwrap_or_default(), ..Self::default() }
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.pong_due
    }
}

impl Protocol {
    pub(super) fn remember(&mut self, change: impl FnOnce(&mut Memo)) {
        let old = self.host.memo.clone();
        change(&mut self.host.memo);
        if self.host.memo != old {
            self.tell(Up::Remember(json!(self.host.memo).to_string()));
        }
    }

    pub(super) fn announce(&mut self) {
        if !std::mem::replace(&mut self.host.is_announced, true) {
            self.tell(Up::Ready);
        }
    }

    pub(super) fn ready(&mut self, request: &Request) -> Answer {
        if request.number("protocol") != Some(1) {
            return Err(Code::ProtocolMismatch
                .because("This card needs a newer protocol than 1, which Quiver speaks."));
        }
        self.host.early.push(request.id);
        self.greet();
        Ok(Reply::Later)
    }

    /// The kernel sends the arrows before any answer, so with the settings the context is whole.
    pub(super) fn greet(&mut self) {
        if !self.settings.is_loaded() {
            return;
        }
        for id in std::mem::take(&mut self.host.early) {
            let context = self.context();
            self.host.is_connected = true;
            self.answer(id, Ok(Reply::Json(context)));
            self.remember(|memo| memo.has_run = true);
            self.calls.begin_settling(self.now);
            self.announce();
        }
    }

    fn context(&self) -> String {
        let context = json!({
            "protocol": 1,
            "appVersion": APP_VERSION,
            "instance": self.instance(),
            "workspace": self.workspace(),
            "visibility": self.pages.visibility(),
            "expanded": self.pages.is_expanded,
            "theme": self.pages.theme(),
            "i18n": self.pages.i18n(),
            "settings": self.settings(),
            "permissions": self.permissions(),
            "ports": self.own_ports(),
            "peers": self.peer_infos(),
            "launch": if self.host.memo.has_run { "restored" } else { "created" },
            "limits": limits(),
            "chrome": self.chrome.kept(),
        });
        match self.card.spec.settings.get("init").filter(|init| serde_json::from_str::<Value>(init).is_ok()) {
            Some(init) => envelope::with_raw(context, "spawnInit", init),
            None => context.to_string(),
        }
    }

    fn instance(&self) -> Value {
        let package = self.card.spec.package.as_ref();
        let commit = package.and_then(|package| package.commit.as_ref());
        // The origin of a local package is a path, which the card has no need to know.
        let origin = package.filter(|_| commit.is_some()).map(|it| format!("{}/{}", it.origin, it.folder));
        json!({
            "instanceId": self.card.id.0.to_string(),
            "packageId": origin.map_or(format!("dev:{}", self.manifest.name), |it| it.trim_end_matches('/').into()),
            "name": self.manifest.name,
            "displayName": self.local(&self.manifest.display_name),
            "version": self.manifest.version,
            "commit": commit,
            "title": self.chrome.kept()["title"],
            "size": self.pages.size(),
            "dev": commit.is_none(),
        })
    }

    fn workspace(&self) -> Value {
        let mut workspace = json!({"id": self.card.workspace, "name": self.card.workspace});
        if let Some(path) =
            self.peers.iter().find_map(|peer| peer.folder.as_ref()).filter(|_| self.may(grant::FS_READ))
        {
            workspace["path"] = path.to_string_lossy().into();
        }
        workspace
    }

    pub(super) fn get_info(&mut self, _: &Request) -> Answer {
        result(self.instance())
    }

    pub(super) fn get_workspace(&mut self, _: &Request) -> Answer {
        result(self.workspace())
    }

    pub(super) fn capabilities(&mut self, _: &Request) -> Answer {
        let methods: Vec<_> = METHODS.iter().map(|method| method.name).collect();
        result(
            json!({"protocol": 1, "methods": methods, "events": EVENTS.split_whitespace().collect::<Vec<_>>()}),
        )
    }

    /// Only when the card comes into view or has missed a deadline, so that an idle one sleeps.
    pub(super) fn ping(&mut self) {
        if self.host.is_connected && self.host.pong_due.is_none() {
            self.host.last_ping += 1;
            self.host.pong_due = Some(self.now.after(UNRESPONSIVE));
            self.event("host.ping", json!({"seq": self.host.last_ping}));
        }
    }

    pub(super) fn pong(&mut self, _: &Request) -> Answer {
        self.host.pong_due = None;
        if self.chrome.trouble() == Some(SILENT) {
            self.set_trouble(None);
        }
        Ok(Reply::Done)
    }

    pub(super) fn expire_ping(&mut self) {
        if self.host.pong_due.take_if(|due| *due <= self.now).is_some() && self.chrome.trouble().is_none() {
            self.set_trouble(Some(SILENT));
        }
    }
}
