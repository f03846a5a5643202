//! What one hook's JSON says, by a CLI's rules.

use serde_json::Value;
use wire::text::clip;

use super::{
    HOOK_TEXT_BYTES, memo,
    setup::{Meaning, Setup},
};

#[derive(Debug, PartialEq)]
pub(super) struct Heard {
    pub(super) meaning: Meaning,
    pub(super) text: String,
    pub(super) session: Option<String>,
}

pub(super) fn hear(setup: &Setup, event: &str, json: &Value) -> Option<Heard> {
    let holds = |(path, wanted): (&String, &Value)| {
        let found = find(json, path);
        wanted.as_array().map_or(wanted == found, |choices| choices.contains(found))
    };
    let rule = setup.hooks.iter().find(|rule| rule.event == event && rule.when.iter().all(holds))?;
    let session = setup.session.as_ref().and_then(|path| find(json, path).as_str());
    Some(Heard {
        meaning: rule.means,
        text: clip(fill(&rule.text, json).trim(), HOOK_TEXT_BYTES).into(),
        session: session.filter(|id| memo::is_plain(id)).map(Into::into),
    })
}

pub(super) fn find<'a>(json: &'a Value, path: &str) -> &'a Value {
    json.pointer(&format!("/{}", path.replace('.', "/"))).unwrap_or(&Value::Null)
}

fn fill(mut template: &str, json: &Value) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = template.split_once('{')
        && let Some((path, rest)) = rest.split_once('}')
    {
        text += before;
        match find(json, path) {
            Value::Null => {}
            Value::String(value) => text += value,
            value => text += &value.to_string(),
        }
        template = rest;
    }
    text + template
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn heard(event: &str, body: Value) -> Option<(Meaning, String, Option<String>)> {
        let setup = json!({"session": "s.id", "hooks": [
            {"event": "Note", "when": {"child": true}, "means": "nothing"},
            {"event": "Note", "when": {"type": ["ask", "form"]}, "means": "needs-input", "text": "{q.0} {none}{n}"},
            {"event": "Stop", "means": "finished"},
        ]});
        let heard = hear(&Setup::read(&setup.to_string()).unwrap(), event, &body)?;
        Some((heard.meaning, heard.text, heard.session))
    }

    #[test]
    fn the_first_rule_that_fits_counts() {
        let asking = json!({"type": "form", "q": ["Go {n}?"], "n": 2, "s": {"id": "abc"}});
        assert_eq!(
            heard("Note", asking),
            Some((Meaning::NeedsInput, "Go {n}? 2".into(), Some("abc".into())))
        );
        assert_eq!(heard("Note", json!({"type": "ask", "child": true})).unwrap().0, Meaning::Nothing);
        assert_eq!(heard("Note", json!({"type": "other"})), None);
        assert_eq!(heard("Other", json!({})), None);
    }

    #[test]
    fn an_event_counts_without_a_usable_body() {
        for body in [json!("text"), json!({"s": {"id": "--flag"}})] {
            assert_eq!(heard("Stop", body), Some((Meaning::Finished, String::new(), None)));
        }
    }
}
