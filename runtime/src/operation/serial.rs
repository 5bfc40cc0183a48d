//! An operation on its own, with no workflow around it. The harness and the actor type share this.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use super::{Firing, Instance, Operation, OutPort, Part, PerKey, PortVisitor, Timer};
use crate::execution::alarm::Alarm;
use crate::execution::batch::Batch;
use crate::execution::fiber::{self, Clock};
use crate::execution::inlet::{AnyInlet, Inlet, Signal};
use crate::execution::outlet::{Outlets, Wiring};
use crate::execution::task;
use crate::job::Shared;
use crate::placement::MASTER;
use crate::time::Timestamp;
use crate::time::clock::Control;
use crate::token::{Data, Meta, Token};
use crate::watch::meter::Meter;
use crate::watch::{Counter, Watch};
use crate::{Error, Outcome, Result, Settings};

/// Hears what a [`Serial`] operation emits.
pub trait Observer: Clone + 'static {
    /// Takes a token from the out port with this index. The callback waits for it, or fails with it.
    fn emitted<T: Data>(&self, port: usize, token: Token<T>) -> impl Future<Output = Outcome>;
}

/// One instance of an operation that holds all of its state, and is called by hand.
pub struct Serial<Op: Operation> {
    parts: Rc<RefCell<Alone<Op>>>,
    /// The time that its callbacks see, if it is not the real one.
    clock: Cell<Option<Timestamp>>,
}

/// What the callbacks of a [`Serial`] operation are called with.
pub struct Alone<Op: Operation> {
    /// The operation.
    pub op: Instance<Op>,
    /// The state of each key.
    pub states: PerKey<Op>,
}

impl<Op: Operation> Alone<Op> {
    /// Moves the watermark on to `time`, and fires the timers that it reaches.
    pub fn advance_watermark(&mut self, time: Timestamp) -> Outcome {
        self.op.watermark = time.max(self.op.watermark);
        self.fire_event_timers()
    }

    /// Fires the timers that are due, and calls `flush`.
    pub fn flush(&mut self) -> Outcome {
        self.enter(Meta::default(), Timestamp::NONE);
        self.fire_clock_timers(Timestamp::now())?;
        self.fire_event_timers()?;
        Op::flush(&mut self.op)
    }

    /// Ends the input: fires every timer, calls `finish` and `flush`, and commits.
    pub fn finish(&mut self) -> Outcome {
        self.fire_all_timers()?;
        self.states.finish(&mut self.op)?;
        Op::flush(&mut self.op)?;
        Op::prepare(&mut self.op)?.map_or(Ok(()), |ticket| Op::commit(&self.op.config, ticket))
    }

    /// When the next timer on the clock is due.
    pub fn next_clock_timer(&self) -> Option<Timestamp> {
        self.op.timers.next_on_clock()
    }
}

impl<Op: Operation> Firing<Op> for Alone<Op> {
    fn op(&mut self) -> &mut Instance<Op> {
        &mut self.op
    }

    fn enter(&mut self, meta: Meta, time: Timestamp) {
        self.op.set_meta(meta);
        self.op.set_time(time);
    }

    fn fire(&mut self, key: Op::Key, timer: Timer) -> Outcome {
        self.states.fire(&mut self.op, key, timer)
    }
}

impl<Op: Operation> Serial<Op> {
    /// Runs `conf` and opens the resource. It does not call `open`.
    pub fn new(operation: Op, observer: impl Observer) -> Result<Self> {
        let job = Shared::new(Settings::on_threads(1), 0, Clock::Real, Watch::new());
        let mut wirings = Observed { observer, wirings: Vec::new() };
        Op::visit_outputs(&mut wirings);
        let part = Part {
            index: 0,
            count: 1,
            id: 0,
            checkpoint: None,
            is_resumed: false,
            ended_ports: 0,
            node: Op::NAME.into(),
            host: MASTER.into(),
            hasher: job.hasher,
            job,
            alarm: Alarm::new(),
            meter: Meter::new(0).into(),
        };
        let op = operation.conf().and_then(|config| Instance::new(Arc::new(config), part, wirings.wirings));
        let op = op.map_err(Error::new)?;
        Ok(Self { parts: Rc::new(RefCell::new(Alone { states: PerKey::new(&op), op })), clock: None.into() })
    }

    /// Stops the clock that its callbacks see at this time.
    pub fn set_clock(&self, time: Timestamp) {
        self.clock.set(Some(time));
    }

    /// Runs callbacks as a worker would for this token. A panic becomes an error.
    pub fn call<V: 'static, T: 'static, F>(
        &self,
        token: Token<V>,
        callbacks: F,
    ) -> impl Future<Output = Result<T>> + use<Op, V, T, F>
    where
        F: FnOnce(&mut Alone<Op>, V) -> Outcome<T> + 'static,
    {
        let (parts, clock) = (self.parts.clone(), self.clock.get());
        task::run(Clock::Real, move || {
            let (alone, _clock) = (&mut *parts.borrow_mut(), clock.map(Control::frozen));
            alone.enter(token.meta, token.time.unwrap_or(Timestamp::NONE));
            let outcome = callbacks(alone, token.value);
            alone.op.emitter.0.pass_on();
            outcome.unwrap_or_else(|cause| task::fail(cause))
        })
    }

    /// Which worker it is taken for, with its counters and gauges.
    pub fn part(&self) -> Part {
        self.parts.borrow().op.part.clone()
    }

    /// The state of each key.
    pub fn states(&self) -> Ref<'_, PerKey<Op>> {
        Ref::map(self.parts.borrow(), |alone| &alone.states)
    }

    /// The state of `key`.
    pub fn state_mut(&self, key: &Op::KeyRef) -> RefMut<'_, Op::State> {
        RefMut::map(self.parts.borrow_mut(), |Alone { op, states }| {
            states.get(op, std::borrow::Cow::Borrowed(key))
        })
    }
}

/// Wires each out port to the observer.
struct Observed<O> {
    observer: O,
    wirings: Vec<Wiring>,
}

impl<O: Observer> PortVisitor for Observed<O> {
    fn visit<T: Data>(&mut self, port: OutPort<T>) {
        let inlets = vec![AnyInlet::new::<T>(ToObserver(self.observer.clone(), port.index()))];
        self.wirings.push(Wiring { dead_end: None, inlets, batch_size: 1, emitted: Counter::default() });
    }
}

struct ToObserver<O>(O, usize);

impl<T: Data, O: Observer> Inlet<T> for ToObserver<O> {
    fn accept(&mut self, batch: &mut Batch<T>) {
        batch.drain_tokens(|token| {
            fiber::wait(self.0.emitted(self.1, token)).unwrap_or_else(|cause| task::fail(cause));
        });
    }

    fn signal(&mut self, _: Signal) {}
}
