//! The built-in strategies through the conformance kit, and the kit against broken ones.

use pondskater::Result;
use pondskater::operation::React;
use pondskater::prelude::*;
use pondskater::strategy::{Deployment, Strategy, Workers};
use pondskater::testing::{Conformance, Simulator};

use crate::fixtures::*;
use crate::packages::assert_fails;

defoperation! {
    Sum {
        in value: f64;
        out sum: f64;
        initial_state: f64 = 0.0;

        fn react(value: f64) { state() <~ state() + value; }
        fn merge(other: f64) { state() <~ state() + other; }
        fn finish() { state() ~> sum; }
    }

    /// Emits the divisors below 20, of which each worker tries its share.
    Divisors {
        in number: u32;
        out divisor: (u32, u32);

        fn react(number: u32) {
            part().share(1..20).filter(|d| number.is_multiple_of(*d)).map(|d| (number, d)) ~>> divisor;
        }
    }
}

fn counting() -> Conformance<Count<String>> {
    Conformance::new(Count::new).input(|ports| ports.value, (0..200_u32).map(|n| (n * n % 17).to_string()))
}

#[test]
fn a_hot_key_is_spread_as_far_as_each_strategy_allows() -> pondskater::Result<()> {
    defoperation! {
        Whereabouts {
            in key: u8;
            out worker: usize;
            initial_state: Vec<usize> = Vec::new();

            fn key(key: &u8) -> u8 { *key }
            fn react(_: u8) { state().push(part().index); }
            fn merge(other: Vec<usize>) { state().extend(other); }
            fn finish() { state().drain(..) ~>> worker; }
        }
    }
    for (name, workers) in
        [("keyed", 1), ("partial-key", 2), ("shuffle", 8), ("d-choices", 8), ("w-choices", 8)]
    {
        let (got, strategy) = (Collector::new(), name.parse::<ReductionStrategy>()?);
        workflow! { source([7; 800]) ~> node(Whereabouts, with: strategy) ~> collect(&got) }
            .run_with(Settings::on_threads(8))?;
        let got = sorted(got.take());
        assert_eq!(
            Vec::from_iter(got.chunk_by(|a, b| a == b).map(<[_]>::len)),
            vec![800 / workers; workers],
            "{name}"
        );
    }
    Ok(())
}

#[test]
fn strategies_that_keep_state_give_the_serial_answer() -> Result<()> {
    counting().check(KeyedState)?;
    counting().check(SingleWorker)?;
    counting().check(OwnThread)
}

#[test]
fn a_join_conforms_with_two_in_ports() -> Result<()> {
    Conformance::new(PairUp::new)
        .input(|ports| ports.left, (0..40).map(|n| (n as u8 % 7, n)))
        .input(|ports| ports.right, (0..20).map(|n| (n % 9, n.to_string())))
        .check(KeyedState)
}

#[test]
fn strategies_without_state_carry_metadata_to_every_port() -> Result<()> {
    let token = |n| if n % 5 < 2 { Token::new(n) } else { Token::new(n).with_meta("n", n) };
    let parity = Conformance::new(Parity::new).tokens(|ports| ports.number, (0..100).map(token));
    parity.check(ImmutableLocal)?;
    parity.check(RoundRobin)?;
    parity.check(KeyedState)
}

#[test]
fn a_broadcast_reaches_every_worker() -> Result<()> {
    Conformance::new(Divisors::new).input(|ports| ports.number, 1..50).check(Broadcast)
}

#[test]
fn a_sum_in_two_stages_is_right_within_rounding_and_comes_even_with_no_input() -> Result<()> {
    for count in [0, 300] {
        let sum =
            Conformance::new(Sum::new).input(|ports| ports.value, (0..count).map(|n| f64::from(n).sqrt()));
        sum.check(TwoStage)?;
        sum.check(KeyedState)?;
    }
    Ok(())
}

