//! Cuts text, in order, into pieces that end on a record.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;
use pondskater_runtime::Settings;

use super::files::Files;
use super::input::Input;
use super::piece::{Piece, line_breaks};
use crate::prelude::*;

/// A record is held whole in memory, so one that never ends must be refused.
const LONGEST_RECORD: usize = 64 << 20;

/// What the records are.
#[derive(Clone, Copy)]
pub(super) enum Record {
    Line,
    Word,
}

impl Record {
    fn ends_at(self, byte: u8) -> bool {
        match self {
            Self::Line => byte == b'\n',
            Self::Word => byte.is_ascii_whitespace(),
        }
    }
}

defoperation! {
    pub(super) Cut {
        out piece: Piece;
        strategy StreamSource;
        tied_to_caller;
        config { files: Files, record: Record }

        fn files() -> Vec<PathBuf> {
            config().files.paths().to_vec()
        }

        fn stream() -> impl Iterator<Item = Result<Piece, Error>> {
            let (record, part) = (config().record, part().clone());
            config().files.inspect(part.progress())?.into_iter().flat_map(move |input| pieces(input, record, &part))
        }

        fn react(piece: Result<Piece, Error>) {
            piece? ~> piece;
        }
    }
}

fn pieces(input: Input, record: Record, part: &Part) -> Box<dyn Iterator<Item = Result<Piece, Error>>> {
    let text = match input.open(part.progress().clone()).and_then(|bytes| as_utf8(bytes, part.settings())) {
        Ok(text) => text,
        Err(error) => return Box::new(std::iter::once(Err(input.cannot_read(&error)))),
    };
    let buffer = vec![0; part.settings().split_size.min(LONGEST_RECORD)];
    let next = Piece { file: input.name().into(), line: 1, bytes: Vec::new() };
    let mut cutter = Cutter { input, text, record, buffer, next };
    Box::new(std::iter::from_fn(move || cutter.cut().transpose()))
}

/// UTF-8 passes through unchecked, so that pieces are checked in parallel and never mended.
fn as_utf8(bytes: Box<dyn Read>, settings: &Settings) -> io::Result<Box<dyn Read>> {
    let (mut bytes, encoding) =
        (BufReader::new(bytes), settings.encoding.filter(|encoding| encoding.name() != "UTF-8"));
    // The decoder waits for three bytes, which would hold back a stream whose first line is `a`.
    if encoding.is_none() && bytes.fill_buf()?.first().is_some_and(u8::is_ascii) {
        return Ok(Box::new(bytes));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(encoding.is_none());
    Ok(Box::new(decoder.build(bytes)))
}

struct Cutter<R> {
    input: Input,
    text: R,
    record: Record,
    buffer: Vec<u8>,
    /// The start of the next piece: a record that has not ended yet.
    next: Piece,
}

impl<R: Read> Cutter<R> {
    /// It cuts after each read that ends a record, so that a quiet stream is not kept waiting.
    fn cut(&mut self) -> Result<Option<Piece>, Error> {
        while !self.buffer.is_empty() {
            let fresh = match self.read() {
                Ok(0) => break,
                Ok(length) => &self.buffer[..length],
                Err(error) => return Err(self.input.cannot_read(&error)),
            };
            let is_end = |&byte: &u8| self.record.ends_at(byte);
            if self.next.bytes.len() + fresh.iter().position(is_end).unwrap_or(fresh.len()) > LONGEST_RECORD {
                return Err(self.too_long());
            }
            let is_last = self.input.is_file && fresh.len() < self.buffer.len();
            let Some(last_end) = fresh.iter().rposition(is_end).filter(|_| !is_last) else {
                self.next.bytes.extend_from_slice(fresh);
                continue;
            };
            let (whole, rest) = fresh.split_at(last_end + 1);
            self.next.bytes.extend_from_slice(whole);
            let line = self.next.line + line_breaks(whole);
            let following = Piece { file: self.next.file.clone(), line, bytes: rest.to_vec() };
            return Ok(Some(std::mem::replace(&mut self.next, following)));
        }
        // A terminal would wait for more if it were read again after its end.
        self.buffer.clear();
        let bytes = std::mem::take(&mut self.next.bytes);
        Ok((!bytes.is_empty()).then(|| Piece { bytes, ..self.next.clone() }))
    }

    /// Takes what a stream has, but fills the buffer from a file, so that a small one is one piece.
    fn read(&mut self) -> io::Result<usize> {
        let mut filled = 0;
        loop {
            match self.text.read(&mut self.buffer[filled..]) {
                Ok(length @ 1..) if self.input.is_file && filled + length < self.buffer.len() => {
                    filled += length
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => return read.map(|length| filled + length),
            }
        }
    }

    fn too_long(&self) -> Error {
        let record = match self.record {
            Record::Line => "line",
            Record::Word => "word",
        };
        let (Piece { file, line, .. }, limit) = (&self.next, LONGEST_RECORD >> 20);
        Error::new(format!("{file}, line {line}: a {record} is longer than the limit of {limit} MB"))
    }
}
