//! An operation as an actix actor, for programs that are built of actors.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use actix::prelude::*;

use crate::operation::{InPort, Instance, Observer, Operation, OutPort, PerKey, React, Serial};
use crate::token::{Data, Meta, Token};
use crate::{Outcome, Result};

/// Runs one operation, with all of its state. `defoperation!` names it `{Name}Actor`.
///
/// It handles one message at a time, and waits for its subscribers to take what it emits.
pub struct OperationActor<Op: Operation> {
    serial: Serial<Op>,
    subscribers: Subscribers,
    opened: bool,
}

/// A token for an in port of type `T`. The reply tells whether the callback succeeded.
pub struct Input<Op: Operation, T> {
    port: InPort<T, Op::In>,
    token: Token<T>,
}

/// Asks for what an out port of type `T` emits from now on.
pub struct Subscribe<Op: Operation, T: Data> {
    port: usize,
    recipient: Recipient<Emitted<T>>,
    operation: std::marker::PhantomData<fn() -> Op>,
}

/// A token that a subscriber gets.
pub struct Emitted<T>(pub Token<T>);

/// Tells the actor that its input has ended: it calls `finish`, replies and stops.
pub struct Finish;

impl<Op: Operation, T> Input<Op, T> {
    /// A value for a port, as in `Input::new(Increment::inputs().value, 41)`.
    pub fn new(port: InPort<T, Op::In>, value: T) -> Self {
        Self::token(port, Token::new(value))
    }

    /// As [`Input::new`], with metadata.
    pub fn token(port: InPort<T, Op::In>, token: Token<T>) -> Self {
        Self { port, token }
    }
}

impl<Op: Operation, T: Data> Subscribe<Op, T> {
    /// Subscribes to a port, as in `Subscribe::new(Increment::outputs().incremented, recipient)`.
    pub fn new(port: OutPort<T>, recipient: Recipient<Emitted<T>>) -> Self {
        Self { port: port.index(), recipient, operation: std::marker::PhantomData }
    }
}

impl<Op: Operation, T> Message for Input<Op, T> {
    type Result = Result<()>;
}

impl<Op: Operation, T: Data> Message for Subscribe<Op, T> {
    type Result = ();
}

impl<T> Message for Emitted<T> {
    type Result = ();
}

impl Message for Finish {
    type Result = Result<()>;
}

/// Each subscriber's port and `Recipient`.
#[derive(Clone, Default)]
struct Subscribers(Rc<RefCell<Vec<Subscriber>>>);

type Subscriber = (usize, Box<dyn Any>);

impl Observer for Subscribers {
    async fn emitted<T: Data>(&self, port: usize, token: Token<T>) -> Outcome {
        let of_port =
            |(of, recipient): &Subscriber| recipient.downcast_ref().filter(|_| *of == port).cloned();
        let recipients: Vec<Recipient<Emitted<T>>> = self.0.borrow().iter().filter_map(of_port).collect();
        for recipient in recipients {
            // A subscriber that has stopped wants no more.
            let _ = recipient.send(Emitted(token.clone())).await;
        }
        Ok(())
    }
}

impl<Op: Operation> OperationActor<Op> {
    /// An actor for `operation`, ready to be started. `open` runs before its first token.
    pub fn new(operation: Op) -> Result<Self> {
        let subscribers = Subscribers::default();
        Ok(Self { serial: Serial::new(operation, subscribers.clone())?, subscribers, opened: false })
    }

    fn call(
        &mut self,
        meta: Meta,
        callback: impl FnOnce(&mut Instance<Op>, &mut PerKey<Op>) -> Outcome + 'static,
    ) -> ResponseActFuture<Self, Result<()>> {
        let opened = std::mem::replace(&mut self.opened, true);
        let open = (!opened).then(|| self.serial.call(Meta::default(), |op, _| Op::open(op)));
        let call = self.serial.call(meta, |op, states| callback(op, states).and_then(|()| Op::flush(op)));
        Box::pin(actix::fut::wrap_future(async move {
            if let Some(open) = open {
                open.await?;
            }
            call.await
        }))
    }
}

impl<Op: Operation> Actor for OperationActor<Op> {
    type Context = Context<Self>;
}

impl<Op: React, T: Data> Handler<Input<Op, T>> for OperationActor<Op> {
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(&mut self, Input { port, token }: Input<Op, T>, _: &mut Context<Self>) -> Self::Result {
        let value = port.wrap(token.value);
        AtomicResponse::new(self.call(token.meta, |op, states| states.react(op, value)))
    }
}

impl<Op: Operation, T: Data> Handler<Subscribe<Op, T>> for OperationActor<Op> {
    type Result = ();

    fn handle(&mut self, subscribe: Subscribe<Op, T>, _: &mut Context<Self>) {
        self.subscribers.0.borrow_mut().push((subscribe.port, Box::new(subscribe.recipient)));
    }
}

impl<Op: Operation> Handler<Finish> for OperationActor<Op> {
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(&mut self, _: Finish, _: &mut Context<Self>) -> Self::Result {
        let finished = self.call(Meta::default(), |op, states| states.finish(op));
        AtomicResponse::new(Box::pin(finished.map(|result, _, context: &mut Context<Self>| {
            context.stop();
            result
        })))
    }
}
