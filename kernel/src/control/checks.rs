//! Whether a card may have the paths and the secrets that it names.

use std::path::{Path, PathBuf};

use wire::{canvas::Spec, credential::TOKEN, home::Home, limits::SECRET_BYTES, text};

use crate::blocking;

/// A folder card stands for the real folder at its path, and never for what a link there points to. This blocks.
pub(super) fn check_folder(path: &Path) -> Result<(), String> {
    match path.canonicalize() {
        Ok(real) if real == path && real.is_dir() => Ok(()),
        Ok(_) => {
            Err(format!("{} is no longer a folder: it was replaced by a link or a file", path.display()))
        }
        Err(error) => Err(format!("the folder {} was deleted or moved ({error})", path.display())),
    }
}

/// Whether a card may have the paths that it names. `home` is Quiver's own folder. This blocks.
pub fn check_paths(spec: &Spec, home: &Path) -> Result<(), String> {
    spec.folder.as_deref().map(check_folder).transpose()?;
    let mut shared = spec.program.iter().flat_map(|program| &program.login).flat_map(|login| &login.files);
    if let Some(file) = shared.find(|file| !wire::plan::is_inner(file)) {
        return Err(format!("the login file {file:?} is not inside the card's home"));
    }
    let is_inside = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real.starts_with(home));
    match spec.folder.iter().chain(spec.program.iter().flat_map(|program| &program.reads)).find(is_inside) {
        Some(path) => Err(format!(
            "{} is inside Quiver's own folder, which no card may see; keep it somewhere else",
            path.display()
        )),
        None => Ok(()),
    }
}

/// The same away from the router's thread, so that a file system that hangs holds up only this request.
pub(super) async fn check_paths_aside(spec: Spec, home: &Home) -> Result<Spec, String> {
    let home = home.clone();
    blocking(move || check_paths(&spec, home.path()).map(|()| spec)).await
}

/// Pairs each of a card's secrets with its value, if that can be kept secret.
pub fn check_secrets(spec: &Spec, values: Vec<String>) -> Result<Vec<(String, String)>, String> {
    if spec.credential.is_some() {
        let token = values.concat();
        check_secret(TOKEN, &token)?;
        return Ok(vec![(TOKEN.into(), token)]);
    }
    let Some(program) = &spec.program else { return Ok(Vec::new()) };
    if values.len() != program.secrets.len() {
        return Err("each secret needs one value".into());
    }
    let check = |(secret, value): (&wire::canvas::Secret, String)| {
        let name = &secret.name;
        check_secret(name, &value).map_err(|why| format!("{why}; use --env for a shorter value"))?;
        if program.command.iter().chain(program.env.values()).any(|word| word.contains(&value)) {
            return Err(format!(
                "the value of {name} is also in the command or a variable, where others could read it; leave it out there"
            ));
        }
        Ok((name.clone(), value))
    };
    program.secrets.iter().zip(values).map(check).collect()
}

pub(super) fn check_secret(name: &str, value: &str) -> Result<(), String> {
    if name == TOKEN && value.contains(char::is_control) {
        return Err("a token is one line of text; give it again".into());
    }
    if SECRET_BYTES.contains(&value.len()) && !value.contains('\0') {
        return Ok(());
    }
    let (shortest, longest) = (SECRET_BYTES.start(), text::size(*SECRET_BYTES.end() as u64));
    Err(format!("{name} must be {shortest} bytes to {longest} of text, so that it can be masked"))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn paths_are_not_looked_at_on_the_routers_thread() {
        let folder = tempfile::TempDir::new().unwrap();
        let home = Home::open(folder.path()).unwrap();
        let spec = Spec { folder: Some(folder.path().join("gone")), ..Spec::default() };
        let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
        runtime.block_on(async {
            // While the only other thread is held, an answer could come only from this one.
            let (release, held) = std::sync::mpsc::channel::<()>();
            tokio::task::spawn_blocking(move || held.recv());
            let mut check = std::pin::pin!(check_paths_aside(spec, &home));
            assert!(check.as_mut().now_or_never().is_none());
            drop(release);
            assert!(check.await.unwrap_err().contains("deleted or moved"));
        });
    }
}
