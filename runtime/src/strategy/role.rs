//! What a strategy's workers do.

use super::StateKind;
use crate::Outcome;
use crate::execution::fiber;
use crate::execution::inlet::Signal;
use crate::execution::outlet::{Outlet, Outlets};
use crate::operation::{Instance, Operation};
use crate::token::{Data, Meta};

/// The behaviour of one kind of worker. Each worker has a value of its own.
///
/// Whatever decides the answer belongs in [`Role::State`], where the runtime can see it. The
/// role's own fields are for settings, and for what is opened afresh at each start.
pub trait Role<Op: Operation>: Sized + 'static {
    /// What its workers receive: `Op::In` for the role that takes the node's input.
    type In: Data;
    /// What its workers send to other roles; [`Never`](crate::operation::Never) if nothing.
    type Sends: Data;
    /// The kind of state that each worker keeps.
    type State: StateKind<Op>;

    /// Handles one token.
    fn process(&mut self, value: Self::In, worker: &mut Worker<Op, Self>) -> Outcome;

    /// Runs before the first token.
    fn open(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        Op::open(&mut worker.op)
    }

    /// Runs when all of the worker's input has ended.
    fn finish(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        worker.state.finish(&mut worker.op)
    }

    /// For a source's role: takes its next item, and is called again for as long as there are more.
    fn produce(&mut self, _worker: &mut Worker<Op, Self>) -> Outcome<Flow> {
        Ok(Flow::Ended)
    }

    /// Hears of values shortly before they are processed, to fetch their state, and tells whether
    /// that is worth it. If not, it is asked far less often.
    #[inline(always)]
    fn anticipate(&self, _upcoming: &[Self::In], _worker: &Worker<Op, Self>) -> bool {
        false
    }
}

/// Whether a source has more to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// There may be more.
    More,
    /// The source has ended.
    Ended,
}

/// What the runtime keeps for one worker.
#[non_exhaustive]
pub struct Worker<Op: Operation, R: Role<Op>> {
    /// The operation, which callbacks take.
    pub op: Instance<Op>,
    /// The worker's state.
    pub state: R::State,
    /// The way to the roles that this one is linked to.
    pub link: Link<R::Sends>,
}

/// The sending end of a role's links.
pub struct Link<T>(pub(crate) Outlet<T>);

impl<T: Data> Link<T> {
    /// Sends `value` along each link, with the metadata of the token that is being processed.
    #[inline(always)]
    pub fn send(&mut self, value: T) {
        self.0.push(value);
        if self.0.is_full() {
            self.0.pass_on();
            fiber::share_thread();
        }
    }
}

impl<Op: Operation, R: Role<Op>> Worker<Op, R> {
    #[inline]
    pub(crate) fn set_meta(&mut self, meta: &Meta) {
        if !self.op.meta.is(meta) {
            self.op.set_meta(meta);
            self.link.0.set_meta(meta);
        }
    }

    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        !self.op.emitter.0.is_any_full()
    }

    pub(crate) fn pass_on(&mut self) {
        self.op.emitter.0.pass_on();
        self.link.0.pass_on();
    }

    pub(crate) fn signal(&mut self, signal: Signal) {
        self.op.emitter.0.signal(signal);
        self.link.0.signal(signal);
    }

    /// Calls `flush`, which belongs to no token and so has no metadata.
    pub(crate) fn flush_operation(&mut self) -> Outcome {
        let meta = self.op.meta.clone();
        self.set_meta(&Meta::default());
        Op::flush(&mut self.op)?;
        self.set_meta(&meta);
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Outcome {
        self.flush_operation()?;
        self.pass_on();
        self.signal(Signal::Flush);
        Ok(())
    }
}
