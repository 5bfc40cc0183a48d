use std::fmt;
use std::io::{self, Write};

use crate::prelude::*;

/// Standard output, as a writer whose reader may leave early, as `head` does.
///
/// That ends the job with an error that [`is_closed_output`] tells from any other broken pipe.
#[derive(Clone, Copy, Debug)]
pub struct StandardOutput;

#[derive(Debug)]
struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for Closed {}

/// Whether a job ended only because the reader of [`StandardOutput`] left.
pub fn is_closed_output(error: &Error) -> bool {
    error.cause().downcast_ref().and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<Closed>())
}

fn mark_closed(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::BrokenPipe { io::Error::new(error.kind(), Closed) } else { error }
}

impl Write for StandardOutput {
    // All of it under one lock, so that two sinks do not split each other's lines.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(bytes).map(|()| bytes.len()).map_err(mark_closed)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(mark_closed)
    }
}
