//! QuickJS, with the runtime (runtime/src) in it. It runs in turns, and a turn that goes wrong ends the card.

mod brake;
pub(crate) mod bundles;
mod modules;
mod natives;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, Instant},
};

use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Persistent, Runtime, Value};
use wire::text::size;

use self::modules::Modules;
use crate::{manifest::Manifest, pack::Pack, protocol::Viewer, views::Views};

/// Half of what the process may have: the rest is for the messages and files on their way in and out.
const HEAP_BYTES: u64 = confine::CARD_LIMITS.memory_bytes / 2;
const STACK_BYTES: usize = 4 << 20;
/// How long a script may run without a pause.
const TURN: Duration = Duration::from_secs(15);
/// So much of a turn's waiting for a view does not count: over a slow link, each read of the layout takes long.
const WAITING: Duration = Duration::from_secs(60);
/// What a script may send in one turn.
const TOLD_MESSAGES: usize = 10_000;
const TOLD_BYTES: usize = 48 << 20;

/// The user's time zone.
pub struct Zone(String);

impl Zone {
    /// Call it before the process is confined. The C library reads the zone's rules once, at the first local time.
    pub fn load() -> Self {
        if let Ok(context) = Runtime::new().and_then(|runtime| Context::full(&runtime)) {
            let _ = context.with(|ctx| ctx.eval::<(), _>("new Date().getHours()"));
        }
        let linked = || Some(std::fs::read_link("/etc/localtime").ok()?.to_string_lossy().into_owned());
        let path = std::env::var("TZ").ok().or_else(linked).unwrap_or("Local".into());
        let name = path.rsplit("zoneinfo/").next().unwrap_or_default().trim_start_matches(':');
        Self(if ["", "Etc/UTC"].contains(&name) { "UTC" } else { name }.into())
    }
}

/// What the engine and its native functions both use.
struct Shared {
    pack: Pack,
    views: Rc<RefCell<Views>>,
    told: RefCell<Vec<(String, String)>>,
    told_bytes: Cell<usize>,
    turn_began: Cell<Instant>,
    waited: Cell<Duration>,
    /// Why the card cannot go on.
    fatal: RefCell<Option<String>>,
}

impl Shared {
    fn file(&self, address: &str) -> Option<Vec<u8>> {
        self.pack.read(&modules::path(address)?)
    }

    fn tell(&self, what: String, text: String) {
        let bytes = self.told_bytes.get() + what.len() + text.len();
        let has_room = bytes <= TOLD_BYTES && self.told.borrow().len() < TOLD_MESSAGES;
        match what.as_str() {
            "memory" => self.fail(out_of_memory()),
            _ if has_room => {
                self.told_bytes.set(bytes);
                self.told.borrow_mut().push((what, text));
            }
            "post" => self.fail(format!(
                "it sent more than {TOLD_MESSAGES} messages or {} without a pause",
                size(TOLD_BYTES as u64)
            )),
            _ => {}
        }
    }

    fn ask(&self, viewer: Viewer, ops: &str) -> Option<String> {
        if self.must_stop() {
            return None;
        }
        let began = Instant::now();
        let answer = self.views.borrow_mut().ask(viewer, ops);
        self.waited.set(self.waited.get() + began.elapsed());
        answer
    }

    fn fail(&self, reason: String) {
        self.fatal.borrow_mut().get_or_insert(reason);
    }

    fn must_stop(&self) -> bool {
        if is_overdue(self.turn_began.get().elapsed(), self.waited.get()) {
            self.fail(format!("its script ran for {} seconds without a pause", TURN.as_secs()));
        }
        self.fatal.borrow().is_some()
    }
}

fn is_overdue(turn: Duration, waited: Duration) -> bool {
    turn > TURN + waited.min(WAITING)
}

fn out_of_memory() -> String {
    format!("its script went over its memory limit of {}", size(HEAP_BYTES))
}

/// What a turn is about. These are the runtime's functions (runtime/src/main.ts).
pub(crate) enum Turn {
    Timer,
    Message(String),
    Input(Viewer, String),
    Leave(Viewer),
}

pub(crate) struct Engine {
    main: Persistent<Object<'static>>,
    context: Context,
    shared: Rc<Shared>,
    /// When the runtime wants its next `Turn::Timer`.
    pub(crate) due: Option<Instant>,
}

