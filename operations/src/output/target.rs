//! Where output goes, and in which format.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::Format;
use crate::prelude::*;
use crate::services::Address;

/// Where a job's results and rejects go. Give it to a job with `Settings::with`.
#[derive(Clone, Debug, Default)]
pub struct Writing {
    /// Where `results` writes; standard output by default. A name with no format is a folder's.
    pub output: Option<PathBuf>,
    /// The format of the results, where that name does not say.
    pub format: Option<Format>,
    /// Where records go that cannot be read, from each `rejected` port that is not linked.
    pub rejects: Option<PathBuf>,
}

/// Where to write: a file, a folder, `-` for standard output, or a service's URL.
///
/// A file's name gives its format and its compression. Otherwise the format is JSON Lines.
#[derive(Clone, Debug)]
pub struct Target {
    name: Name,
    format: Option<Format>,
}

#[derive(Clone, Debug)]
enum Name {
    Path(PathBuf),
    Results,
    Rejects,
}

impl<P: Into<PathBuf>> From<P> for Target {
    fn from(path: P) -> Self {
        Self { name: Name::Path(path.into()), format: None }
    }
}

/// A [`Target`], once the job's settings are known.
pub enum Place {
    Nowhere,
    Terminal,
    Standard(Format),
    File(PathBuf, Format),
    Folder(PathBuf, Format),
    Service(Address),
}

impl Target {
    /// Writes in this format, whatever the name says.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    pub(crate) fn results() -> Self {
        Self { name: Name::Results, format: None }
    }

    pub(crate) fn rejects() -> Self {
        Self { name: Name::Rejects, format: None }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Name::Path(path) = &self.name { Some(path) } else { None }
    }

    pub(super) fn place(&self, part: &Part) -> Result<Place, Error> {
        let Writing { output, format, rejects } = part.settings().options();
        let (path, format, is_folder) = match (&self.name, output, rejects) {
            (Name::Rejects, _, None) => return Ok(Place::Nowhere),
            (Name::Results, None, _) if format.is_none() && io::stdout().is_terminal() => {
                return Ok(Place::Terminal);
            }
            (Name::Results, None, _) => ("-".into(), format, false),
            (Name::Results, Some(path), _) => match Format::of(&path) {
                Some(named) => (path, format.or(Some(named)), false),
                None => (path.clone(), format, !path.exists()),
            },
            (Name::Rejects, _, Some(path)) => (path, None, false),
            (Name::Path(path), ..) => (path.clone(), self.format, false),
        };
        if let Some(address) = Address::of(&path) {
            if format.is_some_and(|format| format != Format::JsonLines) {
                return Err(Error::new(format!(
                    "{address} takes each record as JSON, not in another format"
                )));
            }
            return Ok(Place::Service(address));
        }
        let format = format.or(Format::of(&path)).unwrap_or(Format::JsonLines);
        Ok(if path == Path::new("-") {
            Place::Standard(format)
        } else if is_folder || path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            Place::Folder(path, format)
        } else {
            Place::File(path, format)
        })
    }
}
