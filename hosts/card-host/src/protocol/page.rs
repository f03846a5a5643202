//! The pages that show a card: its surroundings and its dialogs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Output, Protocol, Viewer,
    envelope::Request,
    error::{Answer, Code, Reply, result},
    host::Memo,
    theme,
};
use crate::manifest::{Manifest, Size, Text};

const LOCALES: [(&str, &str); 3] = [("en", "en-US"), ("ru", "ru-RU"), ("zh", "zh-CN")];

pub(super) struct Pages {
    /// Each with the card's visibility there. The one that spoke last is last.
    open: Vec<(Viewer, &'static str)>,
    pub(super) is_expanded: bool,
    size: Size,
    /// The card changed its size while no page was open.
    owes_size: bool,
    is_light: bool,
    locale: (&'static str, &'static str),
    last_dialog: u64,
    dialogs: BTreeMap<u64, Dialog>,
}

/// Makes the card's answer from the user's.
type Then = Box<dyn FnOnce(&mut Protocol, bool) -> Answer>;

struct Dialog {
    viewer: Viewer,
    request: u64,
    then: Then,
}

impl Pages {
    pub(super) fn new(manifest: &Manifest, memo: &Memo) -> Self {
        Self {
            open: Vec::new(),
            is_expanded: false,
            size: manifest.card.default_size,
            owes_size: false,
            is_light: memo.is_light,
            locale: locale(memo.language.as_deref()).unwrap_or(LOCALES[0]),
            last_dialog: 0,
            dialogs: BTreeMap::new(),
        }
    }

    /// The page on which the user is likeliest to be looking at the card.
    fn front(&self) -> Option<(Viewer, &'static str)> {
        self.open.iter().copied().max_by_key(|(_, state)| (*state == "visible", *state != "hidden"))
    }

    pub(super) fn visibility(&self) -> &'static str {
        self.front().map_or("hidden", |(_, state)| state)
    }

    pub(super) fn is_visible(&self) -> bool {
        self.visibility() == "visible"
    }

    pub(super) fn size(&self) -> Value {
        json!(self.size)
    }

    pub(super) fn theme(&self) -> Value {
        theme::theme(self.is_light)
    }

    pub(super) fn i18n(&self) -> Value {
        json!({"language": self.locale.0, "locale": self.locale.1})
    }
}

fn locale(language: Option<&str>) -> Option<(&'static str, &'static str)> {
    LOCALES.into_iter().find(|(known, _)| Some(*known) == language)
}

