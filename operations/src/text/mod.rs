//! Sources of text in files and on standard input, which are read in parallel.

mod cut;
mod files;
mod input;
mod lines;
mod piece;
mod words;

pub use files::Files;
pub use lines::{Lines, LinesExt};
pub use words::{Words, WordsExt};
