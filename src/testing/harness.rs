//! Calls an operation by hand.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use pollster::block_on;
use pondskater_runtime::codec::round_trip;

use crate::operation::{
    InPort, Instance, Iterate, Observer, Operation, OutPort, PerKey, React, Serial, Source, Takes,
};
use crate::token::{Data, Meta, Token};
use crate::{Error, Outcome, Result};

/// Runs one operation's callbacks on the calling thread, and keeps what it emits.
///
/// Every token in and out is encoded and decoded, as it may be between workers.
pub struct Harness<Op: Operation> {
    serial: Serial<Op>,
    recorder: Recorder,
}

#[derive(Clone)]
struct Recorder(Rc<Recording>);

struct Recording {
    /// The tokens of each port that have not been taken.
    ports: RefCell<Vec<Vec<Box<dyn Any>>>>,
    limit: Cell<usize>,
}

impl Observer for Recorder {
    async fn emitted<T: Data>(&self, port: usize, token: Token<T>) -> Outcome {
        let (tokens, limit) = (&mut self.0.ports.borrow_mut()[port], self.0.limit.get());
        if tokens.len() >= limit {
            let error = Error::new(format!("more than {limit} tokens were emitted on one port"));
            return Err(error.with_help("if that is right, raise the harness's `limit`").into());
        }
        let value = round_trip(&token.value)?;
        tokens.push(Box::new(token.map(|_| value)));
        Ok(())
    }
}

impl<Op: Operation> Harness<Op> {
    /// Deploys `operation`: runs `conf`, opens its resource and calls `open`.
    pub fn new(operation: Op) -> Result<Self> {
        let ports = RefCell::new(Op::OUT_PORTS.iter().map(|_| Vec::new()).collect());
        let recorder = Recorder(Rc::new(Recording { ports, limit: Cell::new(1_000_000) }));
        let mut harness = Self { serial: Serial::new(operation, recorder.clone())?, recorder };
        harness.run(Meta::default(), |op, _| Op::open(op))?;
        Ok(harness)
    }

    /// How many tokens a port may hold before the callback is cut off with an error; a million by
    /// default. Those before stay, so the start of an endless stream can be read.
    #[must_use]
    pub fn limit(self, tokens: usize) -> Self {
        self.recorder.0.limit.set(tokens);
        self
    }

    /// Sends a value to the sole in port.
    pub fn send<T>(&mut self, value: T) -> Result<()>
    where
        Op: React + Takes<T>,
    {
        self.react(Token::new(value))
    }

    /// Sends a value to an in port, as in `send_to(|ports| ports.left, 7)`.
    pub fn send_to<T>(&mut self, port: impl FnOnce(Op::Inputs) -> InPort<T, Op::In>, value: T) -> Result<()>
    where
        Op: React,
    {
        self.send_token(port, Token::new(value))
    }

    /// Sends a token with metadata to an in port.
    pub fn send_token<T>(
        &mut self,
        port: impl FnOnce(Op::Inputs) -> InPort<T, Op::In>,
        token: Token<T>,
    ) -> Result<()>
    where
        Op: React,
    {
        self.react(token.map(|value| port(Op::inputs()).wrap(value)))
    }

    pub(super) fn react(&mut self, token: Token<Op::In>) -> Result<()>
    where
        Op: React,
    {
        let value = round_trip(&token.value)?;
        self.run(token.meta, |op, states| states.react(op, value))
    }

    /// Hands a source one item, as if it had come from its stream or its feed.
    pub fn send_item(&mut self, item: Op::Item) -> Result<()>
    where
        Op: Source + Operation<KeyRef = ()>,
    {
        self.call(&(), |op, state| Op::react(op, state, item))
    }

    /// Reads a source's whole stream.
    pub fn stream(&mut self) -> Result<()>
    where
        Op: Iterate + Operation<KeyRef = ()>,
    {
        self.call(&(), |op, state| Op::stream(op)?.try_for_each(|item| Op::react(op, state, item)))
    }

    /// Calls any callback, such as a third-party strategy's, with the state of `key`.
    pub fn call<T: 'static>(
        &mut self,
        key: &Op::KeyRef,
        callback: impl FnOnce(&mut Instance<Op>, &mut Op::State) -> Outcome<T> + 'static,
    ) -> Result<T> {
        let key = std::borrow::Cow::Owned(key.to_owned());
        self.run(Meta::default(), |op, states| {
            let state = states.get(op, key);
            callback(op, state)
        })
    }

    /// Calls `flush`, as a worker does when its input runs dry.
    pub fn flush(&mut self) -> Result<()> {
        self.run(Meta::default(), |op, _| Op::flush(op))
    }

    /// Ends the input: calls `finish` for each key, in no particular order, and then `flush`.
    pub fn finish(&mut self) -> Result<()> {
        self.run(Meta::default(), |op, states| states.finish(op))?;
        self.flush()
    }

    /// Takes the values that a port has emitted, as in `emitted(|ports| ports.seen)`.
    pub fn emitted<T: Data>(&mut self, port: impl FnOnce(Op::Outputs) -> OutPort<T>) -> Vec<T> {
        self.tokens(port).into_iter().map(|token| token.value).collect()
    }

    /// As [`Harness::emitted`], with their metadata.
    pub fn tokens<T: Data>(&mut self, port: impl FnOnce(Op::Outputs) -> OutPort<T>) -> Vec<Token<T>> {
        let tokens = std::mem::take(&mut self.recorder.0.ports.borrow_mut()[port(Op::outputs()).index()]);
        tokens.into_iter().map(|token| *token.downcast().expect("a port emits its own type")).collect()
    }

    /// The state of an operation with no `key`.
    pub fn state(&self) -> Op::State
    where
        Op: Operation<KeyRef = ()>,
    {
        self.serial.state_mut(&()).clone()
    }

    /// The state of each key that has been seen.
    pub fn states(&self) -> BTreeMap<Op::Key, Op::State>
    where
        Op::Key: Ord,
    {
        self.serial.states().iter().map(|(key, state)| (key.clone(), state.clone())).collect()
    }

    /// Sets the state of an operation with no `key`.
    pub fn set_state(&mut self, state: Op::State)
    where
        Op: Operation<KeyRef = ()>,
    {
        self.set_state_of(&(), state);
    }

    /// Sets the state of one key.
    pub fn set_state_of(&mut self, key: &Op::KeyRef, state: Op::State) {
        *self.serial.state_mut(key) = state;
    }

    fn run<T: 'static>(
        &mut self,
        meta: Meta,
        callbacks: impl FnOnce(&mut Instance<Op>, &mut PerKey<Op>) -> Outcome<T> + 'static,
    ) -> Result<T> {
        block_on(self.serial.call(meta, callbacks))
    }
}