impl Protocol {
    /// The text in the user's language.
    pub(super) fn local<'a>(&self, text: &'a Text) -> &'a str {
        text.get(self.pages.locale.0)
    }

    pub(super) fn on_page(&mut self, viewer: Viewer, message: &Value) {
        match message["type"].as_str() {
            Some("surroundings") => self.on_surroundings(viewer, message),
            Some("menu") if self.chrome.has_menu_item(&message["id"]) => {
                self.event("ui.menu", json!({"id": message["id"]}));
            }
            Some("answer") => {
                let is_theirs = |id: &u64| self.pages.dialogs.get(id).is_some_and(|it| it.viewer == viewer);
                if let Some(id) = message["id"].as_u64().filter(is_theirs) {
                    self.close_dialog(id, message["value"] == true);
                }
            }
            _ => {}
        }
    }

    pub(super) fn on_page_closed(&mut self, viewer: Viewer) {
        self.set_visibility(viewer, None);
        let theirs = self.pages.dialogs.iter().filter(|(_, dialog)| dialog.viewer == viewer);
        for id in theirs.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.close_dialog(id, false);
        }
        if self.pages.open.is_empty() {
            self.set_expanded(false);
        }
    }

    fn on_surroundings(&mut self, viewer: Viewer, message: &Value) {
        if let Some(is_light) = message["theme"].as_str().map(|scheme| scheme == "light")
            && std::mem::replace(&mut self.pages.is_light, is_light) != is_light
        {
            self.remember(|memo| memo.is_light = is_light);
            self.event("theme.changed", self.pages.theme());
        }
        if let Some(locale) = locale(message["language"].as_str()).filter(|it| *it != self.pages.locale) {
            self.pages.locale = locale;
            self.remember(|memo| memo.language = Some(locale.0.into()));
            self.event("i18n.changed", self.pages.i18n());
        }
        let side = |key| message["size"][key].as_f64().map(|side| side.round() as u32);
        if std::mem::take(&mut self.pages.owes_size) {
            self.show(viewer, "resize", self.pages.size());
        } else if let Some(size) = side("w").zip(side("h")).map(|(w, h)| Size { w, h })
            && std::mem::replace(&mut self.pages.size, size) != size
        {
            self.event("lifecycle.resized", self.pages.size());
        }
        if let Some(is_expanded) = message["expanded"].as_bool() {
            self.set_expanded(is_expanded);
        }
        if let Some(state) = message["visibility"].as_str() {
            let known = ["visible", "hidden"].into_iter().find(|known| *known == state);
            self.set_visibility(viewer, Some(known.unwrap_or("offscreen")));
        }
    }

    fn set_expanded(&mut self, is_expanded: bool) {
        if std::mem::replace(&mut self.pages.is_expanded, is_expanded) != is_expanded {
            self.event("lifecycle.expanded", json!({"expanded": is_expanded}));
        }
    }

    fn set_visibility(&mut self, viewer: Viewer, state: Option<&'static str>) {
        let before = self.pages.visibility();
        self.pages.open.retain(|(open, _)| *open != viewer);
        self.pages.open.extend(state.map(|state| (viewer, state)));
        if self.pages.visibility() != before {
            self.event("lifecycle.visibility", json!({"state": self.pages.visibility()}));
            if self.pages.is_visible() {
                self.ping();
            }
        }
    }

    fn show(&mut self, viewer: Viewer, kind: &str, mut message: Value) {
        message["type"] = kind.into();
        self.outputs.push_back(Output::Page(viewer, message));
    }

    /// Returns the page that got it, if one is open.
    fn show_in_front(&mut self, kind: &str, message: Value) -> Option<Viewer> {
        let (viewer, _) = self.pages.front()?;
        self.show(viewer, kind, message);
        Some(viewer)
    }

    pub(super) fn open_dialog(
        &mut self,
        request: &Request,
        kind: &str,
        mut message: Value,
        then: impl FnOnce(&mut Self, bool) -> Answer + 'static,
    ) -> Answer {
        self.pages.last_dialog += 1;
        message["id"] = self.pages.last_dialog.into();
        let viewer =
            self.show_in_front(kind, message).ok_or(Code::NotVisible.because("No window is open."))?;
        self.pages
            .dialogs
            .insert(self.pages.last_dialog, Dialog { viewer, request: request.id, then: Box::new(then) });
        Ok(Reply::Later)
    }

    fn close_dialog(&mut self, id: u64, is_yes: bool) {
        if let Some(Dialog { request, then, .. }) = self.pages.dialogs.remove(&id) {
            let answer = then(self, is_yes);
            self.answer(request, answer);
        }
    }

    pub(super) fn get_theme(&mut self, _: &Request) -> Answer {
        result(self.pages.theme())
    }

    pub(super) fn get_i18n(&mut self, _: &Request) -> Answer {
        result(self.pages.i18n())
    }

    pub(super) fn toast(&mut self, request: &Request) -> Answer {
        self.show_in_front("toast", request.params.clone());
        Ok(Reply::Done)
    }

    pub(super) fn confirm(&mut self, request: &Request) -> Answer {
        self.open_dialog(request, "confirm", request.params.clone(), |_, is_yes| {
            result(json!({"confirmed": is_yes}))
        })
    }

    pub(super) fn open_link(&mut self, request: &Request) -> Answer {
        let is_plain =
            |url: &url::Url| url.scheme() == "https" && url.username().is_empty() && url.password().is_none();
        let url = url::Url::parse(request.text("url")).ok().filter(is_plain);
        let url =
            url.ok_or(Code::InvalidParams.because("Only an https link without a login can be opened."))?;
        self.open_dialog(request, "openLink", json!({"url": url.as_str()}), |_, is_yes| {
            result(json!({"opened": is_yes}))
        })
    }

    pub(super) fn focus(&mut self, request: &Request) -> Answer {
        let id = request.text("cardId");
        if id != self.card.id.0.to_string() {
            self.peer(id)?;
        }
        self.show_in_front("focus", json!({"cardId": id}));
        Ok(Reply::Done)
    }

    pub(super) fn resize(&mut self, request: &Request) -> Answer {
        let (least, most) = (self.manifest.card.min_size, self.manifest.card.max_size);
        let side = |key| request.number(key).unwrap_or_default() as u32;
        self.pages.size =
            Size { w: side("w").max(least.w).min(most.w), h: side("h").max(least.h).min(most.h) };
        self.pages.owes_size = self.show_in_front("resize", self.pages.size()).is_none();
        self.event("lifecycle.resized", self.pages.size());
        result(self.pages.size())
    }

    pub(super) fn open_settings(&mut self, _: &Request) -> Answer {
        self.show_in_front("openSettings", json!({}));
        Ok(Reply::Done)
    }

    pub(super) fn copy(&mut self, request: &Request) -> Answer {
        let page = self.show_in_front("copy", request.params.clone());
        page.map(|_| Reply::Done)
            .ok_or(Code::Unavailable.because("No window is open, so there is no clipboard."))
    }
}
