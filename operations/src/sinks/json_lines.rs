use std::io::Write;

use super::write::{Format, WriteChunks};
use crate::prelude::*;

workflow! {
    /// Writes each value as a line of JSON.
    pub JsonLines<T: Data, W: Write + Send>(writer: W) {
        in value: T;

        value
            ~> node(Format::new(|value: &T, line: &mut Vec<u8>| Ok(serde_json::to_writer(line, value)?)))
            ~> node(WriteChunks::new(writer), as: write);
    }
}

/// The `json_lines` operator.
pub trait JsonLinesExt: Upstream {
    /// Writes each value as a line of JSON to `writer`, such as a file or [`StandardOutput`](super::StandardOutput).
    fn json_lines<W: Write + Send + 'static>(&self, writer: W) -> Node<JsonLines<Self::Item, W>> {
        self.node(JsonLines::new(writer))
    }
}

impl<U: Upstream> JsonLinesExt for U {}
