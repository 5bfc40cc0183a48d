use std::path::PathBuf;

use super::write::{Format, WriteChunks};
use crate::prelude::*;

workflow! {
    /// Writes each value as a line of JSON.
    pub JsonLines<T: Data>(path: PathBuf) {
        in value: T;

        value
            ~> node(Format::new(|value: &T, line: &mut Vec<u8>| Ok(serde_json::to_writer(line, value)?)))
            ~> node(WriteChunks::new(path), as: write);
    }
}

/// The `json_lines` operator.
pub trait JsonLinesExt: Upstream {
    /// Writes each value as a line of JSON to a file, or to standard output for `-`.
    ///
    /// The file appears, or is replaced, only when the input has ended.
    fn json_lines(&self, path: impl Into<PathBuf>) -> Node<JsonLines<Self::Item>> {
        self.node(JsonLines::new(path.into()))
    }
}

impl<U: Upstream> JsonLinesExt for U {}
