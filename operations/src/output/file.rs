//! A sink whose file appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tempfile::TempPath;

use super::Sink;
use super::draft::Draft;
use super::encoder::{self, Encoder};
use super::sink::cannot_write;
use crate::Format;
use crate::claims::{Access, claim};
use crate::format::Compression;
use crate::prelude::*;

/// What the names of the files in an output folder start with.
const PART: &str = "part-";

pub struct FileSink {
    name: String,
    path: PathBuf,
    replaces: bool,
    open: Option<OpenDraft>,
}

struct OpenDraft {
    encoder: Box<dyn Encoder>,
    out: BufWriter<Packer>,
    /// The file is removed if this is dropped.
    hidden: TempPath,
}

impl FileSink {
    pub fn file(path: PathBuf, format: Format, part: &Part) -> Result<Self, Error> {
        let name = path.display().to_string();
        claim(part, &path, &name, Access::Write)?;
        Self::new(name, &path, format, true)
    }

    pub fn folder(folder: PathBuf, format: Format, part: &Part) -> Result<Self, Error> {
        let name = folder.display().to_string();
        claim(part, &folder, &name, Access::Write)?;
        let entries = fs::create_dir_all(&folder).and_then(|()| fs::read_dir(&folder));
        let mut entries = entries.map_err(|error| cannot_write(&name, error))?.flatten();
        if entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(PART.as_bytes())) {
            return Err(Error::new(format!("{name} holds the results of an earlier run"))
                .with_help("remove them, or name another folder"));
        }
        Self::new(name, &folder.join(format!("{PART}{:08}.{}", 0, format.extension())), format, false)
    }

    fn new(name: String, path: &Path, format: Format, replaces: bool) -> Result<Self, Error> {
        let open = || -> Result<_, Error> {
            // Through a link, it is the file that is replaced.
            let real = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = real.parent().unwrap_or(&real);
            fs::create_dir_all(folder)?;
            let hidden = tempfile::Builder::new()
                .prefix(".draft-")
                .make_in(folder, |hidden| File::create_new(hidden))?;
            let (file, hidden) = hidden.into_parts();
            fs::metadata(&real).map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
            let (encoder, out) =
                (encoder::for_file(format, folder)?, BufWriter::new(Packer::new(file, path)?));
            Ok((real, OpenDraft { encoder, out, hidden }))
        };
        let (path, open) = open().map_err(|error| cannot_write(&name, error))?;
        Ok(Self { name, path, replaces, open: Some(open) })
    }
}

impl Sink for FileSink {
    fn write(&mut self, lines: &[u8], _: &Meta) -> Result<(), Error> {
        let OpenDraft { encoder, out, .. } = self.open.as_mut().expect("nothing is written after the end");
        encoder.write(lines, out).map_err(|error| cannot_write(&self.name, error))
    }

    fn prepare(&mut self) -> Result<Option<Draft>, Error> {
        let close = |OpenDraft { mut encoder, mut out, hidden }| -> Result<_, Error> {
            encoder.finish(&mut out)?;
            out.into_inner().map_err(io::Error::from)?.finish()?.sync_all()?;
            let hidden = hidden.keep().map_err(io::Error::from)?.into();
            Ok(Draft { hidden, path: self.path.clone().into(), replaces: self.replaces })
        };
        self.open.take().map(close).transpose().map_err(|error| cannot_write(&self.name, error))
    }
}

enum Packer {
    Plain(File),
    Gzip(GzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Packer {
    fn new(file: File, name: &Path) -> io::Result<Self> {
        Ok(match Compression::of(name) {
            None => Self::Plain(file),
            Some(Compression::Gzip) => Self::Gzip(GzEncoder::new(file, flate2::Compression::default())),
            Some(Compression::Zstd) => Self::Zstd(zstd::Encoder::new(file, 0)?),
        })
    }

    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(packer) => packer.finish(),
            Self::Zstd(packer) => packer.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(packer) => packer,
            Self::Zstd(packer) => packer,
        }
    }
}

impl Write for Packer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
