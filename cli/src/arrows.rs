//! `quiver connect`, `why` and `reach`.

use std::{path::Path, time::Duration};

use wire::{
    control::{Connected, Request, Response, Wish},
    ids::Name,
    kind::Gift,
    view::{ArrowView, Reached},
};

use crate::{
    Result, add, lifecycle, output,
    session::{Session, unexpected},
    status,
};

const GIT_WARNING: &str =
    "whoever can write a .git folder can make your own `git status` there run a program, outside the sandbox";

#[derive(clap::Args)]
pub(crate) struct Connect {
    a: Name,
    b: Name,
    /// Give only reading: of a folder, a note, a terminal's screen or a site with a token
    #[arg(long)]
    read_only: bool,
    /// Give only these tools
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    tools: Option<Vec<String>>,
    /// Ask before each call. This is the default for an MCP server
    #[arg(long, conflicts_with = "allow")]
    ask: bool,
    /// Do not ask before calls
    #[arg(long)]
    allow: bool,
    /// Remove the arrow after this long, as in 90s, 30m or 1h
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    lasts: Option<Duration>,
    /// Let the card write the .git folders in a folder, which are otherwise read-only
    #[arg(long)]
    git_write: bool,
    #[command(flatten)]
    narrowing: crate::credential::Narrowing,
}

impl Connect {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let Self { a, b, read_only, tools, ask, allow, lasts, git_write, narrowing } = self;
        let tools = tools.map(|names| names.iter().map(|name| name.trim().into()).collect());
        let wish = Wish {
            read_only,
            tools,
            ask: (ask || allow).then_some(ask),
            lasts,
            git_write,
            scope: narrowing.into(),
        };
        let connect = async |preview| -> Result<Connected> {
            let request = Request::Connect {
                from: session.card(a.clone()),
                to: b.clone(),
                wish: wish.clone(),
                preview,
            };
            let Response::Connected(connected) = session.ask(request).await? else {
                return Err(unexpected());
            };
            Ok(connected)
        };
        let arrow = connect(true).await?.arrow;
        let target = session.find(&arrow.to).await?;
        if arrow.gift == Gift::Folder {
            session.confirm(&warnings(target.path.as_deref(), git_write))?;
        } else if matches!(arrow.gift, Gift::Site | Gift::Tools) && !read_only {
            session.confirm(add::outside::warning(&target).as_slice())?;
        }
        let has_token = arrow.gift == Gift::Site && target.credential.is_some();
        let mut connected = connect(false).await?;
        let ArrowView { from, to, .. } = &connected.arrow;
        if !session.json {
            output::line(describe(&connected.arrow));
            if !connected.lends.is_empty() {
                output::line(format_args!("through {to}, {from} now also reaches:"));
                show_steps(&connected.lends);
            }
        }
        if arrow.gift == Gift::Site && !has_token && !target.hosts.is_empty() {
            output::warn(format_args!("note: {}", crate::credential::CAN_UPLOAD));
        }
        if connected.restart_owed && (matches!(arrow.gift, Gift::Folder | Gift::Key) || has_token) {
            let what = match arrow.gift {
                Gift::Site => "site",
                Gift::Key => "key",
                _ => "folder",
            };
            if session.offer(&format!("{from} gets the {what} at its next start. Restart it now?"))
                == Some(true)
            {
                status::check_started(session, &lifecycle::restart(session, from.clone()).await?)?;
                connected.restart_owed = false;
            } else {
                let restart = session.command(&format!("restart {from}"));
                output::warn(format_args!("{from} gets the {what} at its next start: `{restart}`"));
            }
        }
        session.show(&connected, || ())
    }
}

/// Why the user should think twice about an arrow, which may lead to a folder.
pub(crate) fn warnings(folder: Option<&Path>, git_write: bool) -> Vec<String> {
    folder.into_iter().flat_map(add::folder::warnings).chain(git_write.then(|| GIT_WARNING.into())).collect()
}

pub(crate) fn describe(arrow: &ArrowView) -> String {
    format!("{} → {}: {}", arrow.from, arrow.to, arrow.gives)
}

pub(crate) fn show_steps<'a>(steps: impl IntoIterator<Item = &'a Reached>) {
    output::table(
        steps
            .into_iter()
            .map(|step| [format!("  {}", output::joined(&step.path, " → ")), step.gives.clone()]),
    );
}

pub(crate) async fn why(session: &Session, a: Name, b: Name) -> Result<()> {
    let Response::Why(why) = session.ask(Request::Why { from: session.card(a), to: b }).await? else {
        return Err(unexpected());
    };
    session.show(&why, || {
        output::line(format_args!(
            "{} {} reach {}:",
            why.from,
            if why.reaches { "can" } else { "cannot" },
            why.to
        ));
        why.because.iter().for_each(|sentence| output::line(format_args!("  {sentence}")));
    })
}

pub(crate) async fn reach(session: &Session, card: Name) -> Result<()> {
    let Response::Reach(reach) = session.ask(Request::Reach(session.card(card))).await? else {
        return Err(unexpected());
    };
    session.show(&reach, || {
        let (models, others): (Vec<_>, Vec<_>) = reach.reaches.iter().partition(|step| step.model_host);
        output::line(format_args!(
            "{} reaches{}",
            reach.card,
            if others.is_empty() { " no other card" } else { ":" }
        ));
        show_steps(others);
        if !models.is_empty() {
            output::line("model hosts:");
            show_steps(models);
        }
        if !reach.given.is_empty() {
            output::line("without an arrow:");
            reach.given.iter().for_each(|given| output::line(format_args!("  {given}")));
        }
        reach.warnings.iter().for_each(|warning| output::line(format_args!("warning: {warning}")));
    })
}
