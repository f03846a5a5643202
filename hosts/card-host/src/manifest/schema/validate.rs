//! Whether a value fits a schema.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Fault, MAX_FAULTS, format, one_or_many, resolve, step};

/// One step is one schema tried on one value, or a comparable amount of reading.
const MAX_STEPS: usize = 4_000_000;
const MAX_HOPS: usize = 32;
const MAX_DEPTH: usize = 256;

/// What is wrong with `value`. The paths point into the value. A value too costly to check has a fault too.
pub fn validate(schema: &Value, value: &Value) -> Vec<Fault> {
    let mut run =
        Run { root: schema, path: Vec::new(), steps: 0, depth: 0, faults: Vec::new(), gave_up: None };
    run.node(schema, value, 0);
    match run.gave_up {
        Some((keyword, why)) => {
            vec![Fault { path: String::new(), keyword: keyword.into(), message: why.into() }]
        }
        None => run.faults,
    }
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

struct Run<'a> {
    root: &'a Value,
    path: Vec<Step<'a>>,
    steps: usize,
    depth: usize,
    faults: Vec<Fault>,
    gave_up: Option<(&'static str, &'static str)>,
}

impl<'a> Run<'a> {
    /// False once the work is over.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            self.gave_up.get_or_insert(("schema", "takes too much work to check against this schema"));
        }
        self.gave_up.is_none() && self.faults.len() < MAX_FAULTS
    }

    fn fault(&mut self, keyword: &str, message: String) {
        if self.spend(4 + self.path.len()) {
            let path = self.path.iter().fold(String::new(), |path, next| match next {
                Step::Key(key) => step(&path, key),
                Step::Index(index) => format!("{path}/{index}"),
            });
            self.faults.push(Fault { path, keyword: keyword.into(), message });
        }
    }

    fn below(&mut self, step: Step<'a>, look: impl FnOnce(&mut Self)) {
        self.path.push(step);
        look(self);
        self.path.pop();
    }

    /// `hops` counts the references followed since the last step into the value.
    fn node(&mut self, schema: &'a Value, value: &'a Value, hops: usize) {
        let Some(schema) = schema.as_object().filter(|_| self.spend(1)) else { return };
        if let Some(types) = schema.get("type").filter(|types| !has_type(types, value)) {
            let names: Vec<_> = one_or_many(types).iter().filter_map(Value::as_str).collect();
            return self.fault("type", format!("must be of type {}", names.join(" or ")));
        }
        self.depth += 1;
        if let Some(reference) = schema.get("$ref") {
            match reference.as_str().and_then(|reference| resolve(self.root, reference)) {
                Some(target) if hops < MAX_HOPS => self.node(target, value, hops + 1),
                _ => self.gave_up = Some(("$ref", "cannot be checked: a $ref of the schema leads to no end")),
            }
        }
        self.listed(schema, value);
        match value {
            Value::Number(number) => self.number(schema, number.as_f64().unwrap_or_default()),
            Value::String(text) => self.string(schema, text),
            Value::Array(items) => self.array(schema, items),
            Value::Object(members) => self.object(schema, members),
            Value::Null | Value::Bool(_) => {}
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(branches) = schema.get(keyword).and_then(Value::as_array) {
                self.branches(keyword, branches, value, hops);
            }
        }
        self.depth -= 1;
    }

    fn listed(&mut self, schema: &Map<String, Value>, value: &Value) {
        for (keyword, verb) in [("const", "be"), ("enum", "be one of")] {
            let Some(given) = schema.get(keyword) else { continue };
            let allowed = if keyword == "enum" { one_or_many(given) } else { std::slice::from_ref(given) };
            let mut compared = 0;
            let found = allowed.iter().any(|one| same(one, value, &mut compared));
            if self.spend(compared / 4) && !found {
                let shown = given.to_string();
                self.spend(shown.len() / 8);
                self.fault(keyword, format!("must {verb} {}", wire::text::clip(&shown, 200)));
            }
        }
    }

    fn number(&mut self, schema: &Map<String, Value>, number: f64) {
        let mut bound = |keyword: &str, words: &str, met: fn(f64, f64) -> bool| {
            if let Some(limit) = schema.get(keyword).and_then(Value::as_f64).filter(|l| !met(number, *l)) {
                self.fault(keyword, format!("must be {words} {limit}"));
            }
        };
        bound("minimum", "at least", |n, limit| n >= limit);
        bound("maximum", "at most", |n, limit| n <= limit);
        bound("exclusiveMinimum", "above", |n, limit| n > limit);
        bound("exclusiveMaximum", "below", |n, limit| n < limit);
        bound("multipleOf", "a multiple of", |n, unit| (n / unit - (n / unit).round()).abs() <= 1e-9);
    }

    fn size(&mut self, schema: &Map<String, Value>, [min, max]: [&str; 2], size: usize, unit: &str) {
        let limit = |keyword| schema.get(keyword).and_then(Value::as_f64);
        let plural = |limit: f64| if limit == 1.0 { "" } else { "s" };
        if let Some(least) = limit(min).filter(|least| (size as f64) < *least) {
            self.fault(min, format!("must have at least {least} {unit}{}", plural(least)));
        }
        if let Some(most) = limit(max).filter(|most| size as f64 > *most) {
            self.fault(max, format!("must have at most {most} {unit}{}", plural(most)));
        }
    }

    fn string(&mut self, schema: &Map<String, Value>, text: &str) {
        if !self.spend(text.len() / 256) {
            return;
        }
        self.size(schema, ["minLength", "maxLength"], text.chars().count(), "character");
        if let Some(format) = schema.get("format").and_then(Value::as_str)
            && self.spend(4 + text.len() / 4)
            && !format::fits(format, text)
        {
            self.fault("format", format!("must have the format {format}"));
        }
    }

    fn array(&mut self, schema: &'a Map<String, Value>, items: &'a [Value]) {
        self.size(schema, ["minItems", "maxItems"], items.len(), "item");
        let each = schema.get("items");
        let mut seen = (schema.get("uniqueItems") == Some(&Value::Bool(true))).then(HashSet::new);
        if each.is_none() && seen.is_none() {
            return;
        }
        for (index, item) in items.iter().enumerate() {
            if !self.spend(0) {
                return;
            }
            self.below(Step::Index(index), |run| {
                if let Some(seen) = &mut seen {
                    let spelling = canonical(item).to_string();
                    run.spend(1 + spelling.len() / 4);
                    if !seen.insert(spelling) {
                        run.fault("uniqueItems", "repeats an earlier item".into());
                    }
                }
                if let Some(each) = each {
                    run.node(each, item, 0);
                }
            });
        }
    }

    fn object(&mut self, schema: &'a Map<String, Value>, members: &'a Map<String, Value>) {
        self.size(schema, ["minProperties", "maxProperties"], members.len(), "key");
        let required = schema.get("required").map(one_or_many).unwrap_or_default();
        for name in required.iter().filter_map(Value::as_str) {
            if !self.spend(1 + name.len() / 256) {
                return;
            }
            if !members.contains_key(name) {
                self.below(Step::Key(name), |run| run.fault("required", "is missing".into()));
            }
        }
        for (name, member) in members {
            if !self.spend(1 + name.len() / 256) {
                return;
            }
            let own = schema.get("properties").and_then(|properties| properties.get(name));
            self.below(Step::Key(name), |run| match own.or(schema.get("additionalProperties")) {
                Some(Value::Bool(false)) => run.fault("additionalProperties", "is not a known key".into()),
                Some(inner) => run.node(inner, member, 0),
                None => {}
            });
        }
    }

    fn branches(&mut self, keyword: &str, branches: &'a [Value], value: &'a Value, hops: usize) {
        let earlier = std::mem::take(&mut self.faults);
        let (mut matched, mut near_misses) = (0, Vec::new());
        for branch in branches {
            self.node(branch, value, hops);
            let faults = std::mem::take(&mut self.faults);
            if faults.is_empty() {
                matched += 1;
                if keyword == "anyOf" {
                    break;
                }
            } else if branch.get("type").is_none_or(|types| has_type(types, value)) {
                near_misses.push(faults);
            }
        }
        self.faults = earlier;
        match (matched, near_misses.as_mut_slice()) {
            (1, _) => {}
            // Only one branch is for a value of this type, so its faults say more than "none fits".
            (0, [faults]) => {
                self.faults.extend(faults.drain(..).take(MAX_FAULTS.saturating_sub(self.faults.len())))
            }
            (0, _) => self.fault(keyword, "has none of the allowed forms".into()),
            _ => self.fault(keyword, "has more than one of the forms, and must have exactly one".into()),
        }
    }
}

fn has_type(types: &Value, value: &Value) -> bool {
    one_or_many(types).iter().any(|name| match (name.as_str().unwrap_or_default(), value) {
        ("integer", _) => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        ("null", Value::Null)
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_))
        | ("string", Value::String(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => true,
        _ => false,
    })
}

/// Equality as JavaScript has it for JSON: `1` is `1.0`.
fn same(a: &Value, b: &Value, compared: &mut usize) -> bool {
    *compared += 1;
    match (a, b) {
        (Value::Number(_), Value::Number(_)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, compared))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b, compared)))
        }
        _ => a == b,
    }
}

/// A copy whose spelling is that of every value that is the [`same`].
fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().map(|number| number + 0.0).into(),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), canonical(member))).collect()
        }
        _ => value.clone(),
    }
}
