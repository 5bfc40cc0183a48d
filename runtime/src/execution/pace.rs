//! Keeps batching from delaying tokens, by timing it.

use std::time::{Duration, Instant};

use super::fiber;

/// How many tokens to handle before looking up.
///
/// Cheap tokens go in thousands, so that looking up costs nothing. Costly ones go one by one, so
/// that their results are not held back and the job can stop between them.
pub struct Pace {
    tokens: usize,
    most: usize,
    lap_start: Duration,
}

impl Pace {
    const LAP: Duration = Duration::from_micros(500);

    pub fn up_to(most: usize) -> Self {
        Self { tokens: 1, most: most.max(1), lap_start: fiber::busy_time() }
    }

    #[inline(always)]
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Notes that `handled` tokens took the time since the last lap.
    pub fn lap(&mut self, handled: usize) {
        if self.most == 1 {
            return;
        }
        let now = fiber::busy_time();
        let taken = now.saturating_sub(std::mem::replace(&mut self.lap_start, now));
        let fitting = handled as u64 * Self::LAP.as_nanos() as u64 / (taken.as_nanos() as u64).max(1);
        // A power of two, so that small changes in timing do not resize the batch.
        self.tokens = (1 << fitting.clamp(1, self.tokens as u64 * 2).ilog2()).min(self.most);
    }
}

/// Tells a worker that never runs dry when to let go of what it holds back.
pub struct Linger {
    since: Duration,
    limit: Duration,
}

impl Linger {
    const LONGEST: Duration = Duration::from_millis(2);

    pub fn of_tokens() -> Self {
        Self { since: Duration::ZERO, limit: Self::LONGEST }
    }

    /// State piles up behind a watermark, and falls out of the cache, so a worker gives its own often.
    pub fn of_own_watermark() -> Self {
        Self { since: Duration::ZERO, limit: Duration::from_micros(50) }
    }

    /// To send on a watermark that waits behind batches cuts short the batch of every recipient.
    pub fn of_waiting_watermark(recipients: usize) -> Self {
        Self { since: Duration::ZERO, limit: Self::LONGEST / 16 * recipients.clamp(2, 16) as u32 }
    }

    /// Whether the time is up, in which case it starts again.
    pub fn is_over(&mut self) -> bool {
        let now = fiber::busy_time();
        let over = now > self.since + self.limit;
        if over {
            self.since = now;
        }
        over
    }
}

/// Keeps a receiver from snatching tokens one by one from a sender that hands them over so.
///
/// Each snatch takes the channel's memory away from the sender's core, which then sends at about
/// half its speed. So while tokens come at over a million a second, the receiver lets them gather.
pub struct Gathering {
    last_taken: Instant,
    until: Option<Instant>,
}

impl Gathering {
    const PAUSE: Duration = Duration::from_micros(40);

    pub fn new() -> Self {
        Self { last_taken: Instant::now(), until: None }
    }

    /// Notes that a batch of this many tokens was all that the sender had.
    pub fn took(&mut self, tokens: usize) {
        let now = Instant::now();
        let is_fast =
            now - std::mem::replace(&mut self.last_taken, now) < Duration::from_micros(tokens as u64);
        self.until = is_fast.then(|| now + Self::PAUSE);
    }

    /// It is far shorter than any sleep, so the thread runs its other workers or spins.
    pub fn pause(&mut self) {
        let Some(until) = self.until.take() else { return };
        while Instant::now() < until {
            fiber::share_thread();
        }
    }
}
