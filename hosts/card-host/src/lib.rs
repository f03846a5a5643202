//! One community card's JavaScript.
//!
//! One thread carries messages between the kernel, the protocol, the engine and the pages that show the card.

mod encoding;
mod engine;
pub mod files;
pub mod manifest;
pub mod pack;
pub mod protocol;
mod views;

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::{pending, poll_fn},
    io,
    rc::Rc,
    time::{Duration, Instant},
};

use wire::{
    fetch::{News, Order},
    host::{Channel, Down, Stream, Up},
    kind::{Console, Gift, Kind, Load, Role, Runs, Tools},
    link::{Descriptors, Frame, Reader, Sender},
    time::Time,
};

pub use self::engine::Zone;
use self::{
    engine::{Engine, Turn},
    pack::Pack,
    protocol::{Input, Output, Protocol},
    views::{Heard, Views},
};

pub fn kind(load: Load) -> Kind {
    Kind {
        runs: Runs::Host { role: Role::Card, console: Console::Pipes, prepare: None },
        gives: Some(Gift::Tools),
        takes: &[Gift::Folder, Gift::Site, Gift::Messages],
        tools: Tools::Package,
        load: Some(load),
        ..Kind::named("card")
    }
}

/// Runs until the kernel closes the link.
pub async fn run(zone: Zone) -> io::Result<()> {
    let (mut link, up) = wire::host::connect()?;
    if let Err(reason) = serve(&mut link, up.clone(), &zone).await {
        let _ = up.send(Up::Fail { reason, retry: false }.into()).await;
        while link.next().await?.is_some() {}
    }
    Ok(())
}

struct Host {
    up: Sender<Up>,
    protocol: Protocol,
    /// Never dropped, since the end of the process frees it sooner.
    engine: &'static mut Engine,
    views: Rc<RefCell<Views>>,
    /// What the engine has yet to be given.
    turns: VecDeque<Turn>,
    fetcher: Option<Fetcher>,
}

/// The way to the card's net-host.
struct Fetcher {
    news: Reader<(u64, News)>,
    orders: Sender<Order>,
}

/// An error is why the card cannot go on.
async fn serve(link: &mut Reader<Down>, up: Sender<Up>, zone: &Zone) -> Result<(), String> {
    let (mut start, mut card, mut pack, mut early) = (None, None, None, Vec::new());
    while start.is_none() || card.is_none() || pack.is_none() {
        let Some(mut frame) = link.next().await.map_err(text)? else { return Ok(()) };
        match frame.header {
            Down::Start(given) => start = Some(given),
            Down::Own(own) if card.is_none() => card = Some(own),
            Down::Give(Channel::Package) => pack = frame.descriptors.pop(),
            _ => early.push(frame),
        }
    }
    let (Some(start), Some(card), Some(pack)) = (start, card, pack) else { return Ok(()) };
    let (protocol, views) = (Protocol::new(&start, *card, Time::now())?, Rc::<RefCell<Views>>::default());
    let engine = Engine::new(Pack::open(pack).map_err(text)?, views.clone(), protocol.manifest(), zone)?;
    let mut host = Host {
        up,
        protocol,
        engine: Box::leak(Box::new(engine)),
        views,
        turns: VecDeque::new(),
        fetcher: None,
    };
    early.into_iter().try_for_each(|frame| host.on_kernel(frame)).map_err(text)?;
    loop {
        host.work().await?;
        let wake = host.wake();
        tokio::select! {
            frame = link.next() => match frame.map_err(text)? {
                Some(frame) => host.on_kernel(frame).map_err(text)?,
                None => return Ok(()),
            },
            () = poll_fn(|cx| host.views.borrow_mut().poll(cx)) => {}
            Some(news) = async { Some(host.fetcher.as_mut()?.news.next().await) } => match news {
                Ok(Some(Frame { header: (id, news), payload, .. })) => host.hear(Input::Fetched(id, news, payload)),
                _ => host.set_fetcher(None),
            },
            () = wait(wake) => {}
        }
    }
}

