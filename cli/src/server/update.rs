//! `quiver update`, for an installed server. The card changes in one step, after the new files are stored.

use serde_json::json;
use wire::{canvas::Spec, text::visible, view::State};

use super::{
    Record,
    recipe::{Recipe, Source},
    registry::Entry,
};
use crate::{
    Result, lifecycle, output,
    program::user::User,
    session::Session,
    status,
    update::{self, Update},
};

pub(crate) async fn update(session: &Session, how: &Update) -> Result<()> {
    let (user, name) = (User::current()?, &how.name);
    if how.to.is_some() || how.verified {
        return Err("--to and --verified are for cards from git; leave them out".into());
    }
    let old = update::spec(session, name).await?;
    let not_ours = || format!("Quiver did not install {name}, so it has no updates");
    let (mut record, before) = Record::of(&old).zip(old.package.clone()).ok_or_else(not_ours)?;
    let mut spec = old.clone();
    let _held = if how.rollback {
        spec = *old.previous.clone().ok_or_else(|| format!("{name} has no earlier version to go back to"))?;
        None
    } else {
        let known = super::warnings(&record.recipe)?;
        record.recipe = newest(&user, &record)?;
        let mut warnings = super::warnings(&record.recipe)?;
        warnings.retain(|warning| !known.contains(warning));
        session.confirm(&warnings)?;
        Some(record.install(session, &mut spec).await?)
    };
    let after = spec.package.clone().ok_or_else(not_ours)?;
    update::check_reviewed(how.hash.as_deref(), &after.hash)?;

    // The runtime counts too: it may have moved since the install.
    let is_current = after.hash == before.hash && spec.program == old.program;
    let said = match (is_current, after.version == before.version) {
        (true, _) => format!("{name} is up to date: {} {}", after.name, after.version),
        (false, true) => {
            format!("{} stays at {}, with other dependencies or another runtime", after.name, after.version)
        }
        (false, false) => format!("{} {} → {}", after.name, before.version, after.version),
    };
    if !how.preview && !is_current {
        if how.hash.is_none() {
            output::warn(&said);
            session.agree(if how.rollback { "Go back?" } else { "Update it?" })?;
        }
        spec.previous = Some(Spec { previous: None, ..old }.into());
        let view = update::change(session, name, spec, format!("updated: {said}")).await?;
        let back = session.command(&format!("update {name} --rollback"));
        status::check_started(session, &view).map_err(|why| format!("{why}\n`{back}` goes back."))?;
    } else if !how.preview && session.find(name).await?.state != State::Ready {
        // Files that had been changed are whole again.
        status::check_started(session, &lifecycle::restart(session, name.clone()).await?)?;
    }
    let report = json!({
        "name": name, "current": is_current, "changed": !is_current && !how.preview,
        "from": before.version, "to": after.version, "tree_hash": after.hash,
    });
    session.show(&report, || output::line(said))
}

/// The version that the registry lists now, or else the latest. An entry cannot change to another package.
fn newest(user: &User, record: &Record) -> Result<Recipe> {
    let (old, mut recipe) = (&record.recipe, record.recipe.clone());
    let Some(id) = &record.registry else {
        match (old.source, old.bundle()) {
            (Source::Bundle, (place, _)) if !place.contains("://") => recipe.set_bundle(place, None),
            (Source::Bundle, _) => {}
            _ => recipe.packages[..1].fill(old.at(old.main(), None)),
        }
        return Ok(recipe);
    };
    let stem = |recipe: &Recipe| match recipe.source {
        Source::Bundle => lineage(recipe.bundle().0).unwrap_or_else(|| recipe.main().into()),
        _ => recipe.at(recipe.main(), None),
    };
    let entry = Entry::find(user, id)?;
    let mut listed = entry.ways.iter().filter_map(|way| Recipe::parse(&way.command).ok()?);
    let same = listed.find(|new| new.source == old.source && stem(new) == stem(old));
    let gone =
        || format!("{} no longer lists this package; to use what it lists now, add it again", visible(id));
    recipe.packages[..1].fill(same.ok_or_else(gone)?.main().into());
    Ok(recipe)
}

/// What all versions of a bundle share: the host, the project on it, and the file's name without its digits.
fn lineage(address: &str) -> Option<String> {
    let url = url::Url::parse(address).ok()?;
    let parts: Vec<_> = url.path_segments()?.collect();
    let (file, folders) = parts.split_last()?;
    // On a forge, one of these follows the owner and the project, and comes before the version.
    let end = (2..folders.len()).find(|at| ["releases", "-", "packages"].contains(&folders[*at]));
    let (host, project) =
        (url.origin().ascii_serialization(), folders[..end.unwrap_or(folders.len())].join("/"));
    let file = file.replace(|c: char| c.is_ascii_digit(), "");
    Some(format!("{host}/{project}/{file}?{}", url.query().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_may_change_its_version_and_not_its_publisher() {
        let of = |place: &str| lineage(&format!("https://{place}")).unwrap();
        let old = of("forge.test/acme/tool/releases/download/v1.9/tool-1.9.mcpb");
        assert_eq!(of("forge.test/acme/tool/releases/download/v2.0-rc/tool-2.0.mcpb"), old);
        for other in [
            "other.test/acme/tool/releases/download/v2.0/tool-2.0.mcpb",
            "forge.test/acme2/tool/releases/download/v2.0/tool-2.0.mcpb",
            "forge.test/acme/fork/releases/download/v2.0/tool-2.0.mcpb",
            "forge.test/acme/tool/releases/../../../else/tool/releases/download/v2.0/tool-2.0.mcpb",
            "forge.test/acme/tool/releases/download/v2.0/else-2.0.mcpb",
        ] {
            assert_ne!(of(other), old, "{other}");
        }
        assert_ne!(of("files.test/user1/a.mcpb"), of("files.test/user2/a.mcpb"));
    }
}
