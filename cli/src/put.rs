//! `quiver put`: a copy of one file for a card.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde_json::json;
use wire::{control::Request, ids::Name, limits::MESSAGE_BYTES, link::Frame, text};

use crate::{
    Result, output,
    session::{Session, unexpected},
};

#[derive(clap::Args)]
pub(crate) struct Put {
    card: Name,
    /// The file, or - for standard input
    file: PathBuf,
    /// What to call the copy
    #[arg(long)]
    name: Option<String>,
}

impl Put {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let Self { card, file, name } = self;
        let content =
            read(&file).map_err(|error| format!("cannot read {}: {error}; name one file", file.display()))?;
        if content.len() > MESSAGE_BYTES {
            let limit = text::size(MESSAGE_BYTES as u64);
            return Err(format!("the file is over {limit}; connect a folder that holds it instead").into());
        }
        let name = name.unwrap_or_else(|| file.file_name().unwrap_or_default().to_string_lossy().into());
        let request = Frame::new(Request::Put { card: session.card(card), name }, content);
        let said = session.hear(request).await?;
        let path = said.first().ok_or_else(unexpected)?;
        session.show(&json!({"path": path}), || output::line(path))
    }
}

/// At most one byte more than the limit.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut content = Vec::new();
    source.take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut content)?;
    Ok(content)
}
