//! What a task sleeps on when it has nothing to do.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::task::{Poll, Wake};

use futures_util::future::select;
use futures_util::task::AtomicWaker;

use super::fiber;
use crate::time::{self, Timestamp};

/// A ring is remembered, since the task may be waiting for something else when it comes.
pub struct Alarm {
    rung: AtomicBool,
    sleeper: AtomicWaker,
    due: AtomicI64,
}

impl Alarm {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { rung: false.into(), sleeper: AtomicWaker::new(), due: i64::MAX.into() })
    }

    /// Ends the next sleep by this time.
    pub fn ring_by(&self, time: Timestamp) {
        self.due.fetch_min(time.as_micros(), SeqCst);
    }

    pub fn sleep(&self) {
        let rung = poll_fn(|context| {
            self.sleeper.register(context.waker());
            if self.rung.swap(false, SeqCst) { Poll::Ready(()) } else { Poll::Pending }
        });
        match Timestamp::from_micros(self.due.swap(i64::MAX, SeqCst)) {
            Timestamp::MAX => fiber::wait(rung),
            due => drop(fiber::wait(select(pin!(rung), pin!(time::sleep(due.since(Timestamp::now())))))),
        }
        // Waking a thread costs a system call, which a task that is awake does not need.
        self.sleeper.take();
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.rung.store(true, SeqCst);
        self.sleeper.wake();
    }
}
