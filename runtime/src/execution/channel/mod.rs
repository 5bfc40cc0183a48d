//! Bounded channels into a worker: one first-in, first-out lane from each sender.

mod receiver;
mod sender;

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
pub use receiver::{Received, Receiver};
pub use sender::Sender;

use super::batch::Batch;
use super::exchange::{Arrivals, Refund};
use super::junction::LanePlan;
use super::mark::Mark;
use crate::token::Data;

/// A lane that takes turns is this many times larger, so that its sender can work a turn ahead.
const ROOM_FOR_TURNS: usize = 4;

/// What travels in a lane. Data and marks keep their order.
enum Message<T> {
    Tokens(Batch<T>),
    /// A batch from another process. The receiver decodes it, so that its own thread allocates.
    Encoded(Vec<u8>),
    Mark(Mark),
}

struct Lane<T> {
    messages: VecDeque<Message<T>>,
    bytes: usize,
    size: usize,
    /// Emptied batches, on their way back to the sender.
    spares: Vec<Batch<T>>,
    waiting_sender: Option<Waker>,
    /// Whether its sender hands over each token on its own.
    eager: bool,
    /// For a sender in another process, the way to give it credit again.
    refund: Option<Refund>,
}

impl<T> Lane<T> {
    fn next_mark(&self) -> Option<Mark> {
        if let Some(Message::Mark(mark)) = self.messages.front() { Some(*mark) } else { None }
    }
}

struct Lanes<T> {
    lanes: Vec<Lane<T>>,
    /// The lanes that hold a message, in the order in which they are served.
    ready: VecDeque<usize>,
    waiting_receiver: Option<Waker>,
    receiver_gone: bool,
}

/// The lanes into one worker.
pub struct Inbox<T> {
    state: Mutex<Lanes<T>>,
    plans: Vec<LanePlan>,
    batch_size: usize,
}

impl LanePlan {
    /// The bytes that it holds, where a plain lane holds `lane_size`.
    pub fn size(&self, lane_size: usize) -> usize {
        lane_size.saturating_mul(if self.turns.is_some() { ROOM_FOR_TURNS } else { 1 })
    }
}

impl<T: Data> Inbox<T> {
    pub fn new(plans: Vec<LanePlan>, batch_size: usize, lane_size: usize) -> Arc<Self> {
        let lane = |plan: &LanePlan| Lane {
            messages: VecDeque::new(),
            bytes: 0,
            size: plan.size(lane_size),
            spares: Vec::new(),
            waiting_sender: None,
            eager: false,
            refund: None,
        };
        let lanes = plans.iter().map(lane).collect();
        let lanes = Lanes { lanes, ready: VecDeque::new(), waiting_receiver: None, receiver_gone: false };
        Arc::new(Self { state: Mutex::new(lanes), plans, batch_size })
    }

    /// The sending end of a lane. An `eager` sender hands over each token on its own.
    pub fn sender(self: &Arc<Self>, lane: usize, eager: bool) -> Sender<T> {
        self.state.lock().lanes[lane].eager = eager;
        Sender { inbox: self.clone(), lane }
    }

    /// The sending end of a lane that is filled from another process.
    pub fn remote_sender(self: &Arc<Self>, lane: usize, refund: Refund) -> Box<dyn Arrivals> {
        self.state.lock().lanes[lane].refund = Some(refund);
        Box::new(self.sender(lane, false))
    }
}
