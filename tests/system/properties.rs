//! What holds for any input, seed and settings.

use std::collections::BTreeMap;

use pondskater::prelude::*;
use pondskater::testing::Simulator;
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, any, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;

use crate::fixtures::*;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn totals(pairs: impl IntoIterator<Item = (u8, u64)>) -> Vec<(u8, u64)> {
    let mut totals = BTreeMap::new();
    pairs.into_iter().for_each(|(key, value)| *totals.entry(key).or_default() += value);
    totals.into_iter().collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_reduction_and_its_top_are_the_serial_ones(seed: u64, pairs in vec((0..20_u8, 0..4_u64), 0..200), n in 0..25_usize) {
        let (all, top, input) = (Collector::new(), Collector::new(), pairs.clone());
        Simulator::new(seed).run(workflow! {
            parallel_source(move |part| part.share(input.clone())) ~> keyed_reduce(|a, b| a + b, as: sums) ~> collect(&all);
            sums ~> top_n(n, |a, b| b.1.cmp(&a.1)) ~> collect(&top);
        })?;
        let mut expected = totals(pairs);
        prop_assert_eq!(sorted(all.take()), expected.clone());
        expected.sort_by_key(|&(key, total)| (std::cmp::Reverse(total), key));
        expected.truncate(n);
        prop_assert_eq!(top.take(), expected);
    }

    #[test]
    fn every_record_comes_out_once_on_each_branch_and_a_keys_rows_keep_their_order(seed: u64, numbers in vec(0..30_u64, 0..200)) {
        let (counts, copies) = (Collector::new(), Collector::new());
        Simulator::new(seed).run(workflow! {
            source(numbers.clone(), as: input) ~> node(Parity, with: RoundRobin, as: parity);
            parity.even ~> node(Count::new(), as: count) ~> collect(&counts);
            parity.odd ~> map(|n| n, with: SingleWorker) ~> count;
            input ~> collect(&copies);
        })?;
        let mut seen = BTreeMap::new();
        let counts = counts.take();
        for &(number, count) in &counts {
            prop_assert_eq!(seen.insert(number, count).unwrap_or(0) + 1, count);
        }
        prop_assert_eq!(sorted(counts.iter().map(|row| row.0)), sorted(numbers.clone()));
        prop_assert_eq!(copies.take(), numbers);
    }

    #[test]
    fn a_failure_anywhere_ends_an_endless_run_and_names_its_node(seed: u64, bad in 1..100_u64, late in any::<bool>()) {
        let error = Simulator::new(seed).run(workflow! {
            parallel_source(|part| part.share(0_u64..))
                ~> map(move |n| if !late && n == bad { panic!("bad") } else { n % 3 }, as: early)
                ~> node(Count::new())
                ~> for_each(move |(_, count)| assert!(!late || count != bad), as: last);
        }).unwrap_err();
        prop_assert!(error.node() == Some(if late { "last" } else { "early" }), "{}", error);
    }
}
