//! What a card's frame shows around it.

use serde_json::{Value, json};
use wire::{canvas::Card, host::Up, text::clip};

use super::{
    Protocol,
    envelope::Request,
    error::{Answer, Reply},
    host::Memo,
};

const LACKS: usize = 16;
const TROUBLE_BYTES: usize = 600;

/// The JSON of `Up::Face`.
pub(super) struct Chrome(Value);

impl Chrome {
    pub(super) fn new(card: &Card, memo: &Memo) -> Self {
        let title = memo.title.as_ref().or(card.spec.settings.get("title")).filter(|title| !title.is_empty());
        Self(json!({
            "title": title, "status": null, "badge": null, "overview": null, "attention": null,
            "menu": [], "lacks": [], "trouble": null,
        }))
    }

    /// The parts that the context has.
    pub(super) fn kept(&self) -> Value {
        ["title", "status", "badge", "overview", "attention"]
            .map(|key| (key, self.0[key].clone()))
            .into_iter()
            .collect()
    }

    pub(super) fn trouble(&self) -> Option<&str> {
        self.0["trouble"].as_str()
    }

    pub(super) fn has_menu_item(&self, id: &Value) -> bool {
        self.0["menu"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|item| item["id"] == *id && item["disabled"] != true)
    }
}

impl Protocol {
    pub(super) fn show_face(&mut self) {
        self.tell(Up::Face(self.chrome.0.to_string()));
    }

    fn set_part(&mut self, key: &str, value: Value) -> Answer {
        if self.chrome.0[key] != value {
            self.chrome.0[key] = value;
            self.show_face();
        }
        Ok(Reply::Done)
    }

    /// The parameters over `defaults`, or nothing if none of `content` has a value.
    fn set_whole(&mut self, key: &str, request: &Request, content: &[&str], mut defaults: Value) -> Answer {
        for (key, value) in request.params.as_object().into_iter().flatten() {
            defaults[key] = value.clone();
        }
        let is_shown = content.iter().any(|key| !defaults[key].is_null());
        self.set_part(key, if is_shown { defaults } else { Value::Null })
    }

    pub(super) fn set_title(&mut self, request: &Request) -> Answer {
        let title = request.text("title");
        self.remember(|memo| memo.title = Some(title.into()));
        self.set_part("title", json!(Some(title).filter(|title| !title.is_empty())))
    }

    pub(super) fn set_status(&mut self, request: &Request) -> Answer {
        self.set_whole("status", request, &["text"], json!({"text": null, "tone": "default", "busy": false}))
    }

    pub(super) fn set_badge(&mut self, request: &Request) -> Answer {
        self.set_whole(
            "badge",
            request,
            &["count", "text"],
            json!({"count": null, "text": null, "tone": "default"}),
        )
    }

    pub(super) fn set_overview(&mut self, request: &Request) -> Answer {
        let empty =
            json!({"primary": null, "secondary": null, "progress": null, "icon": null, "tone": "default"});
        self.set_whole("overview", request, &["primary", "secondary", "progress", "icon"], empty)
    }

    pub(super) fn attention(&mut self, request: &Request) -> Answer {
        let content: &[_] = if request.text("level") == "none" { &[] } else { &["level"] };
        self.set_whole("attention", request, content, json!({"message": null}))
    }

    pub(super) fn set_menu(&mut self, request: &Request) -> Answer {
        self.set_part("menu", request.params["items"].clone())
    }

    pub(super) fn set_lack(&mut self, what: &str) {
        let what = json!(clip(what, 40));
        if let Some(lacks) =
            self.chrome.0["lacks"].as_array_mut().filter(|it| it.len() < LACKS && !it.contains(&what))
        {
            lacks.push(what);
            self.show_face();
        }
    }

    pub(super) fn set_trouble(&mut self, trouble: Option<&str>) {
        let _ = self.set_part("trouble", json!(trouble.map(|trouble| clip(trouble, TROUBLE_BYTES))));
    }
}
