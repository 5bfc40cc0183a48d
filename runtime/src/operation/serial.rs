//! An operation on its own, with no workflow around it. The harness and the actor type share this.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use super::{Instance, Operation, OutPort, Part, PerKey, PortVisitor};
use crate::execution::batch::Batch;
use crate::execution::fiber::{self, Clock};
use crate::execution::inlet::{AnyInlet, Inlet, Signal};
use crate::execution::outlet::{Outlets, Wiring};
use crate::execution::task;
use crate::job::Shared;
use crate::placement::MASTER;
use crate::token::{Data, Meta, Token};
use crate::{Error, Outcome, Result, Settings};

/// Hears what a [`Serial`] operation emits.
pub trait Observer: Clone + 'static {
    /// Takes a token from the out port with this index. The callback waits for it, or fails with it.
    fn emitted<T: Data>(&self, port: usize, token: Token<T>) -> impl Future<Output = Outcome>;
}

/// One instance of an operation that holds all of its state, and is called by hand.
pub struct Serial<Op: Operation>(Rc<RefCell<(Instance<Op>, PerKey<Op>)>>);

impl<Op: Operation> Serial<Op> {
    /// Runs `conf` and opens the resource. It does not call `open`.
    pub fn new(operation: Op, observer: impl Observer) -> Result<Self> {
        let job = Shared::new(Settings::on_threads(1), 0, Clock::Real);
        let mut wirings = Observed { observer, wirings: Vec::new() };
        Op::visit_outputs(&mut wirings);
        let part = Part { index: 0, count: 1, host: MASTER.into(), job };
        let instance =
            operation.conf().and_then(|config| Instance::new(Arc::new(config), part, wirings.wirings));
        let instance = instance.map_err(Error::new)?;
        let states = PerKey::new(&instance);
        Ok(Self(Rc::new(RefCell::new((instance, states)))))
    }

    /// Runs callbacks as a worker would for a token with this metadata. A panic becomes an error.
    pub fn call<T: 'static, F>(
        &self,
        meta: Meta,
        callbacks: F,
    ) -> impl Future<Output = Result<T>> + use<Op, T, F>
    where
        F: FnOnce(&mut Instance<Op>, &mut PerKey<Op>) -> Outcome<T> + 'static,
    {
        let parts = self.0.clone();
        task::run(Clock::Real, move || {
            let (op, states) = &mut *parts.borrow_mut();
            op.set_meta(&meta);
            let outcome = callbacks(op, states);
            op.emitter.0.pass_on();
            outcome.unwrap_or_else(|cause| task::fail(cause))
        })
    }

    /// The state of each key.
    pub fn states(&self) -> Ref<'_, PerKey<Op>> {
        Ref::map(self.0.borrow(), |(_, states)| states)
    }

    /// The state of `key`.
    pub fn state_mut(&self, key: &Op::KeyRef) -> RefMut<'_, Op::State> {
        RefMut::map(self.0.borrow_mut(), |(op, states)| states.get(op, std::borrow::Cow::Borrowed(key)))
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
        self.wirings.push(Wiring { dead_end: None, inlets, batch_size: 1 });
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
