//! A batch, as a role sees it that takes tokens in bulk.

use super::{Role, Worker};
use crate::Outcome;
use crate::execution::batch::Batch;
use crate::execution::outlet::Outlet;
use crate::operation::Operation;
use crate::time::Timestamp;
use crate::token::Data;

/// Tokens that have come to a worker together, from one partition. See [`Role::process_all`].
pub struct Tokens<'a, T>(pub(crate) &'a mut Batch<T>);

impl<T: Data> Tokens<'_, T> {
    /// Their values.
    #[inline]
    pub fn values(&self) -> &[T] {
        self.0.values()
    }

    /// If each has an event time, hands `take` those and the values, which it uses up.
    #[inline(always)]
    pub fn take_timed(self, take: impl FnOnce(&[Timestamp], &mut std::vec::Drain<T>) -> Outcome) -> Outcome {
        self.0.drain_timed(take).unwrap_or(Ok(()))
    }

    /// Emits them on the operation's first out port, with their metadata and these event times.
    ///
    /// # Panics
    ///
    /// Unless there is a time for each.
    pub fn emit_at<Op, R, Rest>(self, times: &[Timestamp], worker: &mut Worker<Op, R>)
    where
        Op: Operation<Outlets = (Outlet<T>, Rest)>,
        R: Role<Op>,
    {
        self.0.set_times(times);
        worker.op.emitter.0.0.pass_through(self.0);
    }
}
