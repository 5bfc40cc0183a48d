//! The kinds of state that a worker can keep.

use std::ops::{Deref, DerefMut};

use crate::Outcome;
use crate::operation::{Instance, Operation, PerKey};

/// A kind of state: [`PerKey`], [`PerWorker`], or `()` for none.
pub trait StateKind<Op: Operation>: sealed::Sealed + Sized + 'static {
    #[doc(hidden)]
    fn new(op: &Instance<Op>) -> Self;

    /// Calls the operation's `finish` for each state that is held.
    fn finish(&mut self, op: &mut Instance<Op>) -> Outcome;
}

// The runtime must know every kind in order to save it and to move it between workers.
mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl<Op: super::Operation> Sealed for super::PerKey<Op> {}
    impl<Op: super::Operation> Sealed for super::PerWorker<Op> {}
}

impl<Op: Operation> StateKind<Op> for () {
    fn new(_: &Instance<Op>) {}

    fn finish(&mut self, _: &mut Instance<Op>) -> Outcome {
        Ok(())
    }
}

impl<Op: Operation> StateKind<Op> for PerKey<Op> {
    fn new(op: &Instance<Op>) -> Self {
        Self::new(op)
    }

    fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        self.finish(op)
    }
}

/// One state for the whole worker, of an operation with no `key`. It dereferences to that state.
pub struct PerWorker<Op: Operation>(Op::State);

impl<Op: Operation<Key = ()>> StateKind<Op> for PerWorker<Op> {
    fn new(op: &Instance<Op>) -> Self {
        Self(op.initial_state())
    }

    fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        Op::finish(op, &mut self.0, ())
    }
}

impl<Op: Operation> Deref for PerWorker<Op> {
    type Target = Op::State;

    fn deref(&self) -> &Op::State {
        &self.0
    }
}

impl<Op: Operation> DerefMut for PerWorker<Op> {
    fn deref_mut(&mut self) -> &mut Op::State {
        &mut self.0
    }
}
