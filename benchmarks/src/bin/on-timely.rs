//! The jobs on timely dataflow, with two workers.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use benchmarks::*;
use compact_str::CompactString;
use foldhash::HashMap;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::vec::{Filter, Map, ToStream};
use timely::dataflow::operators::{Input, Operator, Probe};
use timely::dataflow::{ProbeHandle, StreamVec};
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

/// Sliding windows written by hand as one-second panes: timely has no windows of its own.
fn sliding_sum(worker: &mut Worker, records: u64, keys: u64) {
    let probe = ProbeHandle::new();
    let mut input = worker.dataflow::<i64, _, _>(|scope| {
        let (input, readings) = scope.new_input::<Vec<(u64, i64, u64)>>();
        let by_key = Exchange::new(|row: &(u64, i64, u64)| route(&row.0));
        let sums = readings.unary_frontier(by_key, "windows", |capability, _| {
            let mut capability = Some(capability.delayed(&0));
            let mut panes = BTreeMap::<i64, HashMap<u64, u64>>::new();
            let mut next = 0;
            move |(input, frontier), output| {
                input.for_each(|_, data| {
                    let Some(&(_, time, _)) = data.first() else { return };
                    let pane = panes.entry(time / SLIDE_MS).or_default();
                    data.drain(..).for_each(|(key, _, value)| *pane.entry(key).or_default() += value);
                });
                let Some(held) = capability.as_mut() else { return };
                while !panes.is_empty() && !frontier.less_equal(&next) {
                    let first = next + 1 - WINDOW_MS / SLIDE_MS;
                    let mut window = HashMap::<u64, u64>::default();
                    for (key, sum) in panes.range(first..=next).flat_map(|(_, pane)| pane) {
                        *window.entry(*key).or_default() += sum;
                    }
                    output.session(held).give_iterator(window.into_iter());
                    panes.remove(&first);
                    next += 1;
                    held.downgrade(&next);
                }
                capability.take_if(|_| frontier.is_empty());
            }
        });
        sink(sums.probe_with(&probe), |tally, (_, sum): (u64, u64)| tally.add_square(sum));
        input
    });
    for row in share(records, worker.index(), worker.peers()).map(|i| reading(i, keys)) {
        let pane = row.1 / SLIDE_MS;
        if pane > *input.time() {
            input.advance_to(pane);
            worker.step_while(|| probe.less_than(&(pane - 1)));
        }
        input.send(row);
    }
}

fn join<'s>(left: StreamVec<'s, i64, (u64, u64)>, right: StreamVec<'s, i64, (u64, u64)>) {
    let by_key = || Exchange::new(|row: &(u64, u64)| route(&row.0));
    let pairs = left.binary(right, by_key(), by_key(), "join", |_, _| {
        let mut seen = HashMap::<u64, (Vec<u64>, Vec<u64>)>::default();
        move |lefts, rights, output| {
            lefts.for_each(|time, data| {
                let mut session = output.session(&time);
                for (key, value) in data.drain(..) {
                    let (own, other) = seen.entry(key).or_default();
                    session.give_iterator(other.iter().map(|&partner| (value, partner)));
                    own.push(value);
                }
            });
            rights.for_each(|time, data| {
                let mut session = output.session(&time);
                for (key, value) in data.drain(..) {
                    let (other, own) = seen.entry(key).or_default();
                    session.give_iterator(other.iter().map(|&partner| (partner, value)));
                    own.push(value);
                }
            });
        }
    });
    sink(pairs, |tally, (left, right): (u64, u64)| tally.add(left.wrapping_mul(right)));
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
    if args.job() == "sliding-sum" {
        return sliding_sum(worker, args.records(), args.keys());
    }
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
            "join" => {
                let records = args.records();
                let side = |left| numbers().map(move |i| join_row(i, records, left)).to_stream(scope);
                join(side(true), side(false));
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
