//! A card's keys and values. The kernel keeps them, and counts the quotas.

use bytes::Bytes;
use serde_json::{Value, json};
use wire::{
    ask::{Act, Ask, Drawer},
    limits,
};

use super::{
    Protocol,
    envelope::{Request, with_raw},
    error::{Answer, Reply, result},
    kernel::parse,
};

fn drawer(request: &Request) -> Drawer {
    Drawer { shared: request.text("scope") == "package", settings: false }
}

impl Protocol {
    fn read_storage(
        &mut self,
        request: &Request,
        act: Act,
        then: impl FnOnce(Bytes) -> Answer + 'static,
    ) -> Answer {
        let id = request.id;
        self.calls.count_read(true);
        self.ask(Ask::Store(drawer(request), act), "", move |protocol, heard| {
            protocol.calls.count_read(false);
            protocol.answer(id, heard.and_then(then));
        });
        Ok(Reply::Later)
    }

    fn write_storage(&mut self, request: &Request, act: Act, value: &str) -> Answer {
        self.ask_for(request.id, Ask::Store(drawer(request), act), value, |_, _| Ok(Reply::Done))
    }

    pub(super) fn storage_get(&mut self, request: &Request) -> Answer {
        self.read_storage(request, Act::Get(request.text("key").into()), |value| {
            let value = String::from_utf8_lossy(&value);
            let exists = !value.is_empty();
            Ok(Reply::Json(with_raw(
                json!({"exists": exists}),
                "value",
                if exists { &value } else { "null" },
            )))
        })
    }

    pub(super) fn storage_keys(&mut self, request: &Request) -> Answer {
        self.read_storage(request, Act::Keys(request.text("prefix").into()), |keys| {
            let mut keys: Vec<String> = parse(&keys)?;
            // As JavaScript sorts.
            keys.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
            result(json!({"keys": keys}))
        })
    }

    pub(super) fn storage_usage(&mut self, request: &Request) -> Answer {
        let quota = if drawer(request).shared { limits::SHARED_STORED_BYTES } else { limits::STORED_BYTES };
        self.read_storage(request, Act::Measure, move |measure| {
            let (bytes, keys): (u64, u64) = parse(&measure)?;
            result(json!({"bytes": bytes, "quota": quota, "keys": keys}))
        })
    }

    /// The limit on a message is also the one on a value.
    pub(super) fn storage_set(&mut self, request: &Request) -> Answer {
        self.write_storage(request, Act::Set(request.text("key").into()), request.raw("value"))
    }

    pub(super) fn storage_delete(&mut self, request: &Request) -> Answer {
        self.write_storage(request, Act::Delete(request.text("key").into()), "")
    }

    pub(super) fn storage_clear(&mut self, request: &Request) -> Answer {
        self.write_storage(request, Act::Clear, "")
    }

    pub(super) fn on_stored(&mut self, news: &[u8]) {
        let news: Value = serde_json::from_slice(news).unwrap_or_default();
        if news["settings"] == true {
            self.reload_setting(news["key"].as_str().unwrap_or_default());
        } else if self.topics.contains("storage.changed") {
            self.event("storage.changed", json!({"scope": "package", "key": news["key"]}));
        }
    }
}
