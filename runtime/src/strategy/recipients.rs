//! The sender's side of a link between workers, where the deliver hook runs.

use serde::Serialize;

use super::tray::{Block, Tray};
use crate::execution::batch::Batch;
use crate::execution::channel::Sender;
use crate::execution::exchange::{Arrivals, RemoteSender};
use crate::execution::fiber::{self, Clock};
use crate::execution::mark::Mark;
use crate::execution::{inlet, task};
use crate::job::Shared;
use crate::time::Timestamp;
use crate::token::{Data, KeyHasher, Meta};
use crate::watch::meter::Activity;
use crate::{Error, codec};

/// The workers among which a deliver hook chooses, numbered from 0.
pub struct Recipients<T> {
    routes: Vec<Route<T>>,
    /// It is empty between batches, and goes once a token has metadata or an event time.
    tray: Option<Tray<T>>,
    hasher: KeyHasher,
    /// The metadata and the event time of the token that is being delivered.
    pub(super) meta: Meta,
    pub(super) time: Timestamp,
    /// Whether any token so far had metadata, an event time, or either. Until then none is looked at.
    uses_meta: bool,
    pub(super) uses_time: bool,
    uses_either: bool,
    next_in_turn: usize,
    neighbour: Option<usize>,
    dealt: Dealt,
}

/// What has been dealt in turns: the tokens in all, and the tokens and bytes of this turn.
#[derive(Default)]
struct Dealt {
    all: usize,
    tokens: usize,
    bytes: usize,
}

/// The sending end of a channel to one recipient.
pub(crate) enum Way<T> {
    Local(Sender<T>),
    Remote(RemoteSender),
}

struct Route<T> {
    batch: Batch<T>,
    /// It follows the open batch, whenever that goes.
    watermark: Option<Timestamp>,
    way: Way<T>,
    batch_size: usize,
    simulated: bool,
}

impl<T: Data> Route<T> {
    fn new(way: Way<T>, job: &Shared) -> Self {
        let mut batch = Batch::default();
        batch.set_room(1);
        let (batch_size, simulated) = (job.settings.batch_size, job.clock == Clock::Simulated);
        Self { batch, watermark: None, way, batch_size, simulated }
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

    /// Adds the values at these places.
    #[inline(always)]
    fn gather(&mut self, values: &Block<T>, mut places: &[u8]) {
        while !places.is_empty() {
            if self.batch.is_full(self.batch_size) {
                self.grow_or_send();
            }
            let (fitting, rest) = places.split_at(places.len().min(self.batch.room() - self.batch.len()));
            self.batch.extend(fitting.iter().map(|&place| values[usize::from(place)].clone()));
            places = rest;
        }
    }

    fn send(&mut self) {
        if !self.batch.is_empty() {
            self.send_batch();
        }
        if let Some(time) = self.watermark.take() {
            self.mark(Mark::Watermark(time));
        }
    }

    fn send_batch(&mut self) {
        match &mut self.way {
            Way::Remote(sender) => {
                let bytes = self.batch.encode().unwrap_or_else(|error| task::fail(error));
                task::wait_as(Activity::HeldBack, sender.send(bytes));
            }
            Way::Local(sender) => {
                if self.simulated {
                    inlet::round_trip(&mut self.batch);
                }
                if task::wait_as(Activity::HeldBack, sender.send(&mut self.batch)).is_err() {
                    // The receiver failed or was stopped, and so this task is about to be.
                    fiber::halt();
                }
            }
        }
    }

    fn mark(&mut self, mark: Mark) {
        self.send();
        match &mut self.way {
            Way::Local(sender) => sender.mark(mark),
            Way::Remote(sender) => sender.mark(mark),
        }
    }
}

impl<T: Data> Recipients<T> {
    pub(super) fn new(ways: Vec<Way<T>>, job: &Shared, neighbour: Option<usize>) -> Self {
        Self {
            tray: Tray::for_recipients(ways.len()),
            routes: ways.into_iter().map(|way| Route::new(way, job)).collect(),
            hasher: job.hasher,
            meta: Meta::default(),
            time: Timestamp::NONE,
            uses_meta: false,
            uses_time: false,
            uses_either: false,
            next_in_turn: 0,
            neighbour,
            dealt: Dealt::default(),
        }
    }

    /// How many workers there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.routes.len()
    }

