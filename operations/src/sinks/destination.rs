//! Where a sink's bytes go: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{StandardOutput, is_closed_output};
use crate::prelude::*;

pub(super) struct Destination {
    name: String,
    writer: Box<dyn Write>,
    /// The file that is being written, which is removed if it is dropped, and where it belongs.
    draft: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Ok(Self { name: "the output".to_owned(), writer: Box::new(StandardOutput), draft: None });
        }
        let name = path.display().to_string();
        let (file, draft) = create(path).map_err(|error| cannot_write(&name, error))?;
        Ok(Self { name, writer: Box::new(file), draft })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let written = self.writer.write_all(bytes).and_then(|()| self.writer.flush());
        written.map_err(|error| cannot_write(&self.name, error))
    }

    /// Puts a file in its place.
    pub fn complete(&mut self) -> Result<(), Error> {
        let Some((draft, path)) = self.draft.take() else { return Ok(()) };
        let synced = File::options().append(true).open(&draft).and_then(|file| file.sync_all());
        synced.and_then(|()| Ok(draft.persist(path)?)).map_err(|error| cannot_write(&self.name, error))
    }
}

fn create(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A pipe or a device cannot be replaced.
        return Ok((File::create(path)?, None));
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let draft =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |draft| File::create_new(draft))?;
    let (file, draft) = draft.into_parts();
    existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
    Ok((file, Some((draft, path))))
}

fn cannot_write(name: &str, error: io::Error) -> Error {
    let error = Error::new(error);
    if is_closed_output(&error) { error } else { Error::new(format!("cannot write {name}: {error}")) }
}
