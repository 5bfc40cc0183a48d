//! Where a worker's tokens gather until a batch is full.

use super::batch::Batch;
use super::inlet::{AnyInlet, Inlet, Signal};
use super::local::with_local;
use super::pace::Pace;
use super::task;
use crate::operation::PartitionId;
use crate::time::Timestamp;
use crate::token::{Data, Meta};
use crate::watch::Counter;
use crate::{Error, codec};

/// The inlets that one outlet feeds.
pub struct Wiring {
    /// A port with no link that its tokens would reach.
    pub dead_end: Option<String>,
    pub inlets: Vec<AnyInlet>,
    pub batch_size: usize,
    pub emitted: Counter,
}

/// What an outlet does with its tokens while a job takes up where it left off.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Gate {
    /// Whether it drops them.
    pub is_shut: bool,
    /// Whether it adds them to a checksum.
    pub is_sampling: bool,
}

/// The sending end of an out port, or of a role's links.
pub struct Outlet<T> {
    batch: Batch<T>,
    batch_size: usize,
    /// The event time of the values that are being pushed. They get it afterwards, all at once.
    time: Timestamp,
    onward: Box<Onward<T>>,
}

/// What an outlet needs only once a batch. It is boxed, so that no call learns an address in the worker.
struct Onward<T> {
    pace: Pace,
    dead_end: Option<String>,
    inlets: Vec<Box<dyn Inlet<T>>>,
    gate: Gate,
    checksum: u64,
    emitted: Counter,
}

impl<T: Data> Outlet<T> {
    pub(crate) fn new(Wiring { dead_end, inlets, batch_size, emitted }: Wiring) -> Self {
        let mut batch = Batch::default();
        batch.set_room(1);
        let onward = Box::new(Onward {
            pace: Pace::up_to(Batch::<T>::values_in(batch_size)),
            dead_end,
            inlets: inlets.into_iter().map(AnyInlet::typed).collect(),
            gate: Gate::default(),
            checksum: 0,
            emitted,
        });
        Self { batch, batch_size, time: Timestamp::NONE, onward }
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.batch.is_full(self.batch_size)
    }

    /// Whether its type is `Never`, as that of most roles' links is.
    #[inline(always)]
    pub(crate) fn is_of_nothing(&self) -> bool {
        std::any::TypeId::of::<T>() == std::any::TypeId::of::<crate::operation::Never>()
    }

    /// Adds a value to a batch that is not full.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) {
        self.batch.push(value);
    }

    #[inline(always)]
    pub(crate) fn push_if(&mut self, wanted: bool, value: T) {
        self.batch.push_if(wanted, value);
    }

    #[inline(always)]
    pub(crate) fn push_at(&mut self, value: T, time: Timestamp) {
        self.batch.push_at(value, time, self.time);
    }

    pub(crate) fn push_with(&mut self, value: T, meta: &Meta, time: Option<Timestamp>) {
        let inherited = self.batch.meta();
        self.batch.set_meta(meta);
        match time {
            Some(time) => self.push_at(value, time),
            None => self.push(value),
        }
        self.batch.set_meta(&inherited);
    }

    pub(crate) fn set_meta(&mut self, meta: &Meta) {
        self.batch.set_meta(meta);
    }

    #[inline(always)]
    pub(crate) fn set_time(&mut self, time: Timestamp) {
        if self.time != Timestamp::NONE {
            self.batch.stamp(self.time);
        } else if time != Timestamp::NONE {
            self.batch.make_room_for_time(Timestamp::NONE);
        }
        self.time = time;
    }

    pub(crate) fn set_partition(&mut self, partition: PartitionId) {
        if !self.batch.is_empty() {
            self.pass_on();
        }
        self.batch.partition = partition;
    }

    /// Gives the checksum of the tokens that have passed the gate before.
    pub(crate) fn set_gate(&mut self, gate: Gate) -> u64 {
        if !self.batch.is_empty() {
            self.pass_on();
        }
        self.onward.gate = gate;
        std::mem::take(&mut self.onward.checksum)
    }

    /// Hands the batch to every inlet, which may run other workers or wait for room in a channel.
    #[inline(never)]
    pub(crate) fn pass_on(&mut self) {
        let (onward, time) = (&mut *self.onward, self.time);
        with_local(&mut self.batch, move |batch| {
            batch.stamp(time);
            let (tokens, meta) = (batch.len(), batch.meta());
            onward.hand_over(batch);
            batch.set_meta(&meta);
            if tokens > 0 {
                onward.pace.lap(tokens);
            }
            batch.set_room(onward.pace.tokens());
        });
    }

    /// Passes on another batch as it is, behind its own.
    pub(crate) fn pass_through(&mut self, batch: &mut Batch<T>) {
        if !self.batch.is_empty() {
            self.pass_on();
        }
        self.onward.hand_over(batch);
    }

    /// A signal must not overtake tokens, so the open batch goes first.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if !self.batch.is_empty() {
            self.pass_on();
        }
        self.onward.inlets.iter_mut().for_each(|inlet| inlet.signal(signal));
    }
}

