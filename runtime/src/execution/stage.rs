//! A worker as the runtime drives it: batches and signals in, its role's hooks called.

use super::batch::{Batch, Values};
use super::channel::{Received, Receiver};
use super::inlet::{Inlet, Signal};
use super::pace::{Linger, Pace};
use super::task::{self, Label};
use super::{fiber, hot_loop};
use crate::Outcome;
use crate::operation::Operation;
use crate::strategy::{Flow, Role, Worker};
use crate::token::Meta;

/// How many tokens a role hears of ahead of time: about as many cache misses as a core overlaps.
const LOOKAHEAD: usize = 32;

pub struct Stage<Op: Operation, R: Role<Op>> {
    label: Label,
    role: R,
    worker: Worker<Op, R>,
    pace: Pace,
    linger: Linger,
}

fn or_fail<T>(outcome: Outcome<T>) -> T {
    outcome.unwrap_or_else(|cause| task::fail(cause))
}

impl<Op: Operation, R: Role<Op>> Stage<Op, R> {
    pub fn new(label: Label, open: impl FnOnce() -> Outcome<(R, Worker<Op, R>)>) -> Self {
        let (role, worker) = label.during(|| or_fail(open()));
        Self { label, role, worker, pace: Pace::up_to(1 << 16), linger: Linger::default() }
    }

    /// Runs the worker to its end: first on what it produces itself, then on what it receives.
    pub fn drive(mut self, mut receiver: Receiver<R::In>) {
        let label = self.label.clone();
        label.during(|| {
            self.signal(Signal::Start);
            while or_fail(produce(&mut self.role, &mut self.worker, self.pace.tokens())) == Flow::More {
                look_up(&mut self.worker, &mut self.linger);
                self.pace.lap(self.pace.tokens());
            }
            loop {
                match receiver.receive() {
                    Received::Tokens(batch) => self.accept(batch),
                    Received::Dry => {
                        self.signal(Signal::Flush);
                        fiber::wait(receiver.ready());
                    }
                    Received::End => break,
                }
            }
            self.signal(Signal::End);
            drop(self);
        });
    }
}

/// What a worker does between stretches of tokens.
fn look_up<Op: Operation, R: Role<Op>>(worker: &mut Worker<Op, R>, linger: &mut Linger) {
    if linger.is_over() {
        or_fail(worker.flush_operation());
    }
    worker.pass_on();
    fiber::share_thread();
}

/// Processes up to `count` values, while the outlets have room, and tells how many.
#[inline(always)]
fn process<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    values: &mut Values<R::In>,
    count: usize,
) -> Outcome<usize> {
    hot_loop::run::<R::In, _, _, _, _>(
        role,
        worker,
        values,
        #[inline(always)]
        move |role, worker, values| {
            values.take_while(
                count,
                worker,
                Worker::has_room,
                #[inline(always)]
                |worker, value| role.process(value, worker),
            )
        },
    )
}

/// Has a source take up to `count` items, while the outlets have room.
#[inline(always)]
fn produce<Op: Operation, R: Role<Op>>(
    role: &mut R,
    worker: &mut Worker<Op, R>,
    count: usize,
) -> Outcome<Flow> {
    hot_loop::run::<R::In, _, _, _, _>(
        role,
        worker,
        &mut (),
        #[inline(always)]
        move |role, worker, ()| {
            for _ in 0..count {
                if !worker.has_room() {
                    break;
                }
                if role.produce(worker)? == Flow::Ended {
                    return Ok(Flow::Ended);
                }
            }
            Ok(Flow::More)
        },
    )
}

impl<Op: Operation, R: Role<Op>> Inlet<R::In> for Stage<Op, R> {
    fn accept(&mut self, batch: &mut Batch<R::In>) {
        let Self { label, role, worker, pace, linger } = self;
        label.during(|| {
            if batch.is_empty() {
                return look_up(worker, linger);
            }
            let (mut left_in_batch, mut lap) = (batch.len(), 0);
            batch.drain_runs(|meta, mut left_in_run, values| {
                worker.set_meta(meta);
                while left_in_run > 0 {
                    let mut count = left_in_run.min(pace.tokens() - lap);
                    if role.anticipate(values.peek(LOOKAHEAD, count.min(LOOKAHEAD)), worker) {
                        count = count.min(LOOKAHEAD);
                    }
                    count = or_fail(process(role, worker, values, count));
                    (left_in_run, left_in_batch, lap) =
                        (left_in_run - count, left_in_batch - count, lap + count);
                    if lap == pace.tokens() || left_in_batch == 0 || !worker.has_room() {
                        look_up(worker, linger);
                        pace.lap(std::mem::take(&mut lap));
                    }
                }
            });
            worker.set_meta(&Meta::default());
        });
    }

    fn signal(&mut self, signal: Signal) {
        let Self { label, role, worker, .. } = self;
        label.during(|| match signal {
            Signal::Start => {
                // Those downstream open first, so they are ready for what this one emits.
                worker.signal(signal);
                or_fail(role.open(worker));
                worker.pass_on();
            }
            Signal::Flush => or_fail(worker.flush()),
            Signal::End => {
                or_fail(role.finish(worker));
                or_fail(worker.flush());
                worker.signal(signal);
                tracing::debug!("finished");
            }
        });
    }
}
