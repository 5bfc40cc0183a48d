use std::time::Duration;

use crate::prelude::*;

defoperation! {
    /// Emits the time at even intervals, without end.
    pub Ticks {
        out tick: Timestamp;
        strategy PartitionedSource;
        config { period: Duration }
        /// The last tick.
        initial_state: Option<Timestamp> = None;
        resource: Timestamp = Timestamp::MIN;

        fn partitions() -> Partitions {
            if config().period < Duration::from_micros(1) {
                return Err("the period of ticks is at least a microsecond");
            }
            Partitions::InSequence(vec!["ticks".to_owned()])
        }

        fn read(_: &str) -> Flow {
            let now = Timestamp::now();
            let due = state().map_or(now, |last| last + config().period);
            if due > now {
                return Flow::Waiting(due.since(now));
            }
            (state(), resource()) = (Some(due), due);
            at_time(due, due) ~> tick;
            Flow::More
        }

        fn watermark() -> Timestamp {
            if resource() == Timestamp::MIN { resource() } else { resource() + config().period }
        }
    }
}

/// The `ticks` operator.
pub trait TicksExt {
    /// Emits the time now, and again after each `period`, as the value and as its event time.
    /// A job that is behind gets the ticks that it missed.
    fn ticks(&self, period: Duration) -> Node<Ticks>;
}

impl TicksExt for Workflow {
    fn ticks(&self, period: Duration) -> Node<Ticks> {
        self.node(Ticks::new(period))
    }
}
