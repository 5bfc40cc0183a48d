//! What a strategy's workers do.

use std::time::Duration;

use super::{StateKind, Tokens};
use crate::Outcome;
use crate::execution::fiber;
use crate::execution::inlet::Signal;
use crate::execution::mark::Mark;
use crate::execution::outlet::{Gate, Outlet, Outlets};
use crate::operation::{Instance, Operation, PartitionEvent, PartitionId, Timer};
use crate::time::Timestamp;
use crate::token::{Data, Meta, Token};

/// The behaviour of one kind of worker. Each worker has a value of its own.
///
/// Whatever decides the answer belongs in [`Role::State`], where the runtime saves it. The
/// role's own fields are for settings, for what is opened afresh at each start, and for what
/// [`Role::release`] sends on.
pub trait Role<Op: Operation>: Sized + 'static {
    /// What its workers receive: `Op::In` for the role that takes the node's input.
    type In: Data;
    /// What its workers send to other roles; [`Never`](crate::operation::Never) if nothing.
    type Sends: Data;
    /// The kind of state that each worker keeps.
    type State: StateKind<Op>;

    /// Whether its workers emit on the node's out ports. If not, they are not linked to them,
    /// and `open`, `flush` and `prepare` are not called there.
    const EMITS: bool = true;

    /// Whether a source's role announces partitions itself. If not, each worker is one.
    const ANNOUNCES_PARTITIONS: bool = false;

    /// Whether `process` calls the operation's `react` once, and does nothing else with the token. Event
    /// times may then pass it by a batch at a time.
    const ONLY_REACTS: bool = false;

    /// Handles one token.
    fn process(&mut self, value: Self::In, worker: &mut Worker<Op, Self>) -> Outcome;

    /// May take a whole batch, where a loop of its own is faster. One that it leaves goes to `process`.
    #[inline(always)]
    fn process_all(&mut self, _tokens: Tokens<Self::In>, _worker: &mut Worker<Op, Self>) -> Outcome {
        Ok(())
    }

    /// Runs before the first token.
    fn open(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        if Self::EMITS { Op::open(&mut worker.op) } else { Ok(()) }
    }

    /// Sends on whatever the role has gathered in its own fields. It runs before the worker's state is
    /// saved, before `finish`, and from the default `watermark`.
    fn release(&mut self, _worker: &mut Worker<Op, Self>) -> Outcome {
        Ok(())
    }

    /// Runs when all of the worker's input has ended.
    fn finish(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        worker.state.finish(&mut worker.op)
    }

    /// Runs when a timer that was set on this worker is due.
    #[inline(always)]
    fn timer(&mut self, key: Op::Key, timer: Timer, worker: &mut Worker<Op, Self>) -> Outcome {
        worker.state.fire(&mut worker.op, key, timer)
    }

    /// The event time before which it will emit and send nothing more. It is asked many times a
    /// millisecond, and when the input runs dry.
    fn watermark(&mut self, worker: &mut Worker<Op, Self>) -> Outcome<Timestamp> {
        self.release(worker)?;
        Op::watermark(&mut worker.op)
    }

    /// Hears of the input's partitions, for as long as their tokens have kept their order.
    fn partition(&mut self, _event: PartitionEvent, _worker: &mut Worker<Op, Self>) -> Outcome {
        Ok(())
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
    /// It has read one record, and there may be more.
    More,
    /// It has read this many, and there may be more.
    Read(u64),
    /// There is nothing now. Ask again after this long, or when the part's waker is woken.
    Waiting(Duration),
    /// There is no more.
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
    /// Sends `value` along each link, with the metadata and event time of the token that is being processed.
    #[inline(always)]
    pub fn send(&mut self, value: T) {
        self.0.push(value);
        self.make_room();
    }

    /// Sends a token that was kept from earlier, with its own metadata and, if it has one, event time.
    pub fn send_token(&mut self, token: Token<T>) {
        self.0.push_with(token.value, &token.meta, token.time);
        self.make_room();
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.0.is_full() {
            self.0.pass_on();
            fiber::share_thread();
        }
    }
}

impl<Op: Operation, R: Role<Op>> Worker<Op, R> {
    /// For a source: tells those downstream of a partition.
    pub fn announce(&mut self, event: PartitionEvent) {
        self.signal(Signal::Mark(Mark::Partition(event)));
    }

    /// For a source: says from which partition the tokens come that it emits from now on.
    pub fn set_partition(&mut self, partition: PartitionId) {
        if std::mem::replace(&mut self.op.partition, partition) != partition {
            self.op.emitter.0.set_partition(partition);
            self.link.0.set_partition(partition);
        }
    }

    #[inline(always)]
    pub(crate) fn set_time(&mut self, time: Timestamp) {
        if time == self.op.time.0 {
            return;
        }
        self.op.set_time(time);
        if !self.link.0.is_of_nothing() {
            self.link.0.set_time(time);
        }
    }

    #[inline]
    pub(crate) fn set_meta(&mut self, meta: Meta) {
        if !self.op.meta.is(&meta) {
            if !self.link.0.is_of_nothing() {
                self.link.0.set_meta(&meta);
            }
            self.op.set_meta(meta);
        }
    }

    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        !self.op.emitter.0.is_any_full()
    }

    pub(crate) fn set_gate(&mut self, gate: Gate) -> u64 {
        self.op.emitter.0.set_gate(gate).wrapping_add(self.link.0.set_gate(gate))
    }

    pub(crate) fn pass_on(&mut self) {
        self.op.emitter.0.pass_on();
        self.link.0.pass_on();
    }

    pub(crate) fn signal(&mut self, signal: Signal) {
        self.op.emitter.0.signal(signal);
        self.link.0.signal(signal);
    }
}
