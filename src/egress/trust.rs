//! A CA bundle that is followed as it rotates. It is polled, since file events are lost when a link is swapped.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    thread,
    time::Duration,
};

use super::{
    bundle::{BrokenBundle, Bundle, Files, broken},
    verifier::Verifier,
};

const POLL: Duration = Duration::from_secs(1);

/// Followed until it is dropped.
#[derive(Debug)]
pub struct Trust {
    flag: &'static str,
    path: PathBuf,
    verifier: Mutex<Verifier>,
}

impl Trust {
    pub fn follow(flag: &'static str, path: &Path) -> Result<Arc<Self>, BrokenBundle> {
        let files = Files::read(path)?;
        let verifier = verifier(path, files.parse()?)?;
        tracing::info!(certificates = verifier.bundle().len(), "loaded {flag}");
        let trust = Arc::new(Self { flag, path: path.to_owned(), verifier: Mutex::new(verifier) });
        let followed = Arc::downgrade(&trust);
        let poller = thread::Builder::new().name("ca-bundle".into()).spawn(move || poll(&followed, files));
        poller.map_err(|error| broken(path, format!("cannot be followed: {error}")))?;
        Ok(trust)
    }

    /// The same one for as long as the bundle means the same.
    pub(super) fn verifier(&self) -> Verifier {
        self.lock().clone()
    }

    fn adopt(&self, bundle: Bundle) -> Result<(), BrokenBundle> {
        if bundle != *self.verifier().bundle() {
            let (certificates, verifier) = (bundle.len(), verifier(&self.path, bundle)?);
            *self.lock() = verifier;
            tracing::info!(certificates, "reloaded {}", self.flag);
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Verifier> {
        self.verifier.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn verifier(path: &Path, bundle: Bundle) -> Result<Verifier, BrokenBundle> {
    Verifier::new(bundle).map_err(|error| broken(path, format!("cannot be used for TLS: {error}")))
}

/// A change counts once it has been read twice: a file that is being written can end between two certificates.
fn poll(followed: &Weak<Trust>, first: Files) {
    let (mut last, mut unjudged, mut is_broken) = (Ok(first), false, false);
    loop {
        thread::sleep(POLL);
        let Some(trust) = followed.upgrade() else { return };
        let files = Files::read(&trust.path);
        if files != last {
            (last, unjudged) = (files, true);
        } else if std::mem::take(&mut unjudged) {
            let outcome = files.and_then(|files| trust.adopt(files.parse()?));
            match (&outcome, is_broken) {
                (Err(error), false) => tracing::warn!("keeping the last good {}: {error}", trust.flag),
                (Ok(()), true) => tracing::info!("{} is whole again", trust.flag),
                _ => {}
            }
            is_broken = outcome.is_err();
        }
    }
}
