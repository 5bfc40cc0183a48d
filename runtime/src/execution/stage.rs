//! A worker as the runtime drives it: batches and signals in, its role's hooks called.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::batch::Batch;
use super::channel::{Received, Receiver};
use super::fiber::Clock;
use super::inlet::{Inlet, Signal};
use super::mark::Mark;
use super::pace::{Linger, Pace};
use super::saving::Saving;
use super::task::{self, Label};
use super::{fiber, loops};
use crate::Outcome;
use crate::checkpoint::control::Report;
use crate::operation::{Firing, Instance, Operation, Timer};
use crate::strategy::{Role, Worker};
use crate::time::Timestamp;
use crate::token::Meta;

/// How many tokens a role hears of ahead of time: about as many cache misses as a core overlaps.
const LOOKAHEAD: usize = 32;

pub struct Stage<Op: Operation, R: Role<Op>> {
    label: Label,
    pub(super) role: R,
    pub(super) worker: Worker<Op, R>,
    pub(super) saving: Saving,
    pub(super) pace: Pace,
    linger: Linger,
    watermark_linger: Linger,
    /// The watermark that it has sent on.
    promised: Timestamp,
    pub(super) next_weighing: Option<Instant>,
}

pub(super) fn or_fail<T>(outcome: Outcome<T>) -> T {
    outcome.unwrap_or_else(|cause| task::fail(cause))
}

impl<Op: Operation, R: Role<Op>> Stage<Op, R> {
    pub fn new(label: Label, saving: Saving, open: impl FnOnce() -> Outcome<(R, Worker<Op, R>)>) -> Self {
        let (role, worker) = label.during(|| or_fail(open()));
        Self {
            label,
            role,
            worker,
            saving,
            pace: Pace::up_to(1 << 16),
            linger: Linger::of_tokens(),
            watermark_linger: Linger::of_own_watermark(),
            promised: Timestamp::MIN,
            next_weighing: None,
        }
    }

    /// Runs the worker to its end, on what it receives or, with no receiver, on what it produces.
    pub fn drive(mut self, receiver: Option<Receiver<R::In>>) {
        self.label.clone().during(|| {
            self.signal(Signal::Start);
            match receiver {
                Some(receiver) => self.receive(receiver),
                None => self.produce(),
            }
            self.signal(Signal::Mark(Mark::End));
            drop(self);
        });
    }

    fn receive(&mut self, mut receiver: Receiver<R::In>) {
        let (alarm, mut is_ready) = (self.worker.op.part.alarm.clone(), false);
        loop {
            let mut is_dry = false;
            self.worker.op.part.ended_ports = receiver.ended_ports();
            match receiver.receive(&alarm) {
                Received::Tokens(batch) => self.accept(batch),
                Received::Mark(Mark::End) => return,
                Received::Mark(mark) => self.signal(Signal::Mark(mark)),
                Received::Dry => is_dry = true,
            }
            if !is_ready && receiver.takes_barriers() {
                is_ready = true;
                self.worker.op.part.report(Report::Ready);
            }
            if is_dry {
                self.rest(Timestamp::MAX);
            }
        }
    }

    /// Sends on all that is held back, and sleeps until there is work, or at most until `time`.
    pub(super) fn rest(&mut self, time: Timestamp) {
        self.signal(Signal::Flush);
        self.worker.op.part.alarm.ring_by(time);
        self.worker.op.part.alarm.sleep();
    }

    /// What a worker does between stretches of tokens.
    pub(super) fn look_up(&mut self) {
        if self.linger.is_over() {
            self.flush_operation();
        } else if self.watermark_linger.is_over() || self.worker.op.part.job.clock == Clock::Simulated {
            // No time passes in a simulation, and watermarks are to fall between any two stretches.
            self.promise();
        }
        self.worker.pass_on();
        fiber::share_thread();
    }

