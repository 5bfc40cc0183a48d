//! How long a record takes to cross a keyed workflow of three nodes, at 100,000 records a second.

use std::time::{Duration, Instant};

use benchmarks::key;
use pondskater::prelude::*;

const RECORDS: u64 = 500_000;
const INTERVAL: Duration = Duration::from_micros(10);

defoperation! {
    /// Counts by key, and passes on when the record was due.
    Count {
        in record: (u64, Duration);
        out due: Duration;
        strategy KeyedState;
        initial_state: u64 = 0;

        fn key(record: &(u64, Duration)) -> u64 {
            record.0
        }

        fn react(record: (u64, Duration)) {
            state() <~ state() + 1;
            record.1 ~> due;
        }
    }

    Arrive {
        in due: Duration;
        out delays: Vec<Duration>;
        strategy SingleWorker;
        config { start: Instant }
        initial_state: Vec<Duration> = Vec::with_capacity(RECORDS as usize);

        fn react(due: Duration) {
            state().push(config().start.elapsed() - due);
        }

        fn finish() {
            std::mem::take(&mut state()) ~> delays;
        }
    }
}

fn main() -> pondskater::Result<()> {
    let ((feeder, records), delays, start) = (feed(), Collector::new(), Instant::now());
    let job = workflow! { receive(records) ~> node(Count) ~> node(Arrive::new(start)) ~> collect(&delays) }
        .start()?;
    // A delay counts from when a record was due, so a sender that is held up hides nothing.
    let first_due = start.elapsed() + Duration::from_millis(50);
    for i in 0..RECORDS {
        let due = first_due + INTERVAL * i as u32;
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        feeder.send((key(i, 1000), due))?;
    }
    drop(feeder);
    job.wait()?;
    let mut delays = delays.take().concat();
    delays.sort();
    let percentile = |percent: usize| delays[(delays.len() - 1) * percent / 100].as_secs_f64() * 1e3;
    println!("median {:.2} ms, 99th percentile {:.2} ms", percentile(50), percentile(99));
    Ok(())
}