impl<T: Data> Onward<T> {
    fn hand_over(&mut self, batch: &mut Batch<T>) {
        if let Some(port) = self.dead_end.as_ref().filter(|_| !batch.is_empty()) {
            let error = Error::new(format!("a value reached `{port}`, which leads nowhere"));
            task::fail(error.with_help("link it to a node, or to `discard()` if its values are not needed"));
        }
        if self.gate.is_sampling {
            self.checksum = batch.values().iter().map(codec::checksum).fold(self.checksum, u64::wrapping_add);
        }
        if self.gate.is_shut {
            batch.clear();
        } else if let Some((last, others)) = self.inlets.split_last_mut() {
            self.emitted.add_alone(batch.len());
            others.iter_mut().for_each(|inlet| inlet.accept(&mut batch.clone()));
            last.accept(batch);
        }
    }
}

/// An operation's outlets, as a list: `(Outlet<A>, (Outlet<B>, ()))`.
#[allow(missing_docs)]
pub trait Outlets: 'static {
    fn new(wirings: &mut impl Iterator<Item = Wiring>) -> Self;
    fn is_any_full(&self) -> bool;
    fn set_meta(&mut self, meta: &Meta);
    fn set_time(&mut self, time: Timestamp);
    /// Gives these event times to the values that were pushed last on the first.
    fn stamp_last(&mut self, times: &[Timestamp]);
    fn set_partition(&mut self, partition: PartitionId);
    fn set_gate(&mut self, gate: Gate) -> u64;
    fn pass_on(&mut self);
    fn signal(&mut self, signal: Signal);
}

impl Outlets for () {
    fn new(_: &mut impl Iterator<Item = Wiring>) {}
    #[inline(always)]
    fn is_any_full(&self) -> bool {
        false
    }
    fn set_meta(&mut self, _: &Meta) {}
    #[inline(always)]
    fn set_time(&mut self, _: Timestamp) {}
    fn stamp_last(&mut self, _: &[Timestamp]) {}
    fn set_partition(&mut self, _: PartitionId) {}
    fn set_gate(&mut self, _: Gate) -> u64 {
        0
    }
    fn pass_on(&mut self) {}
    fn signal(&mut self, _: Signal) {}
}

impl<T: Data, Rest: Outlets> Outlets for (Outlet<T>, Rest) {
    fn new(wirings: &mut impl Iterator<Item = Wiring>) -> Self {
        (Outlet::new(wirings.next().expect("each out port has a wiring")), Rest::new(wirings))
    }

    #[inline(always)]
    fn is_any_full(&self) -> bool {
        self.0.is_full() || self.1.is_any_full()
    }

    fn set_meta(&mut self, meta: &Meta) {
        self.0.set_meta(meta);
        self.1.set_meta(meta);
    }

    #[inline(always)]
    fn set_time(&mut self, time: Timestamp) {
        self.0.set_time(time);
        self.1.set_time(time);
    }

    fn stamp_last(&mut self, times: &[Timestamp]) {
        self.0.batch.stamp_last(times);
    }

    fn set_partition(&mut self, partition: PartitionId) {
        self.0.set_partition(partition);
        self.1.set_partition(partition);
    }

    fn set_gate(&mut self, gate: Gate) -> u64 {
        self.0.set_gate(gate).wrapping_add(self.1.set_gate(gate))
    }

    fn pass_on(&mut self) {
        self.0.pass_on();
        self.1.pass_on();
    }

    fn signal(&mut self, signal: Signal) {
        self.0.signal(signal);
        self.1.signal(signal);
    }
}
