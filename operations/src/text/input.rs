//! One input of a text source, and its bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use pondskater_runtime::Progress;

use crate::prelude::*;

pub(super) struct Input {
    path: Option<PathBuf>,
    /// Whether it is a regular file, which never keeps its reader waiting.
    pub is_file: bool,
}

impl Input {
    pub fn standard(progress: &Progress) -> Self {
        progress.expect(None);
        Self { path: None, is_file: false }
    }

    /// Only a regular file has a size.
    pub fn at(path: PathBuf, size: Option<u64>, progress: &Progress) -> Self {
        progress.expect(size);
        Self { path: Some(path), is_file: size.is_some() }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or("standard input".to_owned(), |path| path.display().to_string())
    }

    /// Its bytes, unpacked if its name says that they are compressed.
    pub fn open(&self, progress: Progress) -> io::Result<Box<dyn Read>> {
        let Some(path) = &self.path else { return Ok(Box::new(Counted { bytes: io::stdin(), progress })) };
        let file = Counted { bytes: File::open(path)?, progress };
        Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            // `GzDecoder` would stop silently after the first member.
            Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Some("zst") => Box::new(zstd::Decoder::new(file)?),
            _ => Box::new(file),
        })
    }

    pub fn cannot_read(&self, error: &io::Error) -> Error {
        Error::new(format!("cannot read {}: {error}", self.name()))
    }
}

struct Counted<R> {
    bytes: R,
    progress: Progress,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&read| self.progress.advance(read as u64))
    }
}
