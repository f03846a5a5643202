//! The private folders in which a backup or a restore works. They go with the command, also when it is interrupted.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, Once, PoisonError, mpsc},
};

use futures_util::future::select_all;
use kernel::backup::{SCRATCH, sweep};
use tokio::signal::unix::{SignalKind, signal};

/// Every folder so far. Whoever makes, moves or deletes one holds this.
static MADE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn made() -> MutexGuard<'static, Vec<PathBuf>> {
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Scratch {
    path: PathBuf,
    /// Tells the folder from one that a killed command has left.
    _lock: File,
}

impl Scratch {
    pub(super) fn new(within: &Path) -> io::Result<Self> {
        static WATCH: Once = Once::new();
        WATCH.call_once(watch_signals);
        sweep(within);
        let mut made = made();
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(SCRATCH).permissions(private).tempdir_in(within)?;
        let lock = File::open(folder.path())?;
        // Where a folder cannot be locked, none is swept either.
        let _ = lock.lock();
        let path = folder.keep();
        made.push(path.clone());
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs a step that must find the folder whole. A signal waits for it.
    pub(super) fn uninterrupted<T>(&self, step: impl FnOnce(&Path) -> T) -> T {
        let _made = made();
        step(&self.path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.uninterrupted(|path| fs::remove_dir_all(path));
    }
}

/// The work blocks its own thread, so another one waits for the signals. Returns once it does.
fn watch_signals() {
    let (watching, started) = mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || -> Option<()> {
        let number =
            tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?.block_on(async {
                let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
                let waits = kinds.into_iter().filter(|kind| !is_ignored(*kind)).filter_map(|kind| {
                    let mut caught = signal(kind).ok()?;
                    Some(Box::pin(async move { caught.recv().await.map(|()| kind.as_raw_value()) }))
                });
                let waits = Vec::from_iter(waits);
                drop(watching);
                if waits.is_empty() { None } else { select_all(waits).await.0 }
            })?;
        let made = made();
        for path in made.iter() {
            // The work goes on, and may add a file meanwhile.
            while fs::remove_dir_all(path)
                .is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty)
            {}
        }
        std::process::exit(128 + number)
    });
    let _ = started.recv();
}

/// As under `nohup`.
fn is_ignored(kind: SignalKind) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}
