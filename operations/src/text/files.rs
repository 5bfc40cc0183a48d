//! The inputs of a text source.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pondskater_runtime::Progress;

use crate::prelude::*;

/// Files to read, in order: one path, or a list of them. `-` names standard input.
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

/// One input.
pub(super) struct Input {
    path: Option<PathBuf>,
    /// Whether it is a regular file, which never keeps its reader waiting.
    pub is_file: bool,
}

impl Files {
    pub(super) fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Looks at every input before any is read, so that a wrong name fails at once.
    pub(super) fn inspect(&self, progress: &Progress) -> Result<Vec<Input>, Error> {
        let inspect = |path: &PathBuf| {
            let input = Input { path: (path != Path::new("-")).then(|| path.clone()), is_file: false };
            let metadata = input.path.as_ref().map(std::fs::metadata).transpose();
            let metadata = metadata.map_err(|error| input.cannot_read(&error))?;
            let size = metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
            progress.expect(size);
            Ok(Input { is_file: size.is_some(), ..input })
        };
        self.0.iter().map(inspect).collect()
    }
}

impl Input {
    /// What messages call it.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or("standard input".to_owned(), |path| path.display().to_string())
    }

    pub fn open(&self, progress: Progress) -> io::Result<impl Read + use<>> {
        let bytes: Box<dyn Read> = match &self.path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        Ok(Counted { bytes, progress })
    }

    pub fn cannot_read(&self, error: &io::Error) -> Error {
        Error::new(format!("cannot read {}: {error}", self.name()))
    }
}

struct Counted {
    bytes: Box<dyn Read>,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&read| self.progress.advance(read as u64))
    }
}