    /// Calls what belongs to no token: the timers that are due, and `flush`.
    fn flush_operation(&mut self) {
        if self.saving.has_finished {
            return;
        }
        let meta = self.worker.op.meta.clone();
        self.enter(Meta::default(), Timestamp::NONE);
        if Op::USES_TIMERS {
            or_fail(self.fire_clock_timers(Timestamp::now()).and_then(|()| self.fire_event_timers()));
            let op = &self.worker.op;
            op.timers.next_on_clock().into_iter().for_each(|time| op.part.alarm.ring_by(time));
        }
        if R::EMITS {
            or_fail(Op::flush(&mut self.worker.op));
        }
        self.promise();
        self.weigh_state();
        self.worker.set_meta(meta);
    }

    /// Sends the watermark on, behind all that has been emitted.
    fn promise(&mut self) {
        let watermark = or_fail(self.role.watermark(&mut self.worker));
        if watermark > self.promised {
            self.promised = watermark;
            self.worker.op.part.meter.watermark.store(watermark.as_micros(), Relaxed);
            self.worker.signal(Signal::Mark(Mark::Watermark(watermark)));
        }
    }
}

impl<Op: Operation, R: Role<Op>> Firing<Op> for Stage<Op, R> {
    fn op(&mut self) -> &mut Instance<Op> {
        &mut self.worker.op
    }

    fn enter(&mut self, meta: Meta, time: Timestamp) {
        self.worker.set_meta(meta);
        self.worker.set_time(time);
    }

    #[inline(always)]
    fn fire(&mut self, key: Op::Key, timer: Timer) -> Outcome {
        self.role.timer(key, timer, &mut self.worker)
    }
}

impl<Op: Operation, R: Role<Op>> Inlet<R::In> for Stage<Op, R> {
    fn accept(&mut self, batch: &mut Batch<R::In>) {
        self.label.clone().during(|| {
            if !batch.is_empty() {
                self.count_received(batch.values());
                self.worker.set_partition(batch.partition);
                or_fail(loops::process_all(&mut self.role, &mut self.worker, batch));
            }
            if batch.is_empty() {
                return self.look_up();
            }
            let (mut left_in_batch, mut lap) = (batch.len(), 0);
            batch.drain_runs(|meta, mut left_in_run, values| {
                self.worker.set_meta(meta);
                while left_in_run > 0 {
                    let mut count = left_in_run.min(self.pace.tokens() - lap);
                    if self.role.anticipate(values.peek(LOOKAHEAD, count.min(LOOKAHEAD)), &self.worker) {
                        count = count.min(LOOKAHEAD);
                    }
                    count = or_fail(loops::process(&mut self.role, &mut self.worker, values, count));
                    (left_in_run, left_in_batch, lap) =
                        (left_in_run - count, left_in_batch - count, lap + count);
                    if lap == self.pace.tokens() || left_in_batch == 0 || !self.worker.has_room() {
                        self.look_up();
                        self.pace.lap(std::mem::take(&mut lap));
                    }
                }
            });
            self.enter(Meta::default(), Timestamp::NONE);
        });
    }

    fn signal(&mut self, signal: Signal) {
        self.label.clone().during(|| match signal {
            Signal::Start => {
                // Those downstream open first, so they are ready for what this one emits.
                self.worker.signal(signal);
                or_fail(self.open());
                self.worker.pass_on();
            }
            Signal::Flush | Signal::Mark(Mark::Turn) => {
                self.flush_operation();
                self.worker.signal(signal);
            }
            Signal::Mark(Mark::Partition(event)) => {
                or_fail(self.role.partition(event, &mut self.worker));
                self.worker.signal(signal);
            }
            Signal::Mark(Mark::Watermark(time)) => {
                self.worker.op.watermark = time.max(self.worker.op.watermark);
                or_fail(self.fire_event_timers());
                self.promise();
            }
            Signal::Mark(Mark::Barrier) => {
                self.flush_operation();
                or_fail(self.pass_barrier());
            }
            Signal::Mark(Mark::End) => or_fail(self.finish()),
        });
    }
}
