//! `quiver apply`: check all, show all, ask, and only then change.

use std::{collections::BTreeMap, path::PathBuf};

use serde_json::json;
use wire::{
    control::{Request, Response, Wish},
    home::Home,
    ids::Name,
    kind::Gift,
    text,
    time::Time,
    view::State,
};

use super::{
    content,
    format::{FILE_BYTES, Source},
    plan::{NewArrow, NewCard, Plan},
    preview,
};
use crate::{
    Result,
    add::{draft::Draft, secrets},
    lifecycle, output,
    session::{Session, unexpected},
    status, toolchains,
};

/// No call is routed while the kernel draws these.
const ARROWS_AT_ONCE: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Apply {
    /// As `quiver export` writes it. Relative paths in it start from its folder
    file: PathBuf,
    /// Check the file and show what it would do, without doing it
    #[arg(long)]
    dry_run: bool,
}

impl Apply {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let name = self.file.to_string_lossy();
        let text = text::read_file(&self.file, FILE_BYTES)
            .map_err(|error| format!("cannot read {name}: {error}"))?;
        let source = Source::parse(&name, &text)?;
        let (document, user) = (source.document()?, super::user_beside(&self.file)?);
        let before = super::changes(session).await?;
        let plan = Plan::new(session, &user, &source, &document, super::replay(&before)).await?;

        let (steps, warnings, workspace) =
            (preview::lines(&plan), preview::warnings(&plan), session.workspace());
        let acts = !self.dry_run && !plan.is_empty();
        let report = json!({"changed": acts, "steps": steps, "warnings": warnings, "notes": plan.notes});
        session.say(&match plan.is_empty() {
            true => format!("workspace {workspace} has all of {name} already"),
            false => format!("In workspace {workspace}, {name} would:"),
        });
        steps.iter().for_each(|step| session.say(&format!("  {step}")));
        plan.notes.iter().for_each(|note| output::warn(format_args!("note: {note}")));
        warnings.iter().for_each(|warning| output::warn(format_args!("warning: {}", text::visible(warning))));
        if acts {
            session.agree("Apply it?")?;
            let values = ask_for_secrets(&plan)?;
            if super::changes(session).await? != before {
                return Err(
                    "the canvas changed in the meantime, so nothing was applied; run this again".into()
                );
            }
            let counted = preview::counted(plan.cards.len(), plan.arrows.len());
            carry_out(session, plan, values).await?;
            session.say(&format!("applied {counted}"));
        }
        session.show(&report, || ())
    }
}

/// The values for each new card, in the order in which they were shown.
fn ask_for_secrets(plan: &Plan) -> Result<Vec<Vec<String>>> {
    let labels = |new: &NewCard| -> Vec<_> {
        let secrets = new.card.spec.program.iter().flat_map(|program| &program.secrets);
        let token = new.card.spec.credential.as_ref().map(|_| crate::credential::label(&new.card.name));
        secrets.map(|secret| format!("{} of {}", secret.name, new.card.name)).chain(token).collect()
    };
    let mut values = secrets::read(&plan.cards.iter().flat_map(labels).collect::<Vec<_>>())?.into_iter();
    let take = |new: &NewCard| {
        let own: Vec<_> = values.by_ref().take(labels(new).len()).collect();
        kernel::check_secrets(&new.card.spec, own.clone()).map_err(|why| new.at.fault("secrets", why))?;
        Ok(own)
    };
    plan.cards.iter().map(take).collect()
}

