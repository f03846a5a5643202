//! What the kernel does with installed packages. It reads none itself.

use std::{collections::BTreeSet, io, path::Path, sync::Arc};

use wire::{canvas::Spec, home::Home};

use crate::Shared;

/// Checks the package with this hash, and writes its files into a new folder. It may block.
pub type CopyPackage = fn(&Home, hash: &str, to: &Path) -> Result<(), String>;
/// Waits until no install is under way, then asks which hashes are used, and deletes every other package.
pub type SweepPackages = fn(&Home, used: &dyn Fn() -> Option<BTreeSet<String>>) -> io::Result<()>;

/// Deletes, in the background, the packages that no card has now or had before its last update.
pub(crate) fn sweep(shared: &Arc<Shared>) {
    if !shared.home.packages().exists() {
        return;
    }
    let (shared, runtime) = (shared.clone(), tokio::runtime::Handle::current());
    tokio::task::spawn_blocking(move || {
        let used = || {
            let hashes = shared.router.with(|router| {
                let specs = router.canvas.nodes().flat_map(|node| {
                    std::iter::successors(Some(&node.card.spec), |spec: &&Spec| spec.previous.as_deref())
                });
                Ok(specs.filter_map(|spec| Some(spec.package.as_ref()?.hash.clone())).collect())
            });
            runtime.block_on(hashes).ok()
        };
        if let Err(error) = (shared.sweep_packages)(&shared.home, &used) {
            tracing::warn!("cannot delete unused packages: {error}");
        }
    });
}
