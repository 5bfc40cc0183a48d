//! Finds the inputs that a text source is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use pondskater_runtime::Progress;
use walkdir::{DirEntry, WalkDir};

use super::input::Input;
use crate::prelude::*;

/// What to read: one path or a list of them, each a file, a folder, a pattern, or `-` for standard input.
#[derive(Clone, Debug)]
pub struct Files(Vec<PathBuf>);

impl<P: Into<PathBuf>> From<Vec<P>> for Files {
    fn from(paths: Vec<P>) -> Self {
        Self(paths.into_iter().map(P::into).collect())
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
    pub(super) fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Finds every input before any is read, so that a wrong name fails at once.
    pub(super) fn inspect(&self, progress: &Progress) -> Result<Vec<Input>, Error> {
        let mut inputs = Vec::new();
        for path in &self.0 {
            if path == Path::new("-") {
                inputs.push(Input::standard(progress));
                continue;
            }
            for found in matches(path)? {
                inputs.extend(inputs_at(&found, progress)?);
            }
        }
        Ok(inputs)
    }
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
    let outermost: Vec<_> = outermost.cloned().collect();
    if outermost.is_empty() { Err(Error::new(format!("no file matches {pattern}"))) } else { Ok(outermost) }
}

/// A file itself, or all that are in a folder and not hidden, in name order.
fn inputs_at(path: &Path, progress: &Progress) -> Result<Vec<Input>, Error> {
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut inputs = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let (entry, metadata) =
            entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata))).map_err(|error| {
                let why = error.io_error().map_or(error.to_string(), ToString::to_string);
                Error::new(format!("cannot read {}: {why}", error.path().unwrap_or(path).display()))
            })?;
        if !metadata.is_dir() {
            inputs.push(Input::at(entry.into_path(), metadata.is_file().then_some(metadata.len()), progress));
        }
    }
    Ok(inputs)
}
