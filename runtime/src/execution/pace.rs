//! Keeps batching from delaying tokens, by timing it.

use std::time::Duration;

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
        let now = fiber::busy_time();
        let taken = now.saturating_sub(std::mem::replace(&mut self.lap_start, now));
        let fitting = handled as u128 * Self::LAP.as_nanos() / taken.as_nanos().max(1);
        // A power of two, so that small changes in timing do not resize the batch.
        self.tokens = (1 << fitting.clamp(1, self.tokens as u128 * 2).ilog2()).min(self.most);
    }
}

/// Tells a worker that never runs dry when to let go of what it holds back.
#[derive(Default)]
pub struct Linger {
    since: Duration,
}

impl Linger {
    const LIMIT: Duration = Duration::from_millis(2);

    /// Whether the time is up, in which case it starts again.
    pub fn is_over(&mut self) -> bool {
        let now = fiber::busy_time();
        let over = now > self.since + Self::LIMIT;
        if over {
            self.since = now;
        }
        over
    }
}
