//! Placement and remote channels, in the simulator.

use pondskater::cluster::Host;
use pondskater::operation::{Never, React, Stateless};
use pondskater::prelude::*;
use pondskater::strategy::{Deployment, Hosts, PerWorker, Role, RoleId, Strategy, Worker, Workers};
use pondskater::testing::Simulator;
use pondskater::{Outcome, Result};

use crate::fixtures::*;

defoperation! {
    /// Each worker emits its host.
    Where {
        in nothing: ();
        out host: String;
        strategy RoundRobin;

        fn open() { part().host().to_owned() ~> host; }
        fn react(nothing: ()) {}
    }
}

/// One worker on host `b` that emits nothing, and then those of the second role.
struct Second(fn(&RoleId<Idle>) -> pondskater::strategy::Placement);

#[derive(Clone)]
struct Idle(bool);

impl<Op: React + Stateless> Strategy<Op> for Second {
    fn deploy(self, node: &mut Deployment<Op>) {
        let first = node.role(Idle(false), Workers::Exactly(1).on(Hosts::named("b")));
        node.input(&first, |value, to| to.send(0, value));
        node.role(Idle(true), self.0(&first));
    }
}

impl<Op: React + Stateless> Role<Op> for Idle {
    type In = Op::In;
    type Sends = Never;
    type State = PerWorker<Op>;

    fn open(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        if self.0 { Op::open(&mut worker.op) } else { Ok(()) }
    }

    fn process(&mut self, _: Op::In, _: &mut Worker<Op, Self>) -> Outcome {
        Ok(())
    }
}

fn three_hosts(seed: u64) -> Simulator {
    let hosts =
        vec![Host::new("a", 2, &["gpu"]), Host::new("b", 1, &["gpu", "ssd"]), Host::new("c", 1, &["ssd"])];
    Simulator::new(seed).on_hosts(hosts)
}

fn hosts_of(place: impl Fn(&Workflow) -> Node<Where>) -> Result<String> {
    let (workflow, hosts) = (Workflow::new(), Collector::new());
    workflow.source([()]).link_node(&place(&workflow)).collect(&hosts);
    three_hosts(0).run(workflow)?;
    Ok(sorted(hosts.take()).concat())
}

#[test]
fn a_strategy_places_workers_by_name_tag_and_neighbour() -> Result<()> {
    let placed = |second| hosts_of(|workflow| workflow.node_with(Where, Second(second)));
    assert_eq!(placed(|_| Workers::PerThread.into())?, "aabc");
    assert_eq!(placed(|_| Workers::PerHost.into())?, "abc");
    assert_eq!(placed(|_| Workers::Exactly(2).on(Hosts::named("c")))?, "cc");
    assert_eq!(placed(|_| Workers::PerHost.on(Hosts::tagged("ssd")))?, "bc");
    assert_eq!(placed(|first| Workers::Blocking.on(Hosts::with(first)))?, "b");
    assert_eq!(
        placed(|first| Workers::PerThread.on(Hosts::away_from(first)).on(Hosts::tagged("gpu")))?,
        "aa"
    );
    assert_eq!(
        placed(|first| Workers::PerHost.on(Hosts::named("b")).on(Hosts::away_from(first)))
            .unwrap_err()
            .to_string(),
        "node `where`: it needs a host away from its other workers, and there is none among `b` (gpu, ssd)"
    );
    Ok(())
}

#[test]
fn a_workflow_confines_any_node_to_a_tag() -> Result<()> {
    assert_eq!(hosts_of(|workflow| workflow.node(Where).on("gpu"))?, "aab");
    assert_eq!(hosts_of(|workflow| workflow.node_with(Where, ImmutableLocal))?, "master");
    assert_eq!(hosts_of(|workflow| workflow.node_with(Where, ImmutableLocal).on("gpu").on("ssd"))?, "b");
    Ok(())
}

#[test]
fn a_nested_workflow_passes_its_tag_on_and_one_process_passes_it_over() -> Result<()> {
    workflow! { Nested { out host: String; source([()]) ~> node(Where) ~> host; } }
    let hosts = Collector::new();
    three_hosts(0).run(workflow! { node(Nested, on: "ssd") ~> collect(&hosts) })?;
    assert_eq!(sorted(hosts.take()), ["b", "c"]);
    workflow! { node(Nested, on: "ssd") ~> collect(&hosts) }.run_with(Settings::on_threads(1))?;
    assert_eq!(hosts.take(), ["master"]);
    Ok(())
}

#[test]
fn a_lost_connection_fails_the_job_by_name_and_never_gives_a_wrong_total() {
    let (right, mut failures) = (Vec::from_iter((0..5).map(|key| (key, 4))), 0);
    for seed in 0..300 {
        let totals = Collector::new();
        let result = three_hosts(seed).losing_a_connection().run(workflow! {
            source(0..20_u8) ~> map(|n| (n % 5, 1), with: RoundRobin) ~> keyed_reduce(|a, b| a + b) ~> collect(&totals);
        });
        let totals = sorted(totals.take());
        match result {
            Ok(()) => assert_eq!(totals, right, "seed {seed}"),
            Err(error) => {
                assert!(error.to_string().starts_with("lost host `"), "seed {seed}: {error}");
                assert!(totals.iter().all(|total| right.contains(total)), "seed {seed}: {totals:?}");
                failures += 1;
            }
        }
    }
    assert!((30..270).contains(&failures), "both endings are tried: {failures} failures");
}

#[test]
fn credit_holds_a_remote_source_back_and_a_stalled_channel_blocks_no_other() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let ((feeder, _never_read), passed) = (feed(), Collector::new());
    let mut simulator = three_hosts(1);
    simulator.settings = cramped(1);
    let stall = move |_| while feeder.send(0_u64).is_ok() {};
    let error = simulator.run(workflow! {
        parallel_source(|_| std::iter::repeat_with(|| MADE.fetch_add(1, SeqCst)), on: "gpu") ~> for_each(stall, with: SingleWorker, on: "ssd");
        parallel_source(|part| part.share(0..500), on: "gpu") ~> map(|n| n, with: RoundRobin, on: "ssd") ~> collect(&passed);
    });
    assert!(error.unwrap_err().to_string().starts_with("no worker can go on"));
    assert_eq!(sorted(passed.take()), Vec::from_iter(0..500));
    assert!(MADE.load(SeqCst) < 100, "{MADE:?} were made");
}

#[test]
fn a_node_that_is_tied_to_the_caller_cannot_be_confined() {
    let error = workflow! { source([1], on: "gpu") ~> discard() }.run().unwrap_err();
    assert!(error.to_string().starts_with("node `source`: it is tied to the caller"));
}
