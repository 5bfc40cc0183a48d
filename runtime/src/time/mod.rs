//! Instants, and the clock that workers see.

pub(crate) mod clock;
mod spelling;
mod timestamp;

pub use clock::sleep;
pub use timestamp::Timestamp;
