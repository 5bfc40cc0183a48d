//! Windows and their aggregates, against plain serial versions and under every strategy.

use std::collections::BTreeMap;

use pondskater::operation::React;
use pondskater::operations::windows::{ByPane, CountWindow, SessionWindow, Window};
use pondskater::prelude::aggregates::*;
use pondskater::prelude::*;
use pondskater::strategy::{Deployment, Role, Strategy, Worker, Workers};
use pondskater::testing::{Conformance, Harness, Simulator};
use pondskater::token::stable_hash;
use pondskater::{Outcome, Result};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{prop_assert_eq, proptest};
use proptest::sample::select;

use crate::fixtures::sorted;
use crate::properties::seeded;
use crate::time::{at, seconds};

/// Key, time and value.
type Event = (u16, i64, i64);

/// Key, start, end, and the values from the greatest down.
type Rows = Vec<(u16, Timestamp, Timestamp, Vec<i64>)>;

/// Runs windows with no watermark or, on events that are put in order, with the closest one.
fn run<W: Upstream<Item = Windowed<u16, Vec<i64>>>>(
    seed: u64,
    mut events: Vec<Event>,
    live: bool,
    windows: impl FnOnce(pondskater::graph::Output<(u16, i64)>) -> W,
) -> Result<Rows> {
    if live {
        events.sort_by_key(|event| event.1);
    }
    let (workflow, rows) = (Workflow::new(), Collector::new());
    let events = workflow.parallel_source(move |part| part.share(events.clone()));
    let timed = if live {
        let timed = events.event_time_within(seconds(0), |event| at(event.1));
        timed.output(|ports| ports.late).for_each(|_| panic!("none is late"));
        timed.as_output()
    } else {
        events.event_time(|event| at(event.1)).as_output()
    };
    let windowed = windows(timed.map(|(key, _, value)| (key, value)).as_output());
    windowed.map(|window| (window.key, window.start, window.end, window.value)).collect(&rows);
    Simulator::new(seed).run(workflow).map(|()| sorted(rows.take()))
}

/// Most are of one of the groups in which `window` keeps its keys.
fn keys() -> Vec<u16> {
    (0..).filter(|key| stable_hash(key) >> 57 == 0).take(8).chain([1, 2]).collect()
}

fn row(
    key: u16,
    start: i64,
    end: i64,
    values: impl IntoIterator<Item = i64>,
) -> (u16, Timestamp, Timestamp, Vec<i64>) {
    (key, at(start), at(end), sorted(values).into_iter().rev().collect())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn sliding_windows_hold_the_serial_values(
        seed: u64, events in vec((select(keys()), -40..40_i64, 0..9_i64), 0..90), live: bool,
        size in 1..20_i64, step in 1..12_i64, offset in 0..15_i64, strategy in option::of(select(ReductionStrategy::ALL)),
    ) {
        let mut right = BTreeMap::<_, Vec<_>>::new();
        for &(key, time, value) in &events {
            for start in (time - size + 1..=time).filter(|start| (start - offset) % step == 0) {
                right.entry((key, start)).or_default().push(value);
            }
        }
        let right = Vec::from_iter(right.into_iter().map(|((key, start), values)| row(key, start, start + size, values)));
        let windows = Windows::sliding(seconds(size as u64), seconds(step as u64)).offset(seconds(offset as u64));
        prop_assert_eq!(run(seed, events, live, |pairs| strategy.into_iter().fold(pairs.window(windows, Top(99)), Node::with))?, right);
    }

    #[test]
    fn sessions_hold_the_serial_values(
        seed: u64, events in vec((0..2_u16, -200..200_i64, 0..9_i64), 0..200), live: bool, gap in 1..9_i64, strategy in select(ReductionStrategy::ALL),
    ) {
        let in_order = sorted(events.clone());
        let runs = in_order.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 < gap);
        let right = Vec::from_iter(runs.map(|run| row(run[0].0, run[0].1, run[run.len() - 1].1 + gap, run.iter().map(|event| event.2))));
        prop_assert_eq!(run(seed, events, live, |pairs| pairs.session_window(seconds(gap as u64), Top(99)).with(strategy))?, right);
    }
}

