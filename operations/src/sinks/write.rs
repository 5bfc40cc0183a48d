//! Writing values as lines: formatted where they arise, and written by one worker that may block.

use std::path::PathBuf;

use serde_bytes::ByteBuf;

use super::destination::Destination;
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

    pub(super) WriteChunks {
        in chunk: ByteBuf;
        strategy OwnThread;
        tied_to_caller;
        config { path: PathBuf }
        resource: Destination = Destination::open(&config().path)?;

        fn files() -> Vec<PathBuf> {
            vec![config().path.clone()]
        }

        fn react(chunk: ByteBuf) {
            resource().write(&chunk)?;
        }

        fn finish() {
            resource().complete()?;
        }
    }
}

fn take_chunk(lines: &mut Vec<u8>) -> Option<ByteBuf> {
    let chunk = (!lines.is_empty()).then(|| ByteBuf::from(&lines[..]));
    lines.clear();
    chunk
}
