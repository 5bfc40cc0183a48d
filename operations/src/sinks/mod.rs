//! Operations that end a chain.

mod collect;
mod destination;
mod for_each;
mod json_lines;
mod print;
mod results;
mod standard_output;
mod table;
mod write;

pub use collect::{Collect, CollectExt, Collector};
pub use for_each::{Discard, ForEach, ForEachExt};
pub use json_lines::{JsonLines, JsonLinesExt};
pub use print::{Print, PrintExt};
pub use results::{Results, ResultsExt};
pub use standard_output::{StandardOutput, is_closed_output};
