//! What a server asks the user, and the variables, arguments and headers that the answers become.
//!
//! No secret's value comes here. Its place holds `${VARIABLE}`, which is filled in when the server starts.

use std::collections::BTreeMap;

use serde::Serialize;
use wire::{plan::is_variable, text::visible};

use super::Input;

const FIELDS: usize = 200;

/// By a field's key. Only a repeated field has more than one.
pub type Answers = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Field {
    pub key: String,
    /// `variable`, `argument`, `header`, `url` or `setting`.
    pub place: &'static str,
    pub description: String,
    /// `string`, `number`, `boolean` or `filepath`.
    pub format: &'static str,
    pub required: bool,
    /// The name under which its value is kept, if it is a secret.
    pub secret: Option<String>,
    pub repeated: bool,
    pub default: Option<String>,
    pub placeholder: Option<String>,
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Form {
    pub fields: Vec<Field>,
    /// What of the entry was left out or changed, in a sentence each.
    pub notes: Vec<String>,
    #[serde(skip)]
    slots: Vec<(Target, Vec<Piece>)>,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    Variable(String),
    Header(String),
    Positional,
    Named(String),
    Url,
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text(String),
    /// The index of a field.
    Answer(usize),
}

#[derive(Debug, Default, PartialEq)]
pub struct Filled {
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub headers: Vec<(String, String)>,
    pub url: Option<String>,
}

/// Whether the name of a variable, an option or a header says that its value is a secret.
pub fn says_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace(['-', '.'], "_");
    let endings = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "COOKIE", "AUTHORIZATION"];
    let last = name.rsplit('_').next().unwrap_or_default();
    endings.iter().any(|ending| last.ends_with(ending)) || ["PAT", "PASS", "PWD", "JWT"].contains(&last)
}

