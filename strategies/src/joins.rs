//! What the strategies for joins ask of an operation.

use pondskater_runtime::Outcome;
use pondskater_runtime::operation::{Instance, React};

/// An operation with two in ports, whose `react` is `probe` and then `store`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no `probe` and `store` callbacks")]
pub trait ProbeAndStore: React {
    /// Emits what a row makes with the stored rows of the other side.
    fn probe(op: &mut Instance<Self>, state: &mut Self::State, row: Self::In) -> Outcome;

    /// Keeps a row for those of the other side that are still to come.
    fn store(op: &mut Instance<Self>, state: &mut Self::State, row: Self::In) -> Outcome;
}

/// An operation with two in ports, all of whose output comes from one row of each.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an inner join",
    label = "under this strategy no worker sees all of a row's partners",
    note = "an outer join runs under `KeyedState`"
)]
pub trait InnerJoin: React {}

/// An operation whose first in port, which it reads first, fills state that its second only reads.
#[diagnostic::on_unimplemented(message = "`{Self}` does not look values up in a table")]
pub trait TableLookup: React {}
