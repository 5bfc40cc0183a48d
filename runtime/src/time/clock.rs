//! The clock of this thread: the real one, or one that a test controls.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::Timestamp;

thread_local! {
    static CONTROLLED: RefCell<Option<Controlled>> = const { RefCell::new(None) };
}

struct Controlled {
    now: Timestamp,
    /// Those who wait for the simulator to move the clock. With none, sleeping takes real time.
    sleepers: Option<Vec<(Timestamp, Waker)>>,
}

pub fn now() -> Timestamp {
    CONTROLLED
        .with_borrow(|clock| clock.as_ref().map_or_else(|| jiff::Timestamp::now().into(), |clock| clock.now))
}

/// Waits this long, under any executor. In the simulator it takes no real time.
pub async fn sleep(duration: Duration) {
    if CONTROLLED.with_borrow(|clock| clock.as_ref().is_none_or(|clock| clock.sleepers.is_none())) {
        // Much longer, and the timer's own arithmetic overflows.
        return futures_timer::Delay::new(duration.min(Duration::from_secs(1 << 30))).await;
    }
    let until = now() + duration;
    poll_fn(|context| {
        CONTROLLED.with_borrow_mut(|clock| match clock {
            Some(Controlled { now, sleepers: Some(sleepers) }) if *now < until => {
                sleepers.push((until, context.waker().clone()));
                Poll::Pending
            }
            _ => Poll::Ready(()),
        })
    })
    .await;
}

/// Controls this thread's clock until it is dropped.
pub struct Control(Option<Controlled>);

impl Control {
    pub fn frozen(now: Timestamp) -> Self {
        Self(CONTROLLED.replace(Some(Controlled { now, sleepers: None })))
    }

    pub fn simulated() -> Self {
        Self(
            CONTROLLED
                .replace(Some(Controlled { now: Timestamp::from_micros(0), sleepers: Some(Vec::new()) })),
        )
    }

    /// Moves on to the end of the shortest sleep, and tells whether anyone slept.
    pub fn skip_ahead(&self) -> bool {
        let woken = CONTROLLED.with_borrow_mut(|clock| {
            let Controlled { now, sleepers } = clock.as_mut()?;
            *now = sleepers.as_ref()?.iter().map(|(until, _)| *until).min()?;
            Some(Vec::from_iter(sleepers.as_mut()?.extract_if(.., |(until, _)| until <= now)))
        });
        woken.map(|woken| woken.into_iter().for_each(|(_, waker)| waker.wake())).is_some()
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        CONTROLLED.set(self.0.take());
    }
}
