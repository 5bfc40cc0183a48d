//! One input of a source, and its bytes.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pondskater_runtime::Progress;

use super::background::Background;
use crate::Format;
use crate::format::Compression;
use crate::prelude::*;
use crate::services::tcp;

pub enum Origin {
    Standard,
    Tcp(String),
    /// A regular file, with its size, or else a pipe or a device.
    Path(PathBuf, Option<u64>),
    /// A file that may grow. It is held open, so that it is still read after a change of name.
    Followed {
        path: PathBuf,
        file: Arc<File>,
        fate: Arc<Fate>,
    },
}

/// What has become of a followed file.
#[derive(Default)]
pub struct Fate {
    pub is_gone: AtomicBool,
    was_cut_back: AtomicBool,
}

impl Origin {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Standard => "standard input".to_owned(),
            Self::Tcp(address) => format!("tcp://{address}"),
            Self::Path(path, _) | Self::Followed { path, .. } => path.display().to_string(),
        }
    }

    /// The file behind it, if there may be one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Standard => Some(Path::new("/dev/stdin")),
            Self::Tcp(_) => None,
            Self::Path(path, _) | Self::Followed { path, .. } => Some(path),
        }
    }

    /// Its bytes as a file, for a format that is read from its end.
    pub fn seekable(&self, part: &Part) -> io::Result<File> {
        let mut bytes: Box<dyn Read> = match self {
            Self::Path(path, Some(_)) if Compression::of(path).is_none() => return File::open(path),
            Self::Path(path, _) | Self::Followed { path, .. } => unpacked(path, Progress::default())?,
            Self::Standard => Box::new(io::stdin()),
            Self::Tcp(address) => Box::new(tcp::Reader::connect(address, false)?),
        };
        let mut copy = tempfile::tempfile()?;
        part.progress().expect(None);
        io::copy(&mut bytes, &mut copy).map(|_| copy)
    }

    /// If it is followed, its file's name less the last extension.
    pub fn stem(&self) -> Option<String> {
        let Self::Followed { path, .. } = self else { return None };
        Some(path.file_stem()?.to_string_lossy().into_owned())
    }

    pub fn size(&self) -> Option<u64> {
        if let Self::Path(_, size) = self { *size } else { None }
    }

    pub fn can_be_read_again(&self) -> bool {
        matches!(self, Self::Path(_, Some(_)) | Self::Followed { .. })
    }

    /// Its bytes from `offset` on, if it is a file that is not packed.
    pub fn open_at(&self, offset: u64, part: &Part) -> io::Result<Option<Box<dyn Read>>> {
        let Self::Path(path, Some(_)) = self else { return Ok(None) };
        if Compression::of(path).is_some() {
            return Ok(None);
        }
        let mut file = File::open(path)?;
        part.progress().advance(file.seek(SeekFrom::Start(offset))?);
        Ok(Some(Box::new(Counted(file, part.progress().clone()))))
    }

    /// The format that its name tells.
    pub fn format(&self) -> Option<Format> {
        if let Self::Path(path, _) | Self::Followed { path, .. } = self { Format::of(path) } else { None }
    }

    /// Its bytes, unpacked if its name says so. Reading gives `WouldBlock` instead of waiting.
    pub fn open(&self, follow: bool, part: &Part) -> io::Result<Box<dyn Read>> {
        let progress = part.progress().clone();
        Ok(match self {
            Self::Path(path, Some(_)) => unpacked(path, progress)?,
            Self::Path(path, None) => {
                let path = path.clone();
                Box::new(Background::new(move || unpacked(&path, progress), part.waker())?)
            }
            Self::Standard => {
                progress.expect_standard_input();
                Box::new(Background::new(|| Ok(Box::new(Counted(io::stdin(), progress))), part.waker())?)
            }
            Self::Tcp(address) => {
                let connection = Counted(tcp::Reader::connect(address, follow)?, progress);
                Box::new(Background::new(|| Ok(Box::new(connection)), part.waker())?)
            }
            Self::Followed { file, fate, .. } => Box::new(Counted(
                Growing { file: file.clone(), fate: fate.clone(), offset: 0, tail: Vec::new() },
                progress,
            )),
        })
    }

    /// Whether a followed file has been cut back, as a rotation that copies it does.
    pub fn must_restart(&self) -> bool {
        matches!(self, Self::Followed { fate, .. } if fate.was_cut_back.swap(false, Relaxed))
    }

    pub fn cannot_read(&self, error: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot read {}: {error}", self.name()))
    }
}

/// What tells a file from all others, under any name.
pub fn identity(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let number = 0;
    let born = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("file {number} of {}", born.unwrap_or_default().as_nanos())
}

fn unpacked(path: &Path, progress: Progress) -> io::Result<Box<dyn Read>> {
    let file = Counted(File::open(path)?, progress);
    Ok(match Compression::of(path) {
        // `GzDecoder` would stop silently after the first member.
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(file)?),
        None => Box::new(file),
    })
}

struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| self.1.advance(read as u64))
    }
}

struct Growing {
    file: Arc<File>,
    fate: Arc<Fate>,
    /// The last bytes that were read, and where they start. They are read again each time, since
    /// a file that was cut back may have grown past its old size by then.
    tail: Vec<u8>,
    offset: u64,
}

impl Read for Growing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const TAIL_SIZE: usize = 1024;
        let mut bytes = vec![0; self.tail.len() + buffer.len()];
        let mut file = &*self.file;
        let length = file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read(&mut bytes))?;
        let Some(fresh) = bytes[..length].strip_prefix(&self.tail[..]) else {
            self.fate.was_cut_back.store(true, Relaxed);
            return Err(ErrorKind::WouldBlock.into());
        };
        if fresh.is_empty() && !self.fate.is_gone.load(Relaxed) {
            return Err(ErrorKind::WouldBlock.into());
        }
        buffer[..fresh.len()].copy_from_slice(fresh);
        let passed = length.saturating_sub(TAIL_SIZE);
        (self.offset, self.tail) = (self.offset + passed as u64, bytes[passed..length].to_vec());
        Ok(fresh.len())
    }
}
