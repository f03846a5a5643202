//! Looks at the folders of folder cards for `status`, without waiting for a file system that hangs.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::{
    sync::mpsc,
    time::{timeout, timeout_at},
};

use crate::mutex::lock;

const PATIENCE: Duration = Duration::from_secs(2);

type Check = fn(&Path) -> Result<(), String>;

#[derive(Debug, PartialEq)]
pub(super) struct Trouble {
    pub(super) reason: String,
    pub(super) hint: &'static str,
}

/// Since when each look that is under way has been. A thread that hangs cannot be ended, so no other is sent after it.
#[derive(Clone, Default)]
pub(crate) struct Lookout(Arc<Mutex<HashMap<PathBuf, Instant>>>);

impl Lookout {
    /// One outcome for each folder, in their order.
    pub(super) async fn look(&self, folders: &[PathBuf], check: Check) -> Vec<Result<(), Trouble>> {
        let (mut found, mut told) = (Vec::new(), self.send(folders, check));
        while let Ok(Some(outcome)) = timeout(PATIENCE, told.recv()).await {
            found.push(outcome);
        }
        let [hung, rest @ ..] = &folders[found.len()..] else { return found };
        drop(told);
        found.push(Err(silent(hung)));
        // Others may be on the same file system, so each now gets a thread, and they share one wait.
        let looks = Vec::from_iter(rest.chunks(1).map(|one| self.send(one, check)));
        let end = Instant::now() + PATIENCE;
        for (folder, mut told) in rest.iter().zip(looks) {
            let outcome = timeout_at(end.into(), told.recv()).await.ok().flatten();
            found.push(outcome.unwrap_or_else(|| Err(silent(folder))));
        }
        found
    }

    /// One thread looks at them in turn, for as long as anyone listens.
    fn send(&self, folders: &[PathBuf], check: Check) -> mpsc::UnboundedReceiver<Result<(), Trouble>> {
        let ((tell, told), lookout, folders) = (mpsc::unbounded_channel(), self.clone(), folders.to_vec());
        if !folders.is_empty() {
            tokio::task::spawn_blocking(move || {
                folders.iter().all(|folder| tell.send(lookout.look_at(folder, check)).is_ok())
            });
        }
        told
    }

    fn look_at(&self, folder: &Path, check: Check) -> Result<(), Trouble> {
        if lock(&self.0).entry(folder.into()).or_insert_with(Instant::now).elapsed() >= PATIENCE {
            return Err(silent(folder));
        }
        let outcome = check(folder);
        lock(&self.0).remove(folder);
        outcome.map_err(gone)
    }
}

fn gone(reason: String) -> Trouble {
    Trouble { reason, hint: "put it back, or remove the card and add the folder where it is now" }
}

fn silent(folder: &Path) -> Trouble {
    let reason = format!("the file system of {} does not answer", folder.display());
    Trouble { reason, hint: "reconnect its disk or server, or remove the card" }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::SeqCst},
    };

    use super::*;

    #[tokio::test]
    async fn a_folder_that_hangs_holds_one_thread_and_no_other_folder() {
        static DISK: Mutex<()> = Mutex::new(());
        static WAITING: AtomicUsize = AtomicUsize::new(0);
        let check: Check = |folder| match folder.to_str() {
            Some("gone") => Err("gone".into()),
            Some("hung") => {
                WAITING.fetch_add(1, SeqCst);
                drop(lock(&DISK));
                Ok(())
            }
            _ => Ok(()),
        };
        let (release, released) = std::sync::mpsc::channel::<()>();
        let (hang, hangs) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let _held = lock(&DISK);
            let _ = (hang.send(()), released.recv());
        });
        hangs.recv().unwrap();

        let (lookout, folders) = (Lookout::default(), ["fine", "hung", "gone"].map(PathBuf::from));
        let expected = [Ok(()), Err(silent(&folders[1])), Err(gone("gone".into()))];
        assert_eq!(lookout.look(&folders, check).await, expected);
        while lock(&lookout.0)[&folders[1]].elapsed() < PATIENCE {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_eq!(lookout.look(&folders, check).await, expected);
        assert_eq!(WAITING.load(SeqCst), 1);

        drop(release);
        while !lock(&lookout.0).is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_eq!(lookout.look(&folders, check).await[1], Ok(()));
    }

    #[tokio::test]
    async fn the_folders_after_one_that_hangs_are_looked_at_together() {
        // None answers until all have been asked.
        static ALL: Barrier = Barrier::new(4);
        let check: Check = |_| {
            ALL.wait();
            Ok(())
        };
        let folders = ["a", "b", "c", "d"].map(PathBuf::from);
        let found = Lookout::default().look(&folders, check).await;
        assert_eq!(found, [Err(silent(&folders[0])), Ok(()), Ok(()), Ok(())]);
    }
}
