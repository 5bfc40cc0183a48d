//! One sender's end of a link: its deliver hook, and the marks that it sends between batches.

use std::convert::Infallible;

use super::Recipients;
use super::recipients::Way;
use super::tray::Tray;
use crate::execution::batch::Batch;
use crate::execution::fiber::Clock;
use crate::execution::hot_loop;
use crate::execution::inlet::{Inlet, Signal};
use crate::execution::mark::Mark;
use crate::execution::pace::Linger;
use crate::execution::task::Label;
use crate::execution::values::Values;
use crate::job::Shared;
use crate::plan::Carries;
use crate::time::Timestamp;
use crate::token::Data;

/// What the plan says of a sender's end of a link.
pub(crate) struct Dispatch<'a> {
    pub label: Label,
    pub job: &'a Shared,
    pub carries: Carries,
    /// Whether the sender may block at any moment, and so must keep nothing.
    pub eager: bool,
    /// The recipient on the sender's own thread.
    pub neighbour: Option<usize>,
}

pub(crate) struct Delivery<T, D> {
    label: Label,
    deliver: D,
    recipients: Recipients<T>,
    carries: Carries,
    eager: bool,
    simulated: bool,
    linger: Linger,
    /// Whether a watermark may be waiting behind an open batch, which gets a little time to fill.
    holds_watermark: bool,
    watermark_linger: Linger,
}

impl<T: Data, D> Delivery<T, D> {
    pub fn new(
        deliver: D,
        ways: Vec<Way<T>>,
        Dispatch { label, job, carries, eager, neighbour }: Dispatch,
    ) -> Self {
        let (recipients, simulated) = (Recipients::new(ways, job, neighbour), job.clock == Clock::Simulated);
        Self {
            label,
            deliver,
            watermark_linger: Linger::of_waiting_watermark(recipients.count()),
            recipients,
            carries,
            eager,
            simulated,
            linger: Linger::of_tokens(),
            holds_watermark: false,
        }
    }

    fn send_all(&mut self) {
        self.recipients.send_batches();
        self.holds_watermark = false;
    }
}

impl<T: Data, D: FnMut(T, &mut Recipients<T>)> Inlet<T> for Delivery<T, D> {
    fn accept(&mut self, batch: &mut Batch<T>) {
        self.label.clone().during(|| {
            let Self { deliver, recipients, .. } = self;
            recipients.begin(batch, self.carries.partitions);
            batch.drain_runs(|meta, count, values| {
                recipients.meta = meta;
                if recipients.uses_time {
                    deliver_timed(deliver, recipients, values, count);
                } else if const { Tray::<T>::SUITS } && recipients.has_tray() {
                    let mut left = count;
                    while left > 0 {
                        // After this look, the compiler drops all but the tray from a hook that sends once.
                        left -=
                            deliver_while(deliver, recipients, values, left, Recipients::has_room_on_tray);
                        recipients.empty_tray();
                    }
                } else {
                    deliver_while(deliver, recipients, values, count, |_| true);
                }
            });
            if self.eager || self.linger.is_over() || self.holds_watermark && self.watermark_linger.is_over()
            {
                self.send_all();
            }
        });
    }

    fn signal(&mut self, signal: Signal) {
        self.label.clone().during(|| match signal {
            Signal::Start | Signal::Flush => self.send_all(),
            Signal::Mark(Mark::Watermark(time)) => {
                self.recipients.set_watermark(time);
                self.holds_watermark = true;
                if self.eager || self.simulated || self.watermark_linger.is_over() {
                    self.send_all();
                }
            }
            Signal::Mark(Mark::Turn) if !self.carries.turns => {}
            Signal::Mark(Mark::Partition(_)) if !self.carries.partitions => {}
            // It belongs to the stream, of which only one recipient is getting anything now.
            Signal::Mark(mark @ Mark::Partition(_)) => self.recipients.mark_in_turn(mark),
            Signal::Mark(mark @ (Mark::Turn | Mark::Barrier | Mark::End)) => {
                self.send_all();
                self.recipients.mark_all(mark);
            }
        });
    }
}

#[inline(always)]
fn deliver_timed<T: Data>(
    deliver: &mut impl FnMut(T, &mut Recipients<T>),
    recipients: &mut Recipients<T>,
    values: &mut Values<T>,
    count: usize,
) {
    let mut times = values.times().iter();
    values.take(
        count,
        #[inline(always)]
        |value| {
            recipients.time = times.next().copied().unwrap_or(Timestamp::NONE);
            deliver(value, recipients);
        },
    );
}

/// Delivers up to `count` values, for as long as the recipients are ready, and tells how many.
#[inline(always)]
fn deliver_while<T: Data>(
    deliver: &mut impl FnMut(T, &mut Recipients<T>),
    recipients: &mut Recipients<T>,
    values: &mut Values<T>,
    count: usize,
    is_ready: impl Fn(&Recipients<T>) -> bool,
) -> usize {
    hot_loop::run::<T, _, _, _, _>(
        deliver,
        recipients,
        values,
        #[inline(always)]
        move |deliver, recipients, values| {
            let Ok(taken) = values.take_while(
                count,
                recipients,
                is_ready,
                #[inline(always)]
                |recipients, value| {
                    deliver(value, recipients);
                    Ok::<_, Infallible>(())
                },
            );
            taken
        },
    )
}
