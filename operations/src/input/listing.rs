//! The inputs of a source by their partitions' names, as they come and go.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::arrivals::Arrivals;
use super::files::{self, Files, Missing};
use super::origin::{Origin, identity};
use super::position::Position;
use crate::Format;
use crate::claims::{Access, claim};
use crate::format::Compression;
use crate::prelude::*;

/// How long a followed file is still read after it has lost its name, for its writer to move on.
const AFTERLIFE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Listing {
    /// Those that have not ended, and when each was last found.
    origins: HashMap<String, (Origin, Timestamp)>,
    /// The names that have been given to inputs that are not followed.
    taken: HashSet<String>,
    arrivals: Arrivals,
    has_started: bool,
}

impl Listing {
    pub fn origin(&self, name: &str) -> &Origin {
        &self.origins[name].0
    }

    pub fn find(&self, name: &str) -> Option<&Origin> {
        self.origins.get(name).map(|(origin, _)| origin)
    }

    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.origins.values().map(|(origin, _)| origin)
    }

    pub fn rename(&mut self, name: &str, new_name: &str) {
        let entry = self.origins.remove(name);
        self.origins.extend(entry.map(|entry| (new_name.to_owned(), entry)));
    }

    pub fn close(&mut self, name: &str) {
        self.origins.remove(name);
    }

    pub fn note_saved(&mut self, name: &str, position: &Position) {
        self.taken.insert(name.to_owned());
        self.arrivals.note_followed(position.stem.clone());
    }

    /// Leaves a file that cannot grow to a later look, and tells whether it is one.
    pub fn put_off(&mut self, name: &str) -> bool {
        let Some(origin @ Origin::Path(_, Some(_))) = self.origins.get(name).map(|(origin, _)| origin) else {
            return false;
        };
        self.arrivals.forget(origin);
        self.taken.remove(name);
        self.close(name);
        true
    }

    /// At first it finds every input before any is read, so that a wrong name fails at once.
    pub fn refresh(&mut self, files: &Files, follow: bool, part: &Part) -> Result<Partitions, Error> {
        if files.paths().is_empty() {
            return Err(
                Error::new("the list of inputs is empty").with_help("name a file, or - for standard input")
            );
        }
        let is_first = !std::mem::replace(&mut self.has_started, true);
        let (mut names, now) = (Vec::new(), Timestamp::now());
        self.arrivals.look_again();
        for given in files.paths() {
            // A rotation leaves a name unused for a moment, and a file may be cleared away once it is read.
            let found = files::find(given, if is_first { Missing::Fails } else { Missing::IsPassedOver });
            for origin in self.unless_passing(found, is_first)?.unwrap_or_default() {
                let Some((name, origin)) = self.name(origin, follow, is_first)? else { continue };
                if !self.origins.contains_key(&name) {
                    origin.path().map_or(Ok(()), |path| claim(part, path, &origin.name(), Access::Read))?;
                    part.progress().expect(origin.size());
                    if !origin.can_be_read_again() {
                        part.cannot_replay(origin.name())?;
                    }
                }
                self.origins.entry(name.clone()).or_insert((origin, now)).1 = now;
                names.push(name);
            }
            if is_first && given.is_dir() {
                claim(part, given, &given.display().to_string(), Access::Read)?;
            }
        }
        for (origin, last_found) in self.origins.values() {
            if let Origin::Followed { fate, .. } = origin {
                fate.is_gone.store(now.since(*last_found) > AFTERLIFE, Relaxed);
            }
        }
        let waits_for_files = follow && files.paths().iter().any(|path| path != Path::new("-"));
        Ok(if waits_for_files { Partitions::Live(names) } else { Partitions::InSequence(names) })
    }

    /// The partition's name for an input that is to be read.
    fn name(
        &mut self,
        origin: Origin,
        follow: bool,
        is_first: bool,
    ) -> Result<Option<(String, Origin)>, Error> {
        match origin {
            Origin::Path(path, Some(_)) if follow && can_grow(&path) => {
                let named = self.unless_passing(followed(path), is_first)?;
                self.arrivals.note_followed(named.as_ref().and_then(|(_, origin)| origin.stem()));
                return Ok(named);
            }
            _ if is_first && follow => self.arrivals.note_taken(&origin),
            _ if is_first || self.arrivals.is_due(&origin) => {}
            _ => return Ok(None),
        }
        let repeats = (2..).map(|number| format!("{} ({number})", origin.name()));
        let name = [origin.name()].into_iter().chain(repeats).find(|name| self.taken.insert(name.clone()));
        Ok(name.map(|name| (name, origin)))
    }

    fn unless_passing<T>(&mut self, result: Result<T, Error>, is_first: bool) -> Result<Option<T>, Error> {
        if is_first { result.map(Some) } else { self.arrivals.bear(result) }
    }
}

fn can_grow(path: &Path) -> bool {
    Compression::of(path).is_none() && Format::of(path) != Some(Format::Parquet)
}

fn followed(path: PathBuf) -> Result<(String, Origin), Error> {
    let opened = File::open(&path).and_then(|file| Ok((identity(&file.metadata()?), file)));
    let (name, file) = opened.map_err(|why| Error::new(format!("cannot read {}: {why}", path.display())))?;
    Ok((name, Origin::Followed { path, file: file.into(), fate: Default::default() }))
}