#[test]
fn two_stages_lose_nothing_when_the_combiners_overflow() -> Result<()> {
    let totals = Collector::new();
    workflow! {
        parallel_source(|_| (0..300_000_u32).map(|n| (n % 140_000, 1_u32))) ~> keyed_reduce(|a, b| a + b) ~> collect(&totals);
    }
    .run_with(Settings::on_threads(2))?;
    assert!(
        sorted(totals.take()).into_iter().eq((0..140_000).map(|key| (key, if key < 20_000 { 6 } else { 4 })))
    );
    Ok(())
}

#[test]
fn an_operation_that_depends_on_order_conforms_only_in_order() {
    let average = || Conformance::new(Average::new).input(|ports| ports.value, (0..50).map(f64::from));
    assert!(average().check(KeyedState).is_err());
    average().in_order().check(KeyedState).unwrap();
}

#[derive(Clone, Copy)]
enum Broken {
    SplitsKeys,
    DropsTokens,
    IgnoresInput,
    HasNoWorkers,
}

impl<Op: React> Strategy<Op> for Broken {
    fn deploy(self, node: &mut Deployment<Op>) {
        let role =
            node.role(KeyedReactor, Workers::Exactly(if let Self::HasNoWorkers = self { 0 } else { 2 }));
        if !matches!(self, Self::IgnoresInput) {
            node.input(&role, move |value, to| match (self, to.next_in_turn()) {
                (Self::DropsTokens, 1) => {}
                (_, next) => to.send(next, value),
            });
        }
    }
}

#[test]
fn the_kit_finds_broken_strategies() {
    let broken = [Broken::SplitsKeys, Broken::DropsTokens, Broken::IgnoresInput, Broken::HasNoWorkers];
    insta::assert_snapshot!(
        broken.map(|strategy| counting().check(strategy).unwrap_err().to_string()).join("\n")
    );
}

#[test]
fn a_seed_replays_its_interleaving_and_another_gives_another() {
    let arrivals = |seed| {
        let (got, mut simulator) = (Collector::new(), Simulator::new(seed));
        simulator.settings = cramped(3);
        simulator.run(workflow! { parallel_source(|part| part.share(0..99)) ~> node(Count::new()) ~> collect(&got) }).unwrap();
        got.take()
    };
    assert_eq!(arrivals(1), arrivals(1));
    assert_ne!(arrivals(1), arrivals(2));
}

#[test]
fn the_simulator_names_what_waits_instead_of_hanging() {
    let (_left_open, input) = feed::<u8>();
    let error = Simulator::new(0).run(workflow! { receive(input) ~> discard() }).unwrap_err();
    assert_eq!(error.to_string(), "no worker can go on; waiting are `receive`");
}

#[test]
fn the_kit_compares_what_json_cannot_hold() -> Result<()> {
    type Wide = (std::collections::BTreeMap<(u8, u8), u128>, f64);
    defoperation! {
        Widen { in n: u8; out wide: Wide; fn react(n: u8) { ([((n, n), 1 << 100)].into(), f64::NAN) ~> wide; } }
    }
    Conformance::new(Widen::new).input(|ports| ports.n, 0..3).seeds(0..5).check(RoundRobin)
}

#[test]
fn a_hook_that_picks_a_missing_worker_is_told_which() {
    struct Astray(usize);

    impl<Op: React> Strategy<Op> for Astray {
        fn deploy(self, node: &mut Deployment<Op>) {
            let workers = node.role(KeyedReactor, Workers::PerThread);
            node.input(&workers, move |value, to| to.send(self.0, value));
        }
    }

    for (threads, worker, told) in [(1, 1, "1,"), (2, 2, "2,"), (2, 256, "255 or higher,"), (13, 256, "256,")]
    {
        let job = workflow! { source([7_u8]) ~> node(Count::new(), with: Astray(worker)) ~> discard() };
        assert_fails(
            job.run_with(Settings::on_threads(threads)),
            &format!("worker {told} and there are {threads}"),
        );
    }
}
