//! Holds a source to the job's rate.

use std::time::Duration;

use crate::operation::Part;
use crate::time::Timestamp;

/// A source that has fallen further behind than this does not make up for it with a burst.
const SLACK: Duration = Duration::from_millis(50);

pub struct Throttle {
    /// This worker's share, in records a second.
    rate: Option<f64>,
    since: Timestamp,
    records: u64,
}

impl Throttle {
    pub fn new(part: &Part) -> Self {
        let rate = part.settings().rate.map(|rate| rate as f64 / part.count as f64);
        Self { rate, since: Timestamp::MIN, records: 0 }
    }

    pub fn read(&mut self, records: u64) {
        self.records += records;
    }

    /// The time before which it may read no more, if that is still to come.
    pub fn closed_until(&mut self) -> Option<Timestamp> {
        let due = self.since + Duration::from_secs_f64(self.records as f64 / self.rate?);
        let now = Timestamp::now();
        if due + SLACK < now {
            (self.since, self.records) = (now, 0);
        }
        (due > now).then_some(due)
    }
}