impl Host {
    fn hear(&mut self, input: Input<'_>) {
        self.protocol.hear(input, Time::now());
    }

    fn set_fetcher(&mut self, fetcher: Option<Fetcher>) {
        self.fetcher = fetcher;
        self.hear(Input::FetcherGone);
    }

    fn on_kernel(&mut self, mut frame: Frame<Down>) -> io::Result<()> {
        match frame.header {
            Down::Give(Channel::Stream(Stream::View)) => {
                frame.descriptors.pop().map_or(Ok(()), |socket| self.views.borrow_mut().add(socket))?;
            }
            Down::Give(Channel::Fetch) => {
                let halves =
                    frame.descriptors.pop().map(|socket| wire::link::split(socket, Descriptors::Refuse));
                self.set_fetcher(
                    halves.transpose()?.map(|(news, orders)| Fetcher { news, orders: orders.share() }),
                );
            }
            header => self.hear(Input::Kernel(header, frame.payload)),
        }
        Ok(())
    }

    /// Does what is waiting now, and one timer. What that leads to waits until the others have been heard.
    async fn work(&mut self) -> Result<(), String> {
        let heard = self.views.borrow_mut().take();
        for heard in heard {
            match heard {
                Heard::App(viewer, message) => self.hear(Input::Page(viewer, &message)),
                Heard::Input(viewer, json) => self.turns.push_back(Turn::Input(viewer, json)),
                Heard::Closed(viewer) => {
                    self.hear(Input::PageClosed(viewer));
                    self.turns.push_back(Turn::Leave(viewer));
                }
            }
        }
        if self.protocol.deadline().is_some_and(|deadline| deadline <= Time::now()) {
            self.hear(Input::Tick);
        }
        self.dispatch().await;
        for turn in std::mem::take(&mut self.turns).into_iter().chain([Turn::Timer]) {
            let (told, fatal) = self.engine.run(turn);
            for (what, text) in &told {
                self.hear(match what.as_str() {
                    "post" => Input::Card(text),
                    "loaded" => Input::Loaded,
                    "lacks" => Input::Lacks(text),
                    "trouble" => Input::Trouble(Some(text)),
                    level => Input::Console { level, text },
                });
            }
            self.dispatch().await;
            fatal.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    async fn dispatch(&mut self) {
        let mut has_sent = false;
        while let Some(output) = self.protocol.poll() {
            match output {
                Output::Card(json) => self.turns.push_back(Turn::Message(json)),
                Output::Page(viewer, message) => self.views.borrow_mut().app(viewer, &message),
                Output::Fetch(frame) => match &self.fetcher {
                    Some(fetcher) => has_sent |= fetcher.orders.send(frame).await.is_ok(),
                    None => self.set_fetcher(None),
                },
                Output::Kernel(frame) => has_sent = self.up.send(frame).await.is_ok(),
            }
        }
        if has_sent {
            // Lets it be written before a script can hold up the thread.
            tokio::task::yield_now().await;
        }
    }

    /// How long until there is something to do unasked.
    fn wake(&self) -> Option<Duration> {
        let now = Time::now();
        let protocol = self.protocol.deadline().map(|at| Duration::from_millis(at.0.saturating_sub(now.0)));
        let engine = self.engine.due.map(|at| at.saturating_duration_since(Instant::now()));
        [protocol, engine, self.turns.front().map(|_| Duration::ZERO)].into_iter().flatten().min()
    }
}

async fn wait(span: Option<Duration>) {
    match span {
        // A timer would take a millisecond.
        Some(Duration::ZERO) => tokio::task::yield_now().await,
        Some(span) => tokio::time::sleep(span).await,
        None => pending().await,
    }
}

fn text(error: io::Error) -> String {
    format!("Quiver's host for it failed: {error}")
}
