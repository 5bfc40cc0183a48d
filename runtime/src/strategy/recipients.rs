//! The sender's side of a link between workers, where the deliver hook runs.

use serde::Serialize;

use crate::execution::batch::Batch;
use crate::execution::channel::Sender;
use crate::execution::exchange::RemoteSender;
use crate::execution::fiber::{self, Clock};
use crate::execution::hot_loop;
use crate::execution::inlet::{self, Inlet, Signal};
use crate::execution::pace::Linger;
use crate::execution::task::{self, Label};
use crate::job::Shared;
use crate::token::{Data, KeyHasher, Meta};

/// The workers among which a deliver hook chooses, numbered from 0.
pub struct Recipients<T> {
    routes: Vec<Route<T>>,
    hasher: KeyHasher,
    /// The metadata of the token that is being delivered.
    meta: Meta,
    /// Whether any token so far had metadata. Until one has, none is looked at.
    uses_meta: bool,
    next_in_turn: usize,
}

/// The sending end of a channel to one recipient.
pub(crate) enum Way<T> {
    Local(Sender<T>),
    Remote(RemoteSender),
}

struct Route<T> {
    batch: Batch<T>,
    way: Way<T>,
    batch_size: usize,
    simulated: bool,
}

impl<T: Data> Route<T> {
    fn new(way: Way<T>, job: &Shared) -> Self {
        let mut batch = Batch::default();
        batch.set_room(1);
        Self { batch, way, batch_size: job.settings.batch_size, simulated: job.clock == Clock::Simulated }
    }

    /// A batch starts small, since a sender has one for each recipient.
    #[cold]
    fn grow_or_send(&mut self) {
        if self.batch.bytes() < self.batch_size {
            self.batch.set_room((self.batch.len() * 2).min(Batch::<T>::values_in(self.batch_size)));
        } else {
            self.send();
        }
    }

    fn send(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        match &mut self.way {
            Way::Remote(sender) => {
                let bytes = self.batch.encode().unwrap_or_else(|error| task::fail(error));
                fiber::wait(sender.send(bytes));
            }
            Way::Local(sender) => {
                if self.simulated {
                    inlet::round_trip(&mut self.batch);
                }
                if fiber::wait(sender.send(&mut self.batch)).is_err() {
                    // The receiver failed or was stopped, and so this task is about to be.
                    fiber::halt();
                }
            }
        }
    }

    fn end(&mut self) {
        match &mut self.way {
            Way::Local(sender) => sender.end(),
            Way::Remote(sender) => sender.end(),
        }
    }
}

impl<T: Data> Recipients<T> {
    /// How many workers there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.routes.len()
    }

    /// Sends `value` to one worker, waiting if its channel is full.
    #[inline(always)]
    pub fn send(&mut self, worker: usize, value: T) {
        let route = &mut self.routes[worker];
        if route.batch.is_full(route.batch_size) {
            route.grow_or_send();
        }
        if self.uses_meta {
            route.batch.set_meta(&self.meta);
        }
        route.batch.push(value);
    }

    /// Sends `value` to every worker.
    pub fn send_to_all(&mut self, value: T) {
        (1..self.count()).for_each(|worker| self.send(worker, value.clone()));
        self.send(0, value);
    }

    /// The worker that owns `key`. Every sender gets the same answer.
    #[inline(always)]
    pub fn owner_of<K: Serialize + Eq + ?Sized + 'static>(&self, key: &K) -> usize {
        KeyHasher::owner(self.hasher.hash(key), self.count())
    }

    /// Each worker in turn.
    #[inline(always)]
    pub fn next_in_turn(&mut self) -> usize {
        self.next_in_turn = if self.next_in_turn + 1 < self.count() { self.next_in_turn + 1 } else { 0 };
        self.next_in_turn
    }

    /// The metadata of the token that is being delivered.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    fn send_batches(&mut self) {
        self.routes.iter_mut().for_each(Route::send);
    }
}

/// One sender's end of a link: its deliver hook, and its channels to the recipients.
pub(crate) struct Delivery<T, D> {
    label: Label,
    deliver: D,
    recipients: Recipients<T>,
    /// Whether the sender may block at any moment, and so must keep nothing.
    eager: bool,
    linger: Linger,
}

impl<T: Data, D> Delivery<T, D> {
    pub fn new(label: Label, deliver: D, ways: Vec<Way<T>>, job: &Shared, eager: bool) -> Self {
        let recipients = Recipients {
            routes: ways.into_iter().map(|way| Route::new(way, job)).collect(),
            hasher: job.hasher,
            meta: Meta::default(),
            uses_meta: false,
            next_in_turn: 0,
        };
        Self { label, deliver, recipients, eager, linger: Linger::default() }
    }
}

impl<T: Data, D: FnMut(T, &mut Recipients<T>)> Inlet<T> for Delivery<T, D> {
    fn accept(&mut self, batch: &mut Batch<T>) {
        let Self { label, deliver, recipients, eager, linger } = self;
        label.during(|| {
            recipients.uses_meta |= batch.has_meta();
            batch.drain_runs(|meta, count, values| {
                recipients.meta = meta.clone();
                hot_loop::run::<T, _, _, _, _>(
                    deliver,
                    recipients,
                    values,
                    #[inline(always)]
                    move |deliver, recipients, values| {
                        values.take(
                            count,
                            #[inline(always)]
                            |value| deliver(value, recipients),
                        );
                    },
                );
            });
            if *eager || linger.is_over() {
                recipients.send_batches();
            }
        });
    }

    fn signal(&mut self, signal: Signal) {
        self.label.during(|| self.recipients.send_batches());
        if signal == Signal::End {
            self.recipients.routes.iter_mut().for_each(Route::end);
        }
    }
}
