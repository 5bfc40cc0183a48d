//! Tools for testing operations, strategies and workflows. See [the manual](crate::manual::testing).

mod conformance;
mod harness;
mod rows;

pub use conformance::Conformance;
pub use harness::Harness;
pub use pondskater_runtime::Simulator;