#[test]
fn every_aggregate_conforms_under_every_strategy() -> Result<()> {
    let pairs =
        (0..80_i64).map(|n| Token::new((n.trailing_zeros().min(3), n * n % 11)).at(at(n - n % 5 * 3)));
    let all = || {
        Window::new(
            Windows::sliding(seconds(20), seconds(5)),
            (Count, (Sum, Mean), (Min, Max), Distinct, Top(2)),
        )
    };
    let kit = Conformance::new(all).tokens(|ports| ports.pair, pairs.clone()).seeds(0..20);
    ReductionStrategy::ALL.iter().try_for_each(|&strategy| kit.check(strategy))?;
    kit.check(ByPane)?;
    Conformance::new(|| CountWindow::new(3, Sum))
        .tokens(|ports| ports.pair, pairs)
        .in_order()
        .check(KeyedState)
}

/// Keeps tokens until it must let them go.
struct Hoarder<T>(Vec<Token<T>>);

impl<Op: React> Role<Op> for Hoarder<Op::In> {
    type In = Op::In;
    type Sends = Op::In;
    type State = ();
    const EMITS: bool = false;

    fn process(&mut self, value: Op::In, worker: &mut Worker<Op, Self>) -> Outcome {
        self.0.push(worker.op.token(value));
        Ok(())
    }

    fn release(&mut self, worker: &mut Worker<Op, Self>) -> Outcome {
        self.0.drain(..).rev().for_each(|token| worker.link.send_token(token));
        Ok(())
    }
}

#[derive(Clone)]
struct Hoarding;

impl<Op: React> Strategy<Op> for Hoarding {
    fn deploy(self, node: &mut Deployment<Op>) {
        let hoarders = node.local_role_with(|_| Ok(Hoarder(Vec::new())));
        let owner = node.role(KeyedReactor, Workers::Exactly(1));
        node.link(&hoarders, &owner, |value, to| to.send(0, value));
    }
}

#[test]
fn tokens_that_a_role_holds_back_keep_their_times_and_stay_ahead_of_the_watermark() -> Result<()> {
    let events = Vec::from_iter((0..60).map(|n| (n as u16 % 2, n, n)));
    let windows = || Windows::sliding(seconds(9), seconds(4));
    for seed in 0..20 {
        let right = run(seed, events.clone(), true, |pairs| pairs.window(windows(), Top(99)))?;
        assert_eq!(
            run(seed, events.clone(), true, |pairs| pairs.window(windows(), Top(99)).with(Hoarding))?,
            right
        );
    }
    Ok(())
}

#[test]
fn windows_of_more_keys_than_a_combiner_holds_each_come_out_once() -> Result<()> {
    let (keys, tally) = (140_000, Collector::new());
    workflow! {
        parallel_source(move |_| 0..keys)
            ~> event_time(|_| at(0))
            ~> map(|key: u64| (key, key))
            ~> window(Windows::sliding(seconds(2), seconds(1)), Sum)
            ~> map(|window| (window.value == 2 * window.key, 1))
            ~> keyed_reduce(|a, b| a + b)
            ~> collect(&tally);
    }
    .run_with(Settings::on_threads(2))?;
    assert_eq!(tally.take(), [(true, 2 * keys)]);
    Ok(())
}

fn folded<V: Data, A: Aggregate<V>>(
    windows: Windows,
    aggregate: A,
    values: impl IntoIterator<Item = (Timestamp, V)>,
) -> Result<Vec<(Timestamp, A::Output)>> {
    let mut window = Harness::new(Window::new(windows, aggregate))?;
    values.into_iter().try_for_each(|(time, value)| {
        window.send_token(|ports| ports.pair, Token::new(((), value)).at(time))
    })?;
    window.finish()?;
    Ok(window
        .emitted(|ports| ports.windowed)
        .into_iter()
        .map(|window| (window.start, window.value))
        .collect())
}

fn counts(windows: Windows, times: impl IntoIterator<Item = i64>) -> Vec<(Timestamp, u64)> {
    folded(windows, Count, times.into_iter().map(|time| (at(time), ()))).unwrap()
}

