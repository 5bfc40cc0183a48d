//! Sources, steps with no state, and the strategies that spread them.

use std::collections::BTreeMap;

use benchmarks::operations::Tally;
use benchmarks::{key, mix};
use pondskater::Outcome;
use pondskater::graph::Output;
use pondskater::prelude::*;

use crate::Job;

/// Builds a job on the numbers below `size`, and tallies what it gives.
fn on_numbers(size: u64, build: impl FnOnce(Output<u64>) -> Output<u64>) -> Workflow {
    tallied(|workflow| build(workflow.parallel_source(move |part| part.share(0..size)).as_output()))
}

fn tallied(build: impl FnOnce(&Workflow) -> Output<u64>) -> Workflow {
    let workflow = Workflow::new();
    build(&workflow).node(Tally::new(|number| number)).results();
    workflow
}

/// About 0.2 µs of work.
fn churn(number: u64) -> u64 {
    (0..64).fold(number, |number, _| mix(number))
}

fn mix_plainly(size: u64, tally: &mut benchmarks::Tally) {
    (0..size).for_each(|i| tally.add(mix(i)));
}

fn churn_plainly(size: u64, tally: &mut benchmarks::Tally) {
    (0..size).for_each(|i| tally.add(churn(i)));
}

defoperation! {
    /// Churns its share of the numbers that every worker gets.
    Share {
        in number: u64;
        out churned: u64;
        strategy Broadcast;

        fn react(number: u64) {
            if key(number, part().count as u64) == part().index as u64 {
                churn(number) ~> churned;
            }
        }
    }
}

fn top_plainly(size: u64, rank: impl Fn(u64) -> u64, tally: &mut benchmarks::Tally) {
    let mut best = std::collections::BinaryHeap::from([u64::MAX; 100]);
    for rank in (0..size).map(rank) {
        best.peek_mut().filter(|worst| rank < **worst).into_iter().for_each(|mut worst| *worst = rank);
    }
    best.into_iter().for_each(|rank| tally.add(rank));
}

fn top(size: u64, shift: u32) -> Workflow {
    on_numbers(size, |numbers| {
        let top = numbers.map(move |i| (mix(i) >> shift, i)).top_n(100, |a, b| a.0.cmp(&b.0));
        top.map(|(rank, _)| rank).as_output()
    })
}

pub const JOBS: &[Job] = &[
    Job {
        name: "50 nodes, from the builder",
        size: 20_000_000,
        plain: |size, tally| (0..size).for_each(|i| tally.add((0..50).fold(i, |x, step| mix(x + step)))),
        workflow: |size| {
            on_numbers(size, |numbers| {
                (0..50).fold(numbers, |numbers, step| numbers.map(move |x| mix(x + step)).as_output())
            })
        },
    },
    Job {
        name: "`flat_map`",
        size: 40_000_000,
        plain: |size, tally| (0..size).flat_map(|i| i..i + key(i, 8)).for_each(|x| tally.add(mix(x))),
        workflow: |size| {
            on_numbers(size, |numbers| numbers.flat_map(|i| i..i + key(i, 8)).map(mix).as_output())
        },
    },
    Job {
        name: "`source` of an iterator",
        size: 20_000_000,
        plain: mix_plainly,
        workflow: |size| tallied(|workflow| workflow.source(0..size).map(mix).as_output()),
    },
    Job {
        name: "a feed",
        size: 10_000_000,
        plain: mix_plainly,
        workflow: |size| {
            let (feeder, numbers) = feed();
            std::thread::spawn(move || (0..size).try_for_each(|i| feeder.send(i)));
            tallied(|workflow| workflow.receive(numbers).map(mix).as_output())
        },
    },
    Job {
        name: "`lookup`, answered at once",
        size: 1_000_000,
        plain: mix_plainly,
        workflow: |size| {
            on_numbers(size, |numbers| {
                numbers.lookup(Lookups::default(), |i| async move { Outcome::Ok(mix(i)) }).as_output()
            })
        },
    },
    Job {
        name: "0.2 µs a token, `RoundRobin`",
        size: 4_000_000,
        plain: churn_plainly,
        workflow: |size| on_numbers(size, |numbers| numbers.map(churn).with(RoundRobin).as_output()),
    },
    Job {
        name: "0.2 µs a token, `InOrder`",
        size: 4_000_000,
        plain: churn_plainly,
        workflow: |size| on_numbers(size, |numbers| numbers.map(churn).with(InOrder).as_output()),
    },
    Job {
        name: "0.2 µs a token, `Broadcast`",
        size: 4_000_000,
        plain: churn_plainly,
        workflow: |size| on_numbers(size, |numbers| numbers.node(Share).as_output()),
    },
    Job {
        name: "`top_n`",
        size: 200_000_000,
        plain: |size, tally| top_plainly(size, mix, tally),
        workflow: |size| top(size, 0),
    },
    Job {
        name: "`top_n`, where half of the values tie",
        size: 50_000_000,
        plain: |size, tally| top_plainly(size, |i| mix(i) >> 63, tally),
        workflow: |size| top(size, 63),
    },
    Job {
        name: "`map_reduce`",
        size: 5_000_000,
        plain: |size, tally| {
            let mut groups = BTreeMap::<u64, Vec<u64>>::new();
            (0..size).for_each(|i| groups.entry(key(i, 100_000)).or_default().push(i));
            groups.into_values().for_each(|values| tally.add_square(values.iter().sum()));
        },
        workflow: |size| {
            on_numbers(size, |numbers| {
                let sums = numbers.map_reduce(|i| [(key(i, 100_000), i)], |_, values| values.sum::<u64>());
                sums.map(|(_, sum)| sum.wrapping_mul(sum)).as_output()
            })
        },
    },
];
