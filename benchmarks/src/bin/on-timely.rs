//! The jobs on timely dataflow, with two workers.

use std::hash::{BuildHasher, Hash};

use benchmarks::*;
use compact_str::CompactString;
use foldhash::HashMap;
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::{Filter, Map, ToStream};
use timely::worker::Worker;
use timely::{CommunicationConfig, Config, ExchangeData};

fn route(key: &impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(key)
}

fn sink<D: 'static>(stream: StreamVec<'_, i64, D>, add: impl Fn(&mut Tally, D) + 'static) {
    let mut tally = Tally::default();
    stream.sink(Pipeline, "sink", move |(input, _)| {
        input.for_each(|_, data| data.drain(..).for_each(|row| add(&mut tally, row)));
    });
}

fn running_count<K: ExchangeData + Hash + Eq + Clone>(keys: StreamVec<'_, i64, K>) {
    let counts = keys.unary(Exchange::new(route), "count", |_, _| {
        let mut counts = HashMap::<K, u64>::default();
        move |input, output| {
            input.for_each(|time, data| {
                output.session(&time).give_iterator(data.drain(..).map(|key: K| {
                    let count = match counts.get_mut(&key) {
                        Some(count) => count,
                        None => counts.entry(key.clone()).or_default(),
                    };
                    *count += 1;
                    (key, *count)
                }));
            });
        }
    });
    sink(counts, |tally, (_, count): (K, u64)| tally.add(count));
}

/// Sums values by key at the end of the input, after `pact` has placed the rows.
fn totals<'s, P>(rows: StreamVec<'s, i64, (String, u64)>, pact: P) -> StreamVec<'s, i64, (String, u64)>
where
    P: timely::dataflow::channels::pact::ParallelizationContract<i64, Vec<(String, u64)>>,
{
    rows.unary_frontier(pact, "totals", |capability, _| {
        let mut capability = Some(capability);
        let mut totals = HashMap::<String, u64>::default();
        move |(input, frontier), output| {
            input.for_each(|_, data| {
                data.drain(..).for_each(|(word, n)| *totals.entry(word).or_default() += n);
            });
            if let Some(end) = capability.take_if(|_| frontier.is_empty()) {
                output.session(&end).give_iterator(totals.drain());
            }
        }
    })
}

/// Splits lines straight into the output buffer, which is faster than `flat_map` over a `Vec`.
fn words<W: for<'a> From<&'a str> + 'static>(lines: StreamVec<'_, i64, String>) -> StreamVec<'_, i64, W> {
    lines.unary(Pipeline, "words", |_, _| {
        |input, output| {
            input.for_each(|time, data| {
                let mut session = output.session(&time);
                for line in data.drain(..) {
                    session.give_iterator(line.split_ascii_whitespace().map(W::from));
                }
            });
        }
    })
}

fn build(worker: &mut Worker, args: &Args) {
    let (index, parts) = (worker.index(), worker.peers());
    worker.dataflow::<i64, _, _>(|scope| {
        let numbers = || share(args.records(), index, parts);
        let text = || lines(args.path(), index, parts).to_stream(scope);
        match args.job() {
            "keyed-count" => {
                let keys = args.keys();
                running_count(numbers().map(move |i| key(i, keys)).to_stream(scope));
            }
            "wordcount" => running_count(words::<String>(text())),
            "wordcount-compact" => running_count(words::<CompactString>(text())),
            "word-totals" => {
                let ones = words::<String>(text()).map(|word| (word, 1));
                let all = totals(totals(ones, Pipeline), Exchange::new(|row: &(String, u64)| route(&row.0)));
                sink(all, |tally, (_, total)| tally.add_square(total));
            }
            "chain" => {
                let kept = numbers().to_stream(scope).map(mix).map(|x| x >> 3).filter(|x| x % 16 != 0);
                sink(kept.map(|x| x ^ 0x55).map(|x| x + 1), Tally::add);
            }
            job => panic!("no job named {job}"),
        }
    });
}

fn main() {
    let mut config = Config::process(2);
    if let Some(process) = process() {
        config.communication = CommunicationConfig::Cluster {
            threads: 1,
            process,
            addresses: vec!["127.0.0.1:21010".into(), "127.0.0.1:21011".into()],
            report: false,
            zerocopy: false,
        };
    }
    let args = Args::from_env();
    drop(timely::execute(config, move |worker| build(worker, &args)).expect("timely starts"));
    Tally::print_total();
}
