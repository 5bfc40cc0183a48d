//! `skew balance` prints the busiest worker's share of ten million Zipf keys under each strategy.
//! `skew hot STRATEGY` runs a costly total on two threads, where one key has 90% of the records.

use std::hint::black_box;
use std::sync::Arc;

use benchmarks::{key, mix};
use pondskater::Outcome;
use pondskater::prelude::*;

const KEYS: usize = 100_000;
const RECORDS: u64 = 10_000_000;

defoperation! {
    /// Counts each key's values, at a price, and tells how many each worker was given.
    Load {
        in value: u64;
        out load: (usize, u64);
        config { rounds: u32 }
        initial_state: u64 = 0;
        resource: u64 = 0;

        fn key(value: &u64) -> u64 {
            *value
        }

        fn react(value: u64) {
            black_box((0..config().rounds).fold(value, |hash, _| mix(hash)));
            state() <~ state() + 1;
            resource() += 1;
        }

        fn merge(other: u64) {
            state() <~ state() + other;
        }

        fn flush() {
            (part().index, std::mem::take(&mut resource())) ~> load;
        }
    }
}

/// The most that one worker got of `records` keys, which five senders share.
fn busiest(
    strategy: ReductionStrategy,
    workers: usize,
    rounds: u32,
    records: u64,
    key_of: impl Fn(u64) -> u64 + Clone + Send + Sync + 'static,
) -> Outcome<u64> {
    let (loads, senders) = (Collector::new(), workers.min(5));
    let keys = move |part: Part| {
        (part.index as u64..records)
            .step_by(senders)
            .take_while(move |_| part.index < senders)
            .map(key_of.clone())
    };
    workflow! { parallel_source(keys) ~> node(Load::new(rounds), with: strategy) ~> keyed_reduce(|a, b| a + b) ~> collect(&loads) }
        .run_with(Settings::on_threads(workers))?;
    let loads = Vec::from_iter(loads.take().into_iter().map(|(_, load)| load));
    assert_eq!(loads.iter().sum::<u64>(), records);
    Ok(loads.into_iter().max().unwrap_or(0))
}

fn zipf(exponent: f64) -> impl Fn(u64) -> u64 + Clone + Send + Sync {
    let mut total = 0.0;
    let below = Arc::<[f64]>::from_iter((1..=KEYS).map(|rank| {
        total += (rank as f64).powf(-exponent);
        total
    }));
    move |record| below.partition_point(|&sum| sum < mix(record) as f64 / u64::MAX as f64 * total) as u64
}

fn main() -> Outcome {
    if let Some(strategy) = std::env::args().nth(2) {
        let hot = |record| if key(record, 10) > 0 { 0 } else { key(record + 1, 1000) };
        return busiest(strategy.parse()?, 2, 500, 1_000_000, hot).map(drop);
    }
    for exponent in [1.0, 1.5, 2.0] {
        for workers in [5, 10, 20, 50, 100] {
            for &strategy in
                ReductionStrategy::ALL.iter().filter(|&&strategy| strategy != ReductionStrategy::TwoStage)
            {
                let share = busiest(strategy, workers, 0, RECORDS, zipf(exponent))? as f64 / RECORDS as f64;
                println!("{exponent} {workers} {} {share}", strategy.name());
            }
        }
    }
    Ok(())
}