impl Engine {
    pub(crate) fn new(
        pack: Pack,
        views: Rc<RefCell<Views>>,
        manifest: &Manifest,
        zone: &Zone,
    ) -> Result<Self, String> {
        let shared = Rc::new(Shared {
            pack,
            views,
            told: RefCell::default(),
            told_bytes: Cell::new(0),
            turn_began: Cell::new(Instant::now()),
            waited: Cell::default(),
            fatal: RefCell::default(),
        });
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_memory_limit(HEAP_BYTES as usize);
        runtime.set_max_stack_size(STACK_BYTES);
        // Nearly all that the start makes stays, so there is nothing to collect.
        runtime.set_gc_threshold(16 << 20);
        runtime.set_loader(Modules(shared.clone()), Modules(shared.clone()));
        let brake = brake::new(shared.clone()).map_err(|error| error.to_string())?;
        runtime.set_interrupt_handler(Some(Box::new(brake)));
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        let main = context.with(|ctx| {
            let start = || {
                let host = Object::new(ctx.clone())?;
                natives::add(&ctx, &host, &shared)?;
                host.set("entry", format!("{}{}", modules::ROOT, manifest.entry))?;
                host.set("zone", zone.0.as_str())?;
                host.set("width", manifest.card.default_size.w)?;
                host.set("height", manifest.card.default_size.h)?;
                ctx.globals().set("host", host)?;
                bundles::run(&ctx, &shared.pack, "main")?.get::<Object>()
            };
            let main = start().catch(&ctx).map_err(|error| format!("the runtime did not start: {error}"))?;
            Ok::<_, String>(Persistent::save(&ctx, main))
        })?;
        let told = main.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                let function =
                    told.clone().restore(&ctx).and_then(|main| main.get::<_, Function>("rejected"));
                let _ = function.and_then(|it| it.call::<_, ()>((promise, reason, is_handled))).catch(&ctx);
            },
        )));
        Ok(Self { main, context, shared, due: Some(Instant::now()) })
    }

    /// Returns what the card had to tell, each with its kind, and why it cannot go on if that is so.
    pub(crate) fn run(&mut self, turn: Turn) -> (Vec<(String, String)>, Option<String>) {
        let shared = &self.shared;
        shared.turn_began.set(Instant::now());
        shared.waited.set(Duration::ZERO);
        let rest =
            self.context.with(|ctx| self.play(&ctx, turn).catch(&ctx).map_err(|error| error.to_string()));
        match rest {
            Ok(ms) => {
                let wait = Duration::try_from_secs_f64(ms.max(0.0) / 1000.0).ok();
                self.due = wait.and_then(|wait| Instant::now().checked_add(wait));
            }
            Err(_) if self.is_full() => shared.fail(out_of_memory()),
            Err(error) => shared.fail(format!("its script broke the runtime: {error}")),
        }
        shared.told_bytes.set(0);
        (shared.told.take(), shared.fatal.borrow().clone())
    }

    fn is_full(&self) -> bool {
        self.context.runtime().memory_usage().malloc_size.unsigned_abs() > HEAP_BYTES / 10 * 9
    }

    fn play<'js>(&self, ctx: &Ctx<'js>, turn: Turn) -> rquickjs::Result<f64> {
        let main = self.main.clone().restore(ctx)?;
        let function = |name: &str| main.get::<_, Function>(name);
        let report = |thrown: Value<'js>| match self.shared.must_stop() {
            true => Err(rquickjs::Error::Unknown),
            false => function("report")?.call::<_, ()>((thrown,)),
        };
        let settle = || {
            while let Err(error) = ctx.drain_jobs() {
                report(error.into_value(ctx)?)?;
            }
            rquickjs::Result::Ok(())
        };
        let played: rquickjs::Result<()> = match turn {
            Turn::Timer => function("timer")?.call(()),
            Turn::Message(json) => function("message")?.call((json,)),
            Turn::Input(viewer, json) => function("input")?.call((viewer, json)),
            Turn::Leave(viewer) => function("leave")?.call((viewer,)),
        };
        played.or_else(|_| report(ctx.catch()))?;
        settle()?;
        function("rest")?.call(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_a_view_lengthens_a_turn_but_not_without_end() {
        let is_overdue = |turn, waited| is_overdue(Duration::from_secs(turn), Duration::from_secs(waited));
        assert!(!is_overdue(15, 0) && is_overdue(16, 0));
        assert!(!is_overdue(35, 20) && is_overdue(36, 20));
        assert!(!is_overdue(75, 75) && is_overdue(76, 76));
    }
}