#[test]
fn aggregates_give_their_values_and_a_sum_is_exact_or_fails() -> Result<()> {
    let one = || Windows::tumbling(seconds(1));
    let all = folded(
        one(),
        (Count, (Sum, Mean), (Min, Max), Distinct, Top(2)),
        [3, -1, 3, 2].map(|value| (at(0), value)),
    )?;
    assert_eq!(all[0].1, (4, (7, 1.75), (-1, 3), 3, vec![3, 3]));
    assert_eq!(
        folded(one(), (Min, Max), [f64::NAN, 1.0, f64::NAN].map(|value| (at(0), value)))?[0].1,
        (1.0, 1.0)
    );
    assert_eq!(folded(one(), Sum, [i64::MAX, 1, -2].map(|value| (at(0), value)))?[0].1, i64::MAX - 1);
    assert!(
        folded(one(), Sum, [i64::MAX, 1].map(|value| (at(0), value)))
            .unwrap_err()
            .to_string()
            .contains("out of its type's range")
    );

    let mut pairs = Harness::new(CountWindow::new(2, Sum))?;
    (1..=5).try_for_each(|value| pairs.send(('a', value)))?;
    pairs.finish()?;
    assert_eq!(pairs.emitted(|ports| ports.folded), [('a', 3), ('a', 7), ('a', 5)]);
    Ok(())
}

#[test]
fn windows_start_at_multiples_on_both_sides_of_the_epoch_and_empty_ones_cost_nothing() {
    assert_eq!(
        counts(Windows::tumbling(seconds(10)), [-15, -10, -1, 0]),
        [(at(-20), 1), (at(-10), 2), (at(0), 1)]
    );
    let far = 1000 * 365 * 86_400;
    assert_eq!(
        counts(Windows::sliding(seconds(2), seconds(1)), [0, far]),
        [-1, 0, far - 1, far].map(|start| (at(start), 1))
    );
}

#[test]
fn many_panes_in_no_order_each_come_out_once() {
    let scattered = (0..4000).map(|n| n * 769 % 2000);
    assert_eq!(
        counts(Windows::tumbling(seconds(1)), scattered),
        Vec::from_iter((0..2000).map(|start| (at(start), 2)))
    );
}

#[test]
fn calendar_windows_follow_the_local_clock() {
    let start = |text: &str| text.parse::<Timestamp>().unwrap();
    let hourly = || (0..71).map(|hour| start("2023-03-25T00:00+01:00").as_millis() / 1000 + hour * 3600);
    let days =
        [("2023-03-25T00:00+01:00", 24), ("2023-03-26T00:00+01:00", 23), ("2023-03-27T00:00+02:00", 24)];
    assert_eq!(
        counts(Windows::days("Europe/Berlin"), hourly()),
        days.map(|(text, count)| (start(text), count))
    );
    let weeks = [("2023-03-20T06:00+01:00", 53), ("2023-03-27T06:00+02:00", 18)];
    assert_eq!(
        counts(Windows::weeks("Europe/Berlin").offset(seconds(6 * 3600)), hourly()),
        weeks.map(|(text, count)| (start(text), count))
    );
    assert_eq!(counts(Windows::months("Asia/Kathmandu"), hourly()), [(start("2023-03-01T00:00+05:45"), 71)]);
    assert!(Harness::new(Window::<(), (), _>::new(Windows::days("Europe/Nowhere"), Count)).is_err());
}

#[test]
fn sessions_do_not_depend_on_where_the_watermark_falls_and_a_straggler_bridges_two() -> Result<()> {
    let sessions = |steps: &[(i64, i64)]| {
        let mut window = Harness::new(SessionWindow::new(seconds(10), Count))?;
        for &(time, watermark) in steps {
            window.send_token(|ports| ports.pair, Token::new(((), ())).at(at(time)))?;
            window.advance_watermark(at(watermark))?;
        }
        assert!(window.states().is_empty());
        Result::Ok(Vec::from_iter(
            window.emitted(|ports| ports.windowed).into_iter().map(|session| (session.start, session.end)),
        ))
    };
    assert_eq!(sessions(&[(0, 10), (10, 99)])?, [(at(0), at(10)), (at(10), at(20))]);
    assert_eq!(sessions(&[(0, 0), (10, 99)])?, [(at(0), at(10)), (at(10), at(20))]);
    assert_eq!(sessions(&[(0, 0), (15, 0), (8, 99)])?, [(at(0), at(25))]);
    Ok(())
}
