//! Filling in a form: from the command line first, and on a terminal by asking for what is required.

use std::io::{self, IsTerminal};

use catalog::server::{Answers, Field, Form, variable_for};
use wire::{canvas::Secret, text::visible};

use super::{add::Wish, launch::reference};
use crate::{Result, add::secrets, output, program::user::User};

impl Wish {
    /// Takes the form's answers out of `set` and `env`. A secret's answer is `${NAME}`.
    pub(super) fn answer(&mut self, user: &User, form: &Form) -> Result<Answers> {
        let (mut answers, mut missing) = (Answers::new(), Vec::new());
        for field in &form.fields {
            let is_its = |key: &str| variable_for(key) == variable_for(&field.key);
            let mut given: Vec<_> = self.set.extract_if(.., |(key, _)| is_its(key)).map(|it| it.1).collect();
            given.extend(self.env.remove(&field.key));
            let kept = self.keys.0.iter_mut().find(|(secret, _)| is_its(&secret.name));
            if let Some((secret, _)) = kept {
                secret.name = field.secret.clone().unwrap_or_else(|| secret.name.clone());
                answers.insert(field.key.clone(), vec![reference(&secret.name)]);
                continue;
            }
            if given.is_empty() && field.required && field.default.is_none() {
                match io::stdin().is_terminal() && io::stderr().is_terminal() {
                    true => given.push(ask(field)?),
                    false => missing.push(field),
                }
            }
            if given.len() > 1 && !field.repeated {
                return Err(format!("{} is given twice; give it once", field.key).into());
            }
            for value in given {
                field.check(&value)?;
                let value = match &field.secret {
                    _ if value.is_empty() && field.required => {
                        return Err(format!("{} needs a value", field.key).into());
                    }
                    _ if value.is_empty() => value,
                    Some(name) => {
                        self.keys.0.push((Secret { name: name.clone(), service: None }, value));
                        reference(name)
                    }
                    None if field.format == "filepath" => self.paths.take(user, &value),
                    None => self.keys.lift("", &self.paths.see(user, &value)),
                };
                answers.entry(field.key.clone()).or_default().push(value);
            }
        }
        if missing.is_empty() {
            return Ok(answers);
        }
        let lines = missing.iter().map(|field| format!("\n  {}  {}", option(field), about(field)));
        Err(format!("the server needs more; add:{}", lines.collect::<String>()).into())
    }
}

/// How a field is answered on the command line.
pub(super) fn option(field: &Field) -> String {
    match field.secret {
        Some(_) => format!("--secret {}", field.key),
        None if field.format == "filepath" => format!("--set {}=PATH", field.key),
        None if field.choices.is_empty() || field.choices.len() > 5 => format!("--set {}=VALUE", field.key),
        None => format!("--set {}={}", field.key, visible(&field.choices.join("|"))),
    }
}

pub(super) fn about(field: &Field) -> String {
    visible(&wire::text::clip(&field.description, 200)).into_owned()
}

fn ask(field: &Field) -> Result<String> {
    output::warn(about(field));
    if field.secret.is_some() {
        return Ok(secrets::read(std::slice::from_ref(&field.key))?.concat());
    }
    output::prompt(&format!("{}: ", field.key));
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(line.trim().into())
}
