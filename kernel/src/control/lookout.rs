//! Looks at the folders of folder cards for `status`, without waiting for a file system that hangs.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::{sync::mpsc, time::timeout};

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
        let mut found = Vec::new();
        while let rest @ [_, ..] = &folders[found.len()..] {
            let (tell, mut told) = mpsc::channel(rest.len());
            let (lookout, owned) = (self.clone(), rest.to_vec());
            tokio::task::spawn_blocking(move || {
                owned.iter().all(|folder| tell.try_send(lookout.look_at(folder, check)).is_ok())
            });
            for folder in rest {
                let Ok(Some(outcome)) = timeout(PATIENCE, told.recv()).await else {
                    found.push(Err(silent(folder)));
                    break;
                };
                found.push(outcome);
            }
        }
        found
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
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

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
}
