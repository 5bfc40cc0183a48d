//! Operations that end a chain in the program itself.

mod collect;
mod for_each;

pub use collect::{Collect, CollectExt, Collector};
pub use for_each::{Discard, ForEach, ForEachExt};
