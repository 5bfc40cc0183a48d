//! What turns up among followed files that cannot be followed itself: archives, Parquet, and faults.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::path::Path;
use std::time::Duration;

use super::origin::{Origin, identity};
use super::position::stamp;
use crate::Format;
use crate::prelude::*;

/// A file that stays the same for this long counts as whole, and a fault as no passing one.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Arrivals {
    /// The names of the files that have been followed, less their last extensions.
    stems: HashSet<String>,
    /// The identities of the files that have been taken or passed over.
    met: HashSet<String>,
    /// Since when each thing has been so that this look found, and the look before.
    facts: HashMap<String, Timestamp>,
    earlier_facts: HashMap<String, Timestamp>,
}

impl Arrivals {
    pub fn look_again(&mut self) {
        self.earlier_facts = take(&mut self.facts);
    }

    pub fn note_followed(&mut self, stem: Option<String>) {
        self.stems.extend(stem);
    }

    pub fn note_taken(&mut self, origin: &Origin) {
        self.met.extend(identity_of(origin));
    }

    pub fn forget(&mut self, origin: &Origin) {
        identity_of(origin).inspect(|identity| _ = self.met.remove(identity));
    }

    /// Whether a file that cannot grow is new, whole, and no copy of one that has been followed.
    pub fn is_due(&mut self, origin: &Origin) -> bool {
        let is_new = identity_of(origin).is_some_and(|identity| !self.met.contains(&identity));
        if !is_new || origin.size() == Some(0) || !stamp(origin).is_some_and(|stamp| self.has_lasted(stamp)) {
            return false;
        }
        self.note_taken(origin);
        let is_copy = origin.path().is_some_and(|path| self.is_rotated(path));
        if is_copy {
            tracing::info!("{} is passed over, as the archive of a file that was followed", origin.name());
        }
        !is_copy
    }

    /// Gives an error that has lasted. A rotation may leave a file unreadable for a moment.
    pub fn bear<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(error) if self.has_lasted(error.to_string()) => Err(error),
            result => Ok(result.ok()),
        }
    }

    fn has_lasted(&mut self, fact: String) -> bool {
        let now = Timestamp::now();
        let since = self.earlier_facts.get(&fact).copied().unwrap_or(now);
        self.facts.insert(fact, since);
        now.since(since) >= SETTLING
    }

    /// `app.log` becomes `app.log.1.gz` or `app-2024-03-25.log.gz`, and never `apple.log.gz`.
    fn is_rotated(&self, archive: &Path) -> bool {
        let name = archive.file_name().unwrap_or_default().to_string_lossy();
        let mut ends = name.match_indices(|letter: char| !letter.is_alphanumeric()).map(|(at, _)| at);
        Format::of(archive) != Some(Format::Parquet) && ends.any(|end| self.stems.contains(&name[..end]))
    }
}

fn identity_of(origin: &Origin) -> Option<String> {
    let Origin::Path(path, Some(_)) = origin else { return None };
    Some(identity(&path.metadata().ok()?))
}
