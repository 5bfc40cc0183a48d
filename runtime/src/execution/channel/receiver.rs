//! The receiving end of an inbox.

use std::sync::Arc;
use std::task::Waker;

use super::{Inbox, Lanes, Message};
use crate::execution::alarm::Alarm;
use crate::execution::batch::Batch;
use crate::execution::junction::Junction;
use crate::execution::mark::Mark;
use crate::execution::pace::Gathering;
use crate::execution::task;
use crate::time::Timestamp;
use crate::token::Data;

/// What a receiver found.
pub enum Received<'a, T> {
    Tokens(&'a mut Batch<T>),
    /// What the lanes' marks add up to.
    Mark(Mark),
    /// Nothing yet. The alarm rings when there may be more.
    Dry,
}

pub struct Receiver<T> {
    inbox: Arc<Inbox<T>>,
    junction: Junction,
    /// The batch that was received last, and the lane to which it goes back.
    batch: Batch<T>,
    lane: Option<usize>,
    gathering: Gathering,
}

impl<T: Data> Inbox<T> {
    pub fn receiver(self: &Arc<Self>) -> Receiver<T> {
        Receiver {
            inbox: self.clone(),
            junction: Junction::new(&self.plans, self.batch_size),
            batch: Batch::default(),
            lane: None,
            gathering: Gathering::new(),
        }
    }
}

impl<T: Data> Receiver<T> {
    pub fn takes_barriers(&self) -> bool {
        self.junction.takes_barriers()
    }

    pub fn ended_ports(&self) -> u64 {
        self.junction.ended_ports
    }

    /// Takes what comes next. The caller empties a batch.
    pub fn receive(&mut self, alarm: &Arc<Alarm>) -> Received<'_, T> {
        self.gathering.pause();
        let mut state = self.inbox.state.lock();
        if let Some(lane) = self.lane.take() {
            state.lanes[lane].spares.push(std::mem::take(&mut self.batch));
        }
        loop {
            if self.junction.release() {
                return Received::Mark(Mark::Barrier);
            }
            let Lanes { lanes, ready, .. } = &mut *state;
            let admitted = ready.iter().position(|&lane| self.junction.admits(lane, lanes[lane].next_mark()));
            let Some(number) = admitted.and_then(|at| ready.remove(at)) else { break };
            let lane = &mut lanes[number];
            let message = lane.messages.pop_front().expect("a ready lane holds a message");
            if !lane.messages.is_empty() {
                ready.push_back(number);
            }
            match message {
                Message::Mark(mark) => {
                    if let Some(mark) = self.junction.took_mark(number, mark) {
                        return Received::Mark(mark);
                    }
                }
                Message::Encoded(bytes) => {
                    lane.refund.iter_mut().for_each(|refund| refund.taken(&bytes));
                    drop(state);
                    self.junction.took_tokens(number, bytes.len());
                    self.batch = Batch::decode(&bytes).unwrap_or_else(|error| task::fail(error));
                    return Received::Tokens(&mut self.batch);
                }
                Message::Tokens(batch) => {
                    lane.bytes -= batch.bytes();
                    let snatched = lane.eager && ready.is_empty();
                    // Waking a sender costs a system call, so it waits until there is real room.
                    let sender = lane.waiting_sender.take_if(|_| lane.bytes <= lane.size / 2);
                    drop(state);
                    sender.into_iter().for_each(Waker::wake);
                    if snatched {
                        self.gathering.took(batch.len());
                    }
                    self.junction.took_tokens(number, batch.bytes());
                    batch.prefetch_contents();
                    (self.batch, self.lane) = (batch, Some(number));
                    return Received::Tokens(&mut self.batch);
                }
            }
        }
        if self.junction.has_ended() {
            return Received::Mark(Mark::End);
        }
        let next_look = self.junction.stall(state.ready.iter().copied(), Timestamp::now);
        next_look.into_iter().for_each(|time| alarm.ring_by(time));
        state.waiting_receiver = Some(alarm.clone().into());
        Received::Dry
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let mut state = self.inbox.state.lock();
        state.receiver_gone = true;
        state.lanes.iter_mut().filter_map(|lane| lane.waiting_sender.take()).for_each(Waker::wake);
    }
}
