//! Writing values as lines: formatted where they arise, and written by one worker that may block.

use std::io::{self, Write};

use parking_lot::Mutex;
use serde_bytes::ByteBuf;

use super::is_closed_output;
use crate::prelude::*;

const CHUNK_SIZE: usize = 64 << 10;

defoperation! {
    /// Gathers lines into chunks. A chunk holds whole lines, so that those of two workers never mix.
    pub(super) Format<T: Data, F: Fn(&T, &mut Vec<u8>) -> Outcome + Send + Sync> {
        in value: T;
        out chunk: ByteBuf;
        strategy ImmutableLocal;
        config { format: F }
        resource: Vec<u8> = Vec::new();

        fn react(value: T) {
            (config().format)(&value, &mut resource())?;
            resource().push(b'\n');
            if resource().len() >= CHUNK_SIZE {
                take_chunk(&mut resource()) ~>> chunk;
            }
        }

        fn flush() {
            take_chunk(&mut resource()) ~>> chunk;
        }
    }

    pub(super) WriteChunks<W: Write + Send> {
        in chunk: ByteBuf;
        strategy OwnThread;
        tied_to_caller;
        config { writer: Mutex<W> }

        fn conf(writer: W) -> Config {
            Config { writer: Mutex::new(writer) }
        }

        fn react(chunk: ByteBuf) {
            config().writer.lock().write_all(&chunk).map_err(cannot_write)?;
        }

        fn flush() {
            config().writer.lock().flush().map_err(cannot_write)?;
        }
    }
}

fn take_chunk(lines: &mut Vec<u8>) -> Option<ByteBuf> {
    let chunk = (!lines.is_empty()).then(|| ByteBuf::from(&lines[..]));
    lines.clear();
    chunk
}

pub(super) fn cannot_write(error: io::Error) -> Error {
    let error = Error::new(error);
    if is_closed_output(&error) { error } else { Error::new(format!("cannot write the output: {error}")) }
}