/// A program that does not start stays, as with `add`, and the rest of the file is still applied.
async fn carry_out(session: &Session, mut plan: Plan<'_>, values: Vec<Vec<String>>) -> Result<()> {
    // `--yes` accepts what was shown, and these offers were not.
    let (in_person, home) = (session.without_yes(), Home::find()?);
    let has_toolchains = |new: &NewCard| plan.canvas.kind(&new.card.kind).is_some_and(|kind| kind.toolchains);
    if plan.cards.iter().any(|new| new.card.spec.program.is_some() && has_toolchains(new)) {
        toolchains::offer(&in_person).await?;
    }
    let signers = plan.canvas.nodes().filter(|node| node.card.spec.credential.is_some());
    let signers: Vec<Name> = signers.map(|node| node.name().clone()).collect();
    let mut to_restart: Vec<Name> = plan.restarts().into_iter().cloned().collect();
    let (mut cards, mut views): (Vec<_>, Vec<_>) = (plan.cards.drain(..).zip(values).collect(), Vec::new());
    cards.sort_by_key(|(new, _)| new.card.spec.program.is_some() || new.resolved.package.is_some());
    // A server may need its folder in order to list the tools that an arrow names, so those come last.
    let (tools, resources): (Vec<_>, Vec<_>) =
        plan.arrows.into_iter().partition(|arrow| arrow.gift == Gift::Tools);
    let mut by_gainer = BTreeMap::<_, Vec<_>>::new();
    resources.into_iter().for_each(|arrow| by_gainer.entry(arrow.from.clone()).or_default().push(arrow));
    for (NewCard { mut card, at, resolved }, secrets) in cards {
        let _installed = match crate::server::Record::of(&card.spec) {
            Some(record) => Some(
                record
                    .install(session, &mut card.spec)
                    .await
                    .map_err(|why| unfinished(at.fault("command", why)))?,
            ),
            None => None,
        };
        // With its plain folders and sites from the start, a program need not start twice.
        let own = by_gainer.entry(card.name.clone()).or_default();
        let peers = own.extract_if(.., |arrow| is_plain(&arrow.wish)).map(|arrow| arrow.to).collect();
        let _held =
            resolved.package.as_ref().map(|(tree, _)| catalog::store::put(&home, tree)).transpose()?;
        let draft = Draft { secrets, peers, ..Draft::new(card.spec) };
        let view =
            draft.add(session, card.name, &card.kind).await.map_err(|why| unfinished(at.fault("", why)))?;
        let lacks = |arrow: &NewArrow| {
            arrow.gift == Gift::Folder
                || arrow.gift == Gift::Site && (view.state != State::Ready || signers.contains(&arrow.to))
        };
        if own.iter().any(lacks) {
            to_restart.push(view.name);
        } else {
            views.push(view);
        }
        resolved.ready.follow_up(&in_person).await?;
    }
    session.ask(Request::Place(plan.places)).await?;
    for (card, arguments) in plan.contents {
        content::write(session, &card, arguments).await.map_err(unfinished)?;
    }

    let mut faults = connect(session, by_gainer.into_values().flatten().collect()).await?;
    for name in to_restart {
        views.push(lifecycle::restart(session, name).await?);
    }
    faults.extend(
        views.iter().filter_map(|view| status::check_started(session, view).err()).map(|why| why.to_string()),
    );
    faults.extend(connect(session, tools).await?);
    if faults.is_empty() { Ok(()) } else { Err(unfinished(faults.join("\n")).into()) }
}

fn is_plain(wish: &Wish) -> bool {
    !wish.read_only && !wish.git_write && wish.lasts.is_none() && wish.scope.is_any()
}

/// Returns the refusals.
async fn connect(session: &Session, arrows: Vec<NewArrow<'_>>) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for batch in arrows.chunks(ARROWS_AT_ONCE) {
        let wishes = batch.iter().map(|NewArrow { from, to, wish, until, .. }| {
            let lasts = until.map(|until| Time::now().until(until)).or(wish.lasts);
            (session.card(from.clone()), to.clone(), Wish { lasts, ..wish.clone() })
        });
        let answer = session.ask(Request::ConnectAll(wishes.collect())).await.map_err(unfinished)?;
        let Response::Refusals(refusals) = answer else { return Err(unexpected()) };
        faults.extend(
            batch.iter().zip(refusals).filter_map(|(arrow, why)| Some(arrow.at.fault("tools", why?))),
        );
    }
    Ok(faults)
}

fn unfinished(why: impl std::fmt::Display) -> String {
    format!("{why}\nWhat was added stays. Once this is put right, apply the file again for the rest.")
}
