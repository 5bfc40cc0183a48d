//! Bounded channels into a worker: one first-in, first-out lane from each sender.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::{Mutex, MutexGuard};

use super::batch::Batch;
use super::exchange::{Arrivals, Refund};
use super::pace::Gathering;
use super::task;
use crate::token::Data;

/// What travels in a lane. Data and marks keep their order.
pub enum Message<T> {
    Tokens(Batch<T>),
    /// A batch from another process. The receiver decodes it, so that its own thread allocates.
    Encoded(Vec<u8>),
    /// The sender has sent all it ever will.
    End,
}

struct Lane<T> {
    messages: VecDeque<Message<T>>,
    bytes: usize,
    /// Emptied batches, on their way back to the sender.
    spares: Vec<Batch<T>>,
    waiting_sender: Option<Waker>,
    /// Whether its sender hands over each token on its own.
    eager: bool,
    /// For a sender in another process, the way to give it credit again.
    refund: Option<Refund>,
}

struct Lanes<T> {
    lanes: Vec<Lane<T>>,
    /// The lanes that hold a message, in the order of their turns.
    ready: VecDeque<usize>,
    waiting_receiver: Option<Waker>,
    receiver_gone: bool,
}

/// The lanes into one worker.
pub struct Inbox<T> {
    state: Mutex<Lanes<T>>,
    batch_size: usize,
    lane_size: usize,
}

/// The receiver has gone, as it does when its job has stopped.
pub struct Gone;

impl<T: Data> Inbox<T> {
    pub fn new(batch_size: usize, lane_size: usize) -> Arc<Self> {
        let lanes =
            Lanes { lanes: Vec::new(), ready: VecDeque::new(), waiting_receiver: None, receiver_gone: false };
        Arc::new(Self { state: Mutex::new(lanes), batch_size, lane_size })
    }

    /// Opens a lane. An `eager` sender hands over each token on its own.
    pub fn sender(self: &Arc<Self>, eager: bool) -> Sender<T> {
        self.open_lane(eager, None)
    }

    /// Opens a lane for a sender in another process.
    pub fn remote_sender(self: &Arc<Self>, refund: Refund) -> Box<dyn Arrivals> {
        Box::new(self.open_lane(false, Some(refund)))
    }

    fn open_lane(self: &Arc<Self>, eager: bool, refund: Option<Refund>) -> Sender<T> {
        let lanes = &mut self.state.lock().lanes;
        lanes.push(Lane {
            messages: VecDeque::new(),
            bytes: 0,
            spares: Vec::new(),
            waiting_sender: None,
            eager,
            refund,
        });
        Sender { inbox: self.clone(), lane: lanes.len() - 1 }
    }

    /// The receiving end, which ends once this many senders have.
    pub fn receiver(self: &Arc<Self>, senders: usize) -> Receiver<T> {
        Receiver {
            inbox: self.clone(),
            open_lanes: senders,
            batch: Batch::default(),
            lane: None,
            gathering: Gathering::new(),
        }
    }
}

pub struct Sender<T> {
    inbox: Arc<Inbox<T>>,
    lane: usize,
}

impl<T: Data> Sender<T> {
    /// Empties `batch` into the lane, once there is room.
    pub async fn send(&mut self, batch: &mut Batch<T>) -> Result<(), Gone> {
        poll_fn(|context| {
            let mut state = self.inbox.state.lock();
            if state.receiver_gone {
                return Poll::Ready(Err(Gone));
            }
            let lane = &mut state.lanes[self.lane];
            if lane.bytes >= self.inbox.lane_size {
                lane.waiting_sender = Some(context.waker().clone());
                return Poll::Pending;
            }
            lane.bytes += batch.bytes();
            match lane.messages.back_mut() {
                // Small batches that pile up are joined, so a busy receiver gets large ones.
                Some(Message::Tokens(last)) if last.bytes() + batch.bytes() <= self.inbox.batch_size => {
                    last.append(batch);
                }
                // One copy into memory that another core has read is cheaper than filling it value
                // by value, so the sender keeps its own batch.
                _ => {
                    let mut copy = lane.spares.pop().unwrap_or_default();
                    MutexGuard::unlocked(&mut state, || copy.append(batch));
                    self.enqueue(state, Message::Tokens(copy));
                }
            }
            Poll::Ready(Ok(()))
        })
        .await
    }

