//! Folds values where they arise, pane by pane, and sends the states to their groups' owners.

use std::mem::take;
use std::vec::Drain;

use pondskater_runtime::strategy::{Role, Tokens, Worker};

use super::cells::Cells;
use super::panes::{Pane, Panes};
use super::parcel::{Packer, Parcel};
use super::{Aggregate, Window, grid};
use crate::prelude::*;

/// A combiner that holds this many keys sends all on, so that the owners alone hold a large state.
const MOST_KEYS: usize = 1 << 17;

pub struct Combiner<K, S> {
    panes: Panes<Cells<K, S>>,
    /// The tables of panes that have been sent.
    spares: Vec<Cells<K, S>>,
    /// In all tables, spare ones too.
    keys: usize,
    /// Whether a value has come for an earlier pane since the last was opened.
    has_stragglers: bool,
    /// Those of the keys of the batch at hand.
    hashes: Vec<u64>,
    packer: Packer<K, S>,
}

impl<K: Key, S: Data> Combiner<K, S> {
    pub fn new(part: &Part, owners: usize) -> Self {
        Self {
            panes: Panes::new(),
            spares: Vec::new(),
            keys: 0,
            has_stragglers: false,
            hashes: Vec::new(),
            packer: Packer::new(part, owners),
        }
    }

    /// Adds values that have these times.
    #[inline(always)]
    fn add<V: Data, A: Aggregate<V, State = S>>(
        &mut self,
        times: &[Timestamp],
        pairs: &mut Drain<(K, V)>,
        worker: &mut Worker<Window<K, V, A>, Self>,
    ) -> Outcome {
        // In a loop of their own, several are worked out at once.
        let mut hashes = take(&mut self.hashes);
        hashes.resize(times.len(), 0);
        for (hash, (key, _)) in hashes.iter_mut().zip(pairs.as_slice()) {
            *hash = worker.op.part().hash_of(key);
        }
        let mut done = 0;
        while let Some(&time) = times.get(done) {
            let mut run = 1;
            if let Some(Pane { span, state: cells }) = self.pane_at(time, worker)? {
                let is_within = |time: &Timestamp| span.contains(&time.as_micros());
                // Most batches lie in one pane, and a search that does not stop early is vectorised.
                run = if done == 0 && times.iter().fold(true, |all, time| all & is_within(time)) {
                    times.len()
                } else {
                    1 + times[done + 1..].iter().take_while(|time| is_within(time)).count()
                };
                let (part, aggregate, keys) = (worker.op.part(), &worker.op.config().aggregate, cells.len());
                cells.add_all(&hashes[done..][..run], pairs, part, aggregate)?;
                self.keys += cells.len() - keys;
            } else {
                pairs.next();
            }
            done += run;
        }
        self.hashes = hashes;
        if self.keys >= MOST_KEYS {
            self.release(worker)?;
            self.spares.drain(..self.spares.len() - 1);
            self.spares[0].clear();
            self.keys = 0;
        }
        Ok(())
    }

    #[inline(always)]
    fn pane_at<V: Data, A: Aggregate<V, State = S>>(
        &mut self,
        time: Timestamp,
        worker: &mut Worker<Window<K, V, A>, Self>,
    ) -> Outcome<Option<&mut Pane<Cells<K, S>>>> {
        self.has_stragglers |= self.panes.last().is_some_and(|last| time.as_micros() < last.span.start);
        if let Some(place) = self.panes.guess(time.as_micros()) {
            return Ok(Some(self.panes.at(place)));
        }
        let Some(span) = worker.op.config().grid.pane(grid::checked(time)?)? else { return Ok(None) };
        // Where values come in order, the last pane is whole now, and its table is still in the cache.
        if self.panes.last().is_some_and(|last| last.span.start < span.start)
            && !take(&mut self.has_stragglers)
            && let Some(last) = self.panes.pop_last()
        {
            self.send(last, worker);
        }
        Ok(Some(self.panes.get(span, || self.spares.pop().unwrap_or_default())))
    }

    fn send_ended<V: Data, A: Aggregate<V, State = S>>(
        &mut self,
        time: Timestamp,
        worker: &mut Worker<Window<K, V, A>, Self>,
    ) {
        while let Some(pane) = self.panes.pop_ended(time.as_micros()) {
            self.send(pane, worker);
        }
    }

    #[inline(never)]
    fn send<V: Data, A: Aggregate<V, State = S>>(
        &mut self,
        Pane { span, state: mut cells }: Pane<Cells<K, S>>,
        Worker { op, link, .. }: &mut Worker<Window<K, V, A>, Self>,
    ) {
        let keys = cells.len();
        self.packer.pack(span, &mut cells, || op.config().aggregate.start(), |parcel| link.send(parcel));
        self.keys -= keys - cells.len();
        self.spares.push(cells);
    }
}

impl<K: Key, V: Data, A: Aggregate<V>> Role<Window<K, V, A>> for Combiner<K, A::State> {
    type In = (K, V);
    type Sends = Parcel<K, A::State>;
    type State = ();
    const EMITS: bool = false;

    // Only a batch in which a token has no event time comes here, to fail at that token.
    fn process(&mut self, _: (K, V), worker: &mut Worker<Window<K, V, A>, Self>) -> Outcome {
        Ok(worker.op.time().map(drop)?)
    }

    #[inline(always)]
    fn process_all(&mut self, tokens: Tokens<(K, V)>, worker: &mut Worker<Window<K, V, A>, Self>) -> Outcome {
        tokens.take_timed(
            #[inline(always)]
            |times, pairs| self.add(times, pairs, worker),
        )
    }

    fn watermark(&mut self, worker: &mut Worker<Window<K, V, A>, Self>) -> Outcome<Timestamp> {
        self.send_ended(worker.op.watermark(), worker);
        Ok(worker.op.watermark())
    }

    #[cold]
    fn release(&mut self, worker: &mut Worker<Window<K, V, A>, Self>) -> Outcome {
        self.send_ended(Timestamp::MAX, worker);
        Ok(())
    }
}
