//! The built-in operations, each with the operator that adds it to a workflow.

// The macros' output names this crate as users know it.
extern crate self as pondskater;

#[doc(hidden)]
pub use pondskater_runtime::__private;

pub mod sinks;
pub mod sources;
pub mod text;
pub mod transforms;

/// The traits that give workflows and streams their operators.
pub mod operators {
    pub use crate::sinks::{CollectExt, ForEachExt, JsonLinesExt, PrintExt, ResultsExt};
    pub use crate::sources::{ParallelSourceExt, ReceiveExt, SourceExt};
    pub use crate::text::{LinesExt, WordsExt};
    pub use crate::transforms::{FilterExt, FlatMapExt, KeyedReduceExt, MapExt, TopNExt};
}

/// What the files of this crate use of the prelude that users get.
mod prelude {
    pub use pondskater_dsl::{defoperation, workflow};
    pub use pondskater_runtime::graph::{Node, Upstream, Workflow};
    pub use pondskater_runtime::operation::Part;
    pub use pondskater_runtime::token::{Data, Key, Text};
    pub use pondskater_runtime::{Error, Outcome};
    pub use pondskater_strategies::*;
}
