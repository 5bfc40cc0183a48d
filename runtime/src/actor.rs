//! An operation as an actix actor, for programs that are built of actors.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use actix::prelude::*;

use crate::operation::{Alone, InPort, Observer, Operation, OutPort, React, Serial};
use crate::time::Timestamp;
use crate::token::{Data, Token};
use crate::{Outcome, Result};

/// Runs one operation, with all of its state. `defoperation!` names it `{Name}Actor`.
///
/// It handles one message at a time, and waits for its subscribers to take what it emits.
pub struct OperationActor<Op: Operation> {
    serial: Serial<Op>,
    subscribers: Subscribers,
    opened: bool,
    next_clock_timer: Option<SpawnHandle>,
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

/// Tells the actor that no token with an earlier event time will come, which fires its timers.
pub struct Watermark(pub Timestamp);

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

impl Message for Watermark {
    type Result = Result<()>;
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
        Ok(Self {
            serial: Serial::new(operation, subscribers.clone())?,
            subscribers,
            opened: false,
            next_clock_timer: None,
        })
    }

    fn call<V: 'static>(
        &mut self,
        token: Token<V>,
        callback: impl FnOnce(&mut Alone<Op>, V) -> Outcome + 'static,
    ) -> ResponseActFuture<Self, Result<()>> {
        let opened = std::mem::replace(&mut self.opened, true);
        let open = (!opened).then(|| self.serial.call(Token::new(()), |alone, ()| Op::open(&mut alone.op)));
        let call =
            self.serial.call(token, |alone, value| callback(alone, value).map(|()| alone.next_clock_timer()));
        let called = actix::fut::wrap_future(async move {
            if let Some(open) = open {
                open.await?;
            }
            call.await
        });
        Box::pin(called.map(|next, actor: &mut Self, context| next.map(|next| actor.wake_at(next, context))))
    }

    fn wake_at(&mut self, time: Option<Timestamp>, context: &mut Context<Self>) {
        let wake = |actor: &mut Self, context: &mut Context<Self>| {
            let fired = actor.call(Token::new(()), |alone, ()| alone.flush());
            context.wait(fired.map(|fired, _, _| fired.unwrap_or_else(|error| tracing::error!("{error}"))));
        };
        let next = time.map(|time| context.run_later(time.since(Timestamp::now()), wake));
        if let Some(earlier) = std::mem::replace(&mut self.next_clock_timer, next) {
            context.cancel_future(earlier);
        }
    }
}

impl<Op: Operation> Actor for OperationActor<Op> {
    type Context = Context<Self>;
}

impl<Op: React, T: Data> Handler<Input<Op, T>> for OperationActor<Op> {
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(&mut self, Input { port, token }: Input<Op, T>, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(self.call(token.map(|value| port.wrap(value)), |alone, value| {
            alone.states.react(&mut alone.op, value).and_then(|()| alone.flush())
        }))
    }
}

impl<Op: Operation> Handler<Watermark> for OperationActor<Op> {
    type Result = AtomicResponse<Self, Result<()>>;

    fn handle(&mut self, Watermark(time): Watermark, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(
            self.call(Token::new(time), |alone, time| {
                alone.advance_watermark(time).and_then(|()| alone.flush())
            }),
        )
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
        let finished = self.call(Token::new(()), |alone, ()| alone.finish());
        AtomicResponse::new(Box::pin(finished.map(|result, _, context: &mut Context<Self>| {
            context.stop();
            result
        })))
    }
}
