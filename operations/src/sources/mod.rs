//! Sources of values that the program itself has.

mod parallel_source;
mod receive;
mod source;
mod ticks;

pub use parallel_source::{ParallelSource, ParallelSourceExt};
pub use receive::{Receive, ReceiveExt};
pub use source::{Source, SourceExt};
pub use ticks::{Ticks, TicksExt};
