//! Finds the inputs that a text source is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use walkdir::{DirEntry, WalkDir};

use super::Reading;
use super::origin::Origin;
use crate::prelude::*;
use crate::services::Address;

/// What to read: one name or a list of them, each a file, a folder, a pattern, `-` for standard
/// input, or a service's URL.
///
/// ```no_run
/// use pondskater::prelude::*;
///
/// let as_csv = Reading { format: Some(Format::Csv), ..Reading::default() };
/// workflow! { records(Files::from("exports/*.txt").with(as_csv)) ~> print() }.run()?;
/// # Ok::<(), pondskater::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    paths: Vec<PathBuf>,
    reading: Reading,
}

impl<P: Into<PathBuf>> From<Vec<P>> for Files {
    fn from(paths: Vec<P>) -> Self {
        Self { paths: paths.into_iter().map(P::into).collect(), reading: Reading::default() }
    }
}

impl<P: Into<PathBuf>, const N: usize> From<[P; N]> for Files {
    fn from(paths: [P; N]) -> Self {
        Vec::from(paths).into()
    }
}

macro_rules! from_one_path {
    ($($path:ty),+) => {$(
        impl From<$path> for Files {
            fn from(path: $path) -> Self {
                [path].into()
            }
        }
    )+};
}

from_one_path!(&str, &String, String, &Path, &PathBuf, PathBuf);

impl Files {
    /// Reads them in this way. What it leaves unsaid is as the job's own [`Reading`] says.
    #[must_use]
    pub fn with(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    pub(super) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(crate) fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The services that hold messages, and all the rest.
    pub(super) fn split(mut self) -> (Vec<Address>, Self) {
        let service = |path: &PathBuf| Address::of(path).filter(Address::takes_messages);
        let services = self.paths.iter().filter_map(service).collect();
        self.paths.retain(|path| service(path).is_none());
        (services, self)
    }
}

/// What becomes of a name behind which there is nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Missing {
    Fails,
    IsPassedOver,
}

/// The inputs that one name stands for.
pub(super) fn find(path: &Path, missing: Missing) -> Result<Vec<Origin>, Error> {
    if path == Path::new("-") {
        return Ok(vec![Origin::Standard]);
    }
    if let Some(address) = Address::of(path) {
        return Ok(vec![Origin::Tcp(address.hosts)]);
    }
    let matches = matches(path)?;
    if matches.is_empty() && missing == Missing::Fails {
        return Err(Error::new(format!("no file matches {}", path.display())));
    }
    let found = matches.iter().map(|found| inputs_at(found, missing)).collect::<Result<Vec<_>, _>>()?;
    Ok(found.into_iter().flatten().collect())
}

/// What a pattern matches, in name order. A name that exists is no pattern, whatever it holds.
fn matches(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let Some(pattern) = path.to_str().filter(|name| name.contains(['*', '?', '[']) && !path.exists()) else {
        return Ok(vec![path.to_owned()]);
    };
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(pattern, options).map_err(|why| Error::new(format!("{pattern}: {why}")))?;
    let found = found.collect::<Result<Vec<_>, _>>().map_err(|why| Error::new(why.to_string()))?;
    // `**` matches a folder and what is in it, which must not be read twice.
    let all: HashSet<&Path> = found.iter().map(PathBuf::as_path).collect();
    let outermost = found.iter().filter(|path| !path.ancestors().skip(1).any(|folder| all.contains(folder)));
    Ok(outermost.cloned().collect())
}

/// A file itself, or all that are in a folder and not hidden, in name order.
fn inputs_at(path: &Path, missing: Missing) -> Result<Vec<Origin>, Error> {
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_missing = |error: &std::io::Error| error.kind() == std::io::ErrorKind::NotFound;
    let mut inputs = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let (entry, metadata) = match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((metadata, entry)) => (entry, metadata),
            Err(error) if missing == Missing::IsPassedOver && error.io_error().is_some_and(is_missing) => {
                continue;
            }
            Err(error) => {
                let why = error.io_error().map_or(error.to_string(), ToString::to_string);
                return Err(Error::new(format!(
                    "cannot read {}: {why}",
                    error.path().unwrap_or(path).display()
                )));
            }
        };
        if !metadata.is_dir() {
            inputs.push(Origin::Path(entry.into_path(), metadata.is_file().then_some(metadata.len())));
        }
    }
    Ok(inputs)
}