    pub fn end(&mut self) {
        self.enqueue(self.inbox.state.lock(), Message::End);
    }

    fn enqueue(&self, mut state: MutexGuard<Lanes<T>>, message: Message<T>) {
        if state.lanes[self.lane].messages.is_empty() {
            state.ready.push_back(self.lane);
        }
        state.lanes[self.lane].messages.push_back(message);
        let receiver = state.waiting_receiver.take();
        drop(state);
        receiver.into_iter().for_each(Waker::wake);
    }
}

impl<T: Data> Arrivals for Sender<T> {
    // The sender's credit has made sure of room.
    fn arrive(&self, batch: Option<Vec<u8>>) {
        self.enqueue(self.inbox.state.lock(), batch.map_or(Message::End, Message::Encoded));
    }
}

/// What a receiver found.
pub enum Received<'a, T> {
    Tokens(&'a mut Batch<T>),
    /// Nothing yet.
    Dry,
    /// Every lane has ended.
    End,
}

pub struct Receiver<T> {
    inbox: Arc<Inbox<T>>,
    open_lanes: usize,
    /// The batch that was received last, and the lane to which it goes back.
    batch: Batch<T>,
    lane: Option<usize>,
    gathering: Gathering,
}

impl<T: Data> Receiver<T> {
    /// Takes a batch from the lane whose turn it is. The caller empties it.
    pub fn receive(&mut self) -> Received<'_, T> {
        self.gathering.pause();
        let mut state = self.inbox.state.lock();
        if let Some(lane) = self.lane.take() {
            state.lanes[lane].spares.push(std::mem::take(&mut self.batch));
        }
        while let Some(turn) = state.ready.pop_front() {
            let Lanes { lanes, ready, .. } = &mut *state;
            let lane = &mut lanes[turn];
            let message = lane.messages.pop_front().expect("a ready lane holds a message");
            if !lane.messages.is_empty() {
                ready.push_back(turn);
            }
            match message {
                Message::End => self.open_lanes -= 1,
                Message::Encoded(bytes) => {
                    lane.refund.iter_mut().for_each(|refund| refund.taken(&bytes));
                    drop(state);
                    self.batch = Batch::decode(&bytes).unwrap_or_else(|error| task::fail(error));
                    return Received::Tokens(&mut self.batch);
                }
                Message::Tokens(batch) => {
                    lane.bytes -= batch.bytes();
                    let snatched = lane.eager && ready.is_empty();
                    // Waking a sender costs a system call, so it waits until there is real room.
                    let sender = lane.waiting_sender.take_if(|_| lane.bytes <= self.inbox.lane_size / 2);
                    drop(state);
                    sender.into_iter().for_each(Waker::wake);
                    if snatched {
                        self.gathering.took(batch.len());
                    }
                    batch.prefetch_contents();
                    (self.batch, self.lane) = (batch, Some(turn));
                    return Received::Tokens(&mut self.batch);
                }
            }
        }
        if self.open_lanes == 0 { Received::End } else { Received::Dry }
    }

    /// Waits until some lane holds a message.
    pub async fn ready(&mut self) {
        poll_fn(|context| {
            let mut state = self.inbox.state.lock();
            if !state.ready.is_empty() {
                return Poll::Ready(());
            }
            state.waiting_receiver = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let mut state = self.inbox.state.lock();
        state.receiver_gone = true;
        state.lanes.iter_mut().filter_map(|lane| lane.waiting_sender.take()).for_each(Waker::wake);
    }
}
