use super::Files;
use super::cut::{Cut, Record};
use super::piece::Piece;
use crate::prelude::*;

workflow! {
    /// Emits the lines of text files.
    pub Lines(files: Files) {
        out line: String;

        node(Cut::new(files, Record::Line)) ~> node(SplitLines, as: split) ~> line;
    }
}

defoperation! {
    SplitLines {
        in piece: Piece;
        out line: String;
        strategy RoundRobin;

        fn react(piece: Piece) {
            let (text, mut start) = (piece.text()?, 0);
            for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
                let whole = &text[std::mem::replace(&mut start, end + 1)..end];
                whole.strip_suffix('\r').unwrap_or(whole).to_owned() ~> line;
            }
            if start < text.len() {
                text[start..].to_owned() ~> line;
            }
        }
    }
}

/// The `lines` operator.
pub trait LinesExt {
    /// Emits each line of the files, without its line break, on every thread.
    fn lines(&self, files: impl Into<Files>) -> Node<Lines>;
}

impl LinesExt for Workflow {
    fn lines(&self, files: impl Into<Files>) -> Node<Lines> {
        self.node(Lines::new(files.into()))
    }
}