    /// Sends `value` to one worker, waiting if its channel is full.
    #[inline(always)]
    pub fn send(&mut self, worker: usize, value: T) {
        if self.has_tray() && !self.has_room_on_tray() {
            self.empty_tray();
        }
        match self.tray.as_mut().filter(|_| Tray::<T>::SUITS) {
            Some(tray) => tray.push(worker, value),
            None => self.send_at_once(worker, value),
        }
    }

    #[inline(always)]
    fn send_at_once(&mut self, worker: usize, value: T) {
        let count = self.count();
        let Some(route) = self.routes.get_mut(worker) else { no_such_worker(worker, false, count) };
        if route.batch.is_full(route.batch_size) {
            route.grow_or_send();
        }
        if self.uses_either {
            if self.uses_meta {
                route.batch.set_meta(&self.meta);
            }
            if self.uses_time {
                return route.batch.push_at(value, self.time, Timestamp::NONE);
            }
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
        KeyHasher::owner(self.hash_of(key), self.count())
    }

    /// The hash of `key`, whose bits are evenly spread. Every sender gets the same answer.
    #[inline(always)]
    pub fn hash_of<K: Serialize + Eq + ?Sized + 'static>(&self, key: &K) -> u64 {
        self.hasher.hash(key)
    }

    /// The worker on the sender's own thread or, if there is none, each in turn.
    #[inline(always)]
    pub fn nearest(&mut self) -> usize {
        self.neighbour.unwrap_or_else(|| self.next_in_turn())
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

    /// Sends `value` to the worker whose turn it is. Turns start short and grow to a batch, so that
    /// a few costly values are spread too.
    pub(super) fn deal(&mut self, value: T) {
        let Dealt { all, tokens, bytes } = &mut self.dealt;
        (*all, *tokens, *bytes) = (*all + 1, *tokens + 1, *bytes + codec::weigh(&value));
        let is_over = *bytes >= self.routes[0].batch_size || *tokens > *all / (8 * self.routes.len());
        self.send_at_once(self.next_in_turn, value);
        if is_over {
            self.mark_in_turn(Mark::Turn);
            (self.dealt.tokens, self.dealt.bytes) = (0, 0);
            self.next_in_turn();
        }
    }

    /// Gets ready for the tokens of `batch`.
    pub(super) fn begin(&mut self, batch: &Batch<T>, keeps_partitions: bool) {
        if batch.is_empty() {
            return;
        }
        // The tokens of one batch are all of one partition.
        if keeps_partitions && self.routes[0].batch.partition != batch.partition {
            self.send_batches();
            self.routes.iter_mut().for_each(|route| route.batch.partition = batch.partition);
        }
        self.uses_meta |= batch.has_meta();
        self.uses_time |= batch.has_times();
        self.uses_either = self.uses_meta || self.uses_time;
        self.tray.take_if(|_| self.uses_either);
    }

    #[inline(always)]
    pub(super) fn has_tray(&self) -> bool {
        Tray::<T>::SUITS && self.tray.is_some()
    }

    #[inline(always)]
    pub(super) fn has_room_on_tray(&self) -> bool {
        self.tray.as_ref().is_some_and(|tray| !tray.is_full())
    }

    #[inline(never)]
    pub(super) fn empty_tray(&mut self) {
        if const { Tray::<T>::SUITS }
            && let Some(tray) = &mut self.tray
            && let Err(worker) = tray
                .sort(self.routes.len(), |worker, values, places| self.routes[worker].gather(values, places))
        {
            no_such_worker(worker.into(), worker == u8::MAX, self.count());
        }
    }

    pub(super) fn set_watermark(&mut self, time: Timestamp) {
        self.routes.iter_mut().for_each(|route| route.watermark = Some(time));
    }

    pub(super) fn send_batches(&mut self) {
        self.routes.iter_mut().for_each(Route::send);
    }

    pub(super) fn mark_in_turn(&mut self, mark: Mark) {
        self.routes[self.next_in_turn].mark(mark);
    }

    pub(super) fn mark_all(&mut self, mark: Mark) {
        self.routes.iter_mut().for_each(|route| route.mark(mark));
    }
}

#[cold]
fn no_such_worker(worker: usize, may_be_higher: bool, count: usize) -> ! {
    let higher = if may_be_higher { " or higher" } else { "" };
    let error =
        Error::new(format!("its strategy sent a value to worker {worker}{higher}, and there are {count}"));
    task::fail(error.with_help("a deliver hook picks a number from 0 to below `count()`"))
}
