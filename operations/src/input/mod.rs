//! Input from files, standard input and services, which is cut into pieces and read in parallel.

mod arrivals;
mod background;
mod cut;
mod cutter;
mod files;
pub(crate) mod framing;
mod inputs;
mod lines;
mod listing;
mod origin;
pub(crate) mod piece;
mod pieces;
mod position;
mod reading;
mod unicode;
mod words;

pub(crate) use cut::Wanted;
pub use files::Files;
pub use lines::{Lines, LinesExt, RawLines};
pub(crate) use pieces::PiecesExt;
pub use reading::Reading;
pub use words::{Words, WordsExt};

/// What the targets in `fuzz/` reach.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::cut::Wanted;
    pub use super::cutter::{Cutter, Cutting};
    pub use super::origin::Origin;
    pub use super::piece::{Piece, Shape};
    pub use super::position::Position;
}