/// The variables that make a sandbox work. No package's description sets them.
pub fn is_reserved(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    let own = ["HOME", "PATH", "PWD", "TMPDIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
    own.contains(&name.as_str()) || name.starts_with("QUIVER_")
}

/// `--api-key` as `API_KEY`.
pub fn variable_for(name: &str) -> String {
    let parts = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let name: String = parts.collect::<Vec<_>>().join("_").to_ascii_uppercase().chars().take(100).collect();
    if is_variable(&name) && !is_reserved(&name) { name } else { format!("VALUE_{name}") }
}

impl Form {
    pub(super) fn add_variable(&mut self, input: &Input) {
        let mut name = input.name.clone();
        if name.is_empty() {
            return self.notes.push("a variable without a name is left out".into());
        } else if is_reserved(&name) {
            return self.notes.push(format!("{name} is left out, since the sandbox has its own"));
        } else if !is_variable(&name) {
            name = variable_for(&name);
            self.notes.push(format!("{} is no legal name, so it is set as {name}", visible(&input.name)));
        }
        self.add(Target::Variable(name.clone()), &name, "variable", input);
    }

    pub(super) fn add_argument(&mut self, input: &Input) {
        if input.name.is_empty()
            || input.kind == "positional"
            || (input.kind.is_empty() && input.hint.contains('/'))
        {
            let key = [&input.name, &input.hint].into_iter().find(|key| !key.is_empty());
            return self.add(Target::Positional, key.map_or("argument", |key| key), "argument", input);
        }
        let key = input.name.trim_start_matches('-');
        let option = if key == input.name { format!("--{key}") } else { input.name.clone() };
        self.add(Target::Named(option), key, "argument", input);
    }

    /// An input with a `value` asks only for that value's placeholders.
    pub(super) fn add(&mut self, target: Target, key: &str, place: &'static str, input: &Input) {
        if self.fields.len() >= FIELDS {
            return;
        }
        let pieces = match &input.value {
            None => vec![Piece::Answer(self.ask(key, place, input))],
            Some(value) => self.pieces(value, "{", |form, name| {
                let known = form.fields.iter().position(|field| field.key.eq_ignore_ascii_case(name));
                let own = input.variables.iter().find(|variable| variable.name == name);
                let described = own.unwrap_or(input);
                let required = input.required || described.required;
                let asked = Input { required, secret: input.secret || described.secret, ..described.clone() };
                let asked = Input { secret: asked.secret || says_secret(key), ..asked };
                let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
                let has_room = known.is_some() || form.fields.len() < FIELDS;
                (is_name && has_room)
                    .then(|| Piece::Answer(known.unwrap_or_else(|| form.ask(name, place, &asked))))
            }),
        };
        self.put(target, pieces);
    }

    pub(super) fn put(&mut self, target: Target, pieces: Vec<Piece>) {
        self.slots.push((target, pieces));
    }

    /// Cuts a text at its placeholders. One that `meaning` does not know stays text.
    pub(super) fn pieces(
        &mut self,
        mut text: &str,
        opening: &str,
        mut meaning: impl FnMut(&mut Self, &str) -> Option<Piece>,
    ) -> Vec<Piece> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once(opening)
            && let Some((name, after)) = rest.split_once('}')
        {
            match Some(name).filter(|name| !name.is_empty()).and_then(|name| meaning(self, name)) {
                Some(piece) => pieces.extend([Piece::Text(before.trim_end_matches('$').into()), piece]),
                None => pieces.push(Piece::Text(format!("{before}{opening}{name}}}"))),
            }
            text = after;
        }
        pieces.push(Piece::Text(text.into()));
        pieces
    }

    pub(super) fn ask(&mut self, key: &str, place: &'static str, input: &Input) -> usize {
        let format = match &*input.format {
            "number" | "integer" => "number",
            "boolean" => "boolean",
            "filepath" | "file" | "directory" => "filepath",
            _ => "string",
        };
        let stem: String =
            key.chars().map(|c| if c.is_ascii_graphic() && c != '=' { c } else { '_' }).collect();
        // The count must come before the place where `variable_for` cuts.
        let mut keys =
            (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem:.90}_{count}") });
        let key =
            keys.find(|key| self.fields.iter().all(|field| variable_for(&field.key) != variable_for(key)));
        let key = key.unwrap_or_default();
        let is_secret =
            format == "string" && input.choices.is_empty() && (input.secret || says_secret(&stem));
        let variable = || {
            if place == "variable" && !is_reserved(&key) && is_variable(&key) {
                key.clone()
            } else {
                variable_for(&key)
            }
        };
        self.fields.push(Field {
            secret: is_secret.then(variable),
            // A secret's default is a sample, such as "your-key".
            default: input.default.clone().filter(|_| !is_secret),
            description: input.description.clone(),
            required: input.required,
            repeated: input.repeated && !is_secret,
            placeholder: input.placeholder.clone(),
            choices: input.choices.clone(),
            key,
            place,
            format,
        });
        self.fields.len() - 1
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        let is_like = |field: &&Field| variable_for(&field.key) == variable_for(key);
        self.fields.iter().find(is_like)
    }

    pub fn missing(&self, answers: &Answers) -> Vec<&Field> {
        self.fields.iter().filter(|field| field.required && field.values(answers).is_empty()).collect()
    }

    /// What lacks an answer is left out.
    pub fn fill(&self, answers: &Answers) -> Filled {
        let mut filled = Filled::default();
        for (target, pieces) in &self.slots {
            let values = self.spell(pieces, answers);
            let is_switch =
                pieces.iter().any(|piece| matches!(piece, Piece::Answer(at) if self.may_be_switch(*at)));
            match target {
                _ if values.is_empty() => {}
                Target::Positional => filled.arguments.extend(values),
                Target::Named(_) if is_switch && values == ["false"] => {}
                Target::Named(option) if is_switch && values == ["true"] => {
                    filled.arguments.push(option.clone())
                }
                Target::Named(option) => {
                    filled.arguments.extend(values.into_iter().flat_map(|value| [option.clone(), value]));
                }
                // The secret of that name is the variable already.
                Target::Variable(name) if values == [format!("${{{name}}}")] => {}
                Target::Variable(name) => drop(filled.variables.insert(name.clone(), values.join(","))),
                Target::Header(name) => filled.headers.push((name.clone(), values.join(", "))),
                Target::Url => filled.url = values.into_iter().next(),
            }
        }
        filled
    }

    /// Many entries give an option such as `--headless` no format.
    fn may_be_switch(&self, field: usize) -> bool {
        self.fields.get(field).is_some_and(|field| field.format == "boolean" || field.choices.is_empty())
    }

    /// One text, or one for each answer to a repeated field. Nothing, if an answer is missing.
    fn spell(&self, pieces: &[Piece], answers: &Answers) -> Vec<String> {
        let parts: Vec<_> = (pieces.iter())
            .map(|piece| match piece {
                Piece::Text(text) => vec![text.clone()],
                Piece::Answer(at) => {
                    self.fields.get(*at).map(|field| field.values(answers)).unwrap_or_default()
                }
            })
            .collect();
        let count = parts.iter().map(Vec::len).max().unwrap_or(0);
        let text = |at| parts.iter().map(|part| part.get(at).or(part.first()).cloned()).collect();
        (0..count).filter_map(text).collect()
    }
}

impl Field {
    fn values(&self, answers: &Answers) -> Vec<String> {
        let given = answers.get(&self.key).cloned().unwrap_or_else(|| self.default.iter().cloned().collect());
        given.into_iter().filter(|value| !value.is_empty()).collect()
    }

    /// Why this is no answer to the field.
    pub fn check(&self, value: &str) -> Result<(), String> {
        let expected = match self.format {
            _ if value.is_empty() => return Ok(()),
            _ if !self.choices.is_empty()
                && value.split(',').any(|one| !self.choices.iter().any(|it| it == one)) =>
            {
                format!("one of {}", self.choices.join(", "))
            }
            "number" if !value.parse::<f64>().is_ok_and(f64::is_finite) => "a number".into(),
            "boolean" if !["true", "false"].contains(&value) => "true or false".into(),
            _ => return Ok(()),
        };
        Err(format!("{} must be {}", self.key, visible(&expected)))
    }
}
