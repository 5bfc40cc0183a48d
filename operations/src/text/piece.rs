//! A stretch of a file that can be parsed on its own, on any worker.

use serde::{Deserialize, Serialize};

use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece {
    pub file: Text,
    /// The line on which it starts, from 1.
    pub line: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Piece {
    pub fn text(&self) -> Result<&str, Error> {
        simdutf8::compat::from_utf8(&self.bytes).map_err(|error| {
            let (valid, bad) = self.bytes.split_at(error.valid_up_to());
            let line = self.line + line_breaks(valid);
            Error::new(format!("{}, line {line}: byte 0x{:02X} is not UTF-8 text", self.file, bad[0]))
                .with_help("name the file's encoding with --encoding, such as windows-1252")
        })
    }
}

pub(super) fn line_breaks(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
