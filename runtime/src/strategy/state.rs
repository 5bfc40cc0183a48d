//! The kinds of state that a worker can keep.

use std::ops::{Deref, DerefMut};

use crate::Outcome;
use crate::operation::{Instance, Operation, PerKey, React, Timer};

/// A kind of state: [`PerKey`], [`PerWorker`], or `()` for none.
pub trait StateKind<Op: Operation>: sealed::Sealed + Sized + 'static {
    #[doc(hidden)]
    fn new(op: &Instance<Op>) -> Self;

    /// Calls the operation's `finish` for each state that is held.
    fn finish(&mut self, op: &mut Instance<Op>) -> Outcome;

    /// Calls the operation's callback for a timer that is due, with the state of its key.
    fn fire(&mut self, op: &mut Instance<Op>, key: Op::Key, timer: Timer) -> Outcome;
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

    fn fire(&mut self, _: &mut Instance<Op>, _: Op::Key, _: Timer) -> Outcome {
        Err("a timer is due on a worker that keeps no state".into())
    }
}

impl<Op: Operation> StateKind<Op> for PerKey<Op> {
    fn new(op: &Instance<Op>) -> Self {
        Self::new(op)
    }

    fn finish(&mut self, op: &mut Instance<Op>) -> Outcome {
        self.finish(op)
    }

    #[inline(always)]
    fn fire(&mut self, op: &mut Instance<Op>, key: Op::Key, timer: Timer) -> Outcome {
        self.fire(op, key, timer)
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

    fn fire(&mut self, op: &mut Instance<Op>, (): (), timer: Timer) -> Outcome {
        self.call(op, |op, state| op.fire(state, (), timer))
    }
}

impl<Op: Operation<Key = ()>> PerWorker<Op> {
    /// Calls `react` with the state.
    #[inline(always)]
    pub fn react(&mut self, op: &mut Instance<Op>, value: Op::In) -> Outcome
    where
        Op: React,
    {
        op.renew_if_expired(&(), &mut self.0);
        self.call(
            op,
            #[inline(always)]
            |op, state| Op::react(op, state, value),
        )
    }

    #[inline(always)]
    fn call(
        &mut self,
        op: &mut Instance<Op>,
        callback: impl FnOnce(&mut Instance<Op>, &mut Op::State) -> Outcome,
    ) -> Outcome {
        callback(op, &mut self.0)?;
        if op.grant_wishes(&()).is_some() {
            self.0 = op.initial_state();
        }
        Ok(())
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
