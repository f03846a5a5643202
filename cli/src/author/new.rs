//! `quiver new card`: a working card, with the SDK inside.

use std::{fs, io, path::Path};

use card_host::manifest::{FILE, Manifest};
use serde_json::json;

use crate::{Result, output, session::Session};

macro_rules! files {
    ($from:literal, $to:literal: $($name:literal),*) => {
        [$((concat!($to, $name), include_str!(concat!($from, $name)))),*]
    };
}

const TEMPLATE: &[(&str, &str)] = &files!("template/", "": "neurosquad-card.json", "index.html", "main.js");
const SDK: &[(&str, &str)] = &files!("../../../hosts/card-host/sdk/", "sdk/":
    "api.d.ts", "card.css", "card.d.ts", "card.js", "package.json", "protocol.d.ts", "react.d.ts", "react.js",
    "values.d.ts");

#[derive(clap::Subcommand)]
pub(crate) enum New {
    /// Write a community card that works as it is, with the SDK inside
    Card {
        /// The package's name, which is also that of the new folder
        name: String,
    },
}

impl New {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let Self::Card { name } = self;
        check_name(&name)?;
        let folder = Path::new(&name);
        fs::create_dir(folder).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => format!("{name} is here already; choose another name"),
            _ => format!("cannot make the folder {name}: {error}"),
        })?;
        let write = || {
            fs::create_dir(folder.join("sdk"))?;
            let mut files = TEMPLATE.iter().chain(SDK);
            files.try_for_each(|(path, text)| fs::write(folder.join(path), text.replace("{{name}}", &name)))
        };
        if let Err(error) = write() {
            let _ = fs::remove_dir_all(folder);
            return Err(format!("cannot write into {name}: {error}").into());
        }
        session.show(&json!({"name": name, "path": std::path::absolute(folder)?}), || {
            output::line(format_args!(
                "wrote {name}/; run it with `quiver dev {name}`, and edit {name}/main.js"
            ));
        })
    }
}

/// By the rules of the manifest itself.
fn check_name(name: &str) -> Result<()> {
    let (_, template) = TEMPLATE.iter().find(|(path, _)| *path == FILE).ok_or("there is no template")?;
    let manifest = template.replace("\"{{name}}\"", &json!(name).to_string());
    let problems = Manifest::parse(manifest.as_bytes()).err().unwrap_or_default();
    match problems.first() {
        Some(problem) => Err(format!("{name:?} cannot be a card's name: {problem}").into()),
        None => Ok(()),
    }
}
