//! Wiring: chains, ports, nesting, and the mistakes that only a run can find.

use pondskater::Result;
use pondskater::prelude::*;

use crate::fixtures::*;

workflow! {
    /// The multiples of `factor`, scaled, and the rest.
    Sieve(factor: u64) {
        in number: u64;
        out multiples: u64;
        out rest: u64;

        number ~> filter(move |n| n % factor == 0) ~> map(|n| n * 100) ~> multiples;
        number ~> filter(move |n| n % factor != 0) ~> rest;
    }
}

workflow! {
    Twice<T: Data> {
        in _: T;
        out _: T;

        _ ~> _;
        _ ~> _;
    }
}

workflow! {
    Outer {
        in number: u64;
        out number: u64;

        number ~> node(Sieve::new(3), as: sieve);
        sieve.multiples ~> node(Twice::new()) ~> number;
        sieve.rest ~> discard();
    }
}

#[test]
fn a_chain_after_one_source_keeps_its_order() -> Result<()> {
    let got = Collector::new();
    workflow! { source(0..5000_u32) ~> flat_map(|n| [n, n]) ~> filter(|n| n % 3 > 0) ~> collect(&got) }
        .run()?;
    assert_eq!(got.take(), Vec::from_iter((0..5000).flat_map(|n| [n, n]).filter(|n| n % 3 > 0)));
    Ok(())
}

#[test]
fn ports_fan_out_and_fan_in() -> Result<()> {
    let (all, evens) = (Collector::new(), Collector::new());
    workflow! {
        source(0..4_u64) ~> node(Parity, as: parity);
        source([10]) ~> parity;
        parity.even ~> collect(&all, as: all);
        parity.even ~> collect(&evens);
        parity.odd ~> map(|n| n + 100) ~> all;
    }
    .run()?;
    assert_eq!(sorted(all.take()), [0, 2, 10, 101, 103]);
    assert_eq!(sorted(evens.take()), [0, 2, 10]);
    Ok(())
}

#[test]
fn two_in_ports_take_two_types() -> Result<()> {
    let pairs = Collector::new();
    workflow! {
        node(PairUp, as: join) ~> collect(&pairs);
        source([(1, 10), (2, 20), (1, 11)]) ~> join.left;
        source([(1, "one".to_owned())]) ~> join.right;
    }
    .run()?;
    assert_eq!(sorted(pairs.take()), [(10, "one".to_owned()), (11, "one".to_owned())]);
    Ok(())
}

#[test]
fn nested_workflows_nest_and_pass_through() -> Result<()> {
    let got = Collector::new();
    workflow! { source(1..7) ~> node(Outer) ~> collect(&got) }.run()?;
    assert_eq!(sorted(got.take()), [300, 300, 600, 600]);
    Ok(())
}

#[test]
fn a_users_operator_is_an_extension_trait() -> Result<()> {
    trait Running: Upstream<Item: Key> {
        fn running_count(&self) -> Node<Count<Self::Item>> {
            self.node(Count::new())
        }
    }
    impl<U: Upstream<Item: Key>> Running for U {}

    let got = Collector::new();
    workflow! { source("aab".chars()) ~> running_count(with: SingleWorker, as: counts) ~> collect(&got) }
        .run()?;
    assert_eq!(got.take(), [('a', 1), ('a', 2), ('b', 1)]);
    Ok(())
}

#[test]
fn the_builder_makes_a_very_long_chain_in_a_loop() -> Result<()> {
    let (workflow, got) = (Workflow::new(), Collector::new());
    let mut last = workflow.source(0..3_u32).as_output();
    for _ in 0..5000 {
        last = last.map(|n| n + 1).as_output();
    }
    last.collect(&got);
    workflow.run()?;
    assert_eq!(got.take(), [5000, 5001, 5002]);
    Ok(())
}

#[test]
fn the_graph_is_drawn_with_its_names_as_text() -> Result<()> {
    let workflow =
        workflow! { source(1..7) ~> node(Outer) ~> node(Parity, as: parity); parity.odd ~> discard() };
    workflow.source([1]).named("say \"hi\" \\").discard();
    insta::assert_snapshot!(workflow.into_dot()?);
    Ok(())
}

fn refusal(workflow: Workflow) -> String {
    workflow.start().err().expect("it does not start").to_string()
}

#[test]
fn an_unwired_in_port_fails_before_the_start() {
    let workflow = workflow! { node(PairUp) ~> discard() };
    assert!(refusal(workflow).starts_with("node `pair_up`: nothing is linked to its in port `left`"));
}

#[test]
fn a_cycle_fails_before_the_start() {
    let workflow =
        workflow! { source([1]) ~> map(|n| n, as: a) ~> map(|n| n, as: b) ~> map(|n| n, as: c) ~> a };
    assert!(refusal(workflow).starts_with("the workflow has a cycle: a ~> b ~> c ~> a\n"));
    let workflow = workflow! { node(Twice::<u8>::new(), as: twice) ~> twice };
    assert!(refusal(workflow).starts_with("the workflow has a cycle: twice ~> twice\n"));
}

#[test]
fn a_repeated_name_fails_before_the_start() {
    let workflow = Workflow::new();
    workflow.source([1]).named("same").discard().named("same");
    assert!(refusal(workflow).starts_with("two nodes are named `same`"));
}

#[test]
fn a_value_on_an_unwired_out_port_is_not_dropped_silently() {
    let run =
        |numbers: [u64; 2]| workflow! { source(numbers) ~> node(Parity, as: p); p.even ~> discard() }.run();
    assert!(run([2, 4]).is_ok());
    assert!(run([2, 3]).unwrap_err().to_string().starts_with("node `p`: a value reached `p.odd`"));
}

#[test]
fn nor_is_one_on_a_nested_workflows_port_whose_sender_has_other_links() {
    workflow! { Fork { in a: u8; out x: u8; out y: u8; a ~> x; a ~> y; } }
    let error = workflow! { source([1]) ~> node(Fork, as: fork); fork.y ~> discard() }.run().unwrap_err();
    assert_eq!(error.cause().to_string(), "a value reached `fork.x`, which leads nowhere");
}
