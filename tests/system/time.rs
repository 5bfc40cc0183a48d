//! Event time: lateness, watermarks, timers and expiry.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use pondskater::Result;
use pondskater::prelude::aggregates::Count;
use pondskater::prelude::*;
use pondskater::testing::{Conformance, Harness, Simulator};
use proptest::collection::vec;
use proptest::prelude::{prop_assert_eq, proptest};

use crate::connectors::next;
use crate::fixtures::{sorted, wait_until};
use crate::properties::seeded;

pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(seconds)
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_record_is_in_a_window_or_late_by_its_own_files_order(seed: u64, files in vec(vec(-40..40_i64, 0..40), 1..4), delay in 0..30_u64) {
        let (folder, mut on_time, mut too_late) = (tempfile::tempdir()?, Vec::new(), Vec::new());
        for (number, times) in files.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{number}.jsonl")), String::from_iter(times.iter().map(|time| format!("{time}\n"))))?;
            for (index, &time) in times.iter().enumerate() {
                let is_late = times[..index].iter().any(|newer| newer - time > delay as i64);
                if is_late { too_late.push(time) } else { on_time.push(time.div_euclid(10) * 10) }
            }
        }
        let (starts, late) = (Collector::new(), Collector::new());
        Simulator::new(seed).run(workflow! {
            read::<i64>(folder.path()) ~> event_time_within(seconds(delay), |&time| at(time), as: timed)
                ~> map(|_| ((), ()))
                ~> window(Windows::tumbling(seconds(10)), Count)
                ~> map(|window| (window.start, window.value))
                ~> collect(&starts);
            timed.late ~> collect(&late);
        })?;
        let on_time = sorted(on_time);
        let right = on_time.chunk_by(|a, b| a == b).map(|run| (at(run[0]), run.len() as u64));
        prop_assert_eq!((starts.take(), late.take()), (Vec::from_iter(right), too_late));
    }
}

#[test]
fn a_delay_needs_its_late_port_linked_and_its_input_in_order() {
    let unlinked =
        workflow! { source([1]) ~> event_time_within(seconds(1), |&time| at(time)) ~> discard() }.run();
    assert!(unlinked.unwrap_err().to_string().contains("its port `late`"));
    let shuffled = workflow! {
        source([1]) ~> map(|time| time, with: RoundRobin) ~> event_time_within(seconds(1), |&time| at(time), as: timed) ~> discard();
        timed.late ~> discard();
    };
    assert!(shuffled.run().unwrap_err().to_string().contains("in their own order"));
    let untimed =
        workflow! { source([(1, 1)]) ~> window(Windows::tumbling(seconds(1)), Count) ~> discard() }.run();
    assert!(untimed.unwrap_err().to_string().contains("put `event_time(..)` before"));
}

#[test]
fn a_silent_partition_stops_holding_windows_back_and_is_late_if_it_wakes_behind() -> Result<()> {
    let ((busy, first), (silent, second), ends, late) = (feed(), feed(), Collector::new(), Collector::new());
    let delay = Delay::of(Duration::ZERO).idle_after(Duration::from_millis(50));
    let job = workflow! {
        receive(first) ~> event_time_within(delay, |&time| at(time), as: timed)
            ~> map(|_| ((), ()))
            ~> window(Windows::tumbling(seconds(10)), Count, with: Shuffle)
            ~> map(|window| window.end)
            ~> collect(&ends);
        receive(second) ~> timed;
        timed.late ~> collect(&late);
    }
    .start_with(Settings::on_threads(4))?;
    [1, 12].into_iter().try_for_each(|time| busy.send(time))?;
    assert_eq!(next(&ends, 1), [at(10)]);
    silent.send(5)?;
    assert_eq!(next(&late, 1), [5]);
    job.stop()
}

#[test]
fn an_empty_partition_holds_no_window_back() -> Result<()> {
    let ((feeder, times), ends) = (feed(), Collector::new());
    let job = workflow! {
        receive(times) ~> event_time_within(Duration::ZERO, |&time| at(time), as: timed)
            ~> map(|_| ((), ()))
            ~> window(Windows::tumbling(seconds(10)), Count)
            ~> collect(&ends);
        parallel_source(|_| [0; 0]) ~> timed;
        timed.late ~> discard();
    }
    .start_with(Settings::on_threads(4))?;
    [1, 12].into_iter().try_for_each(|time| feeder.send(time))?;
    assert_eq!(next(&ends, 1)[0].end, at(10));
    job.stop()
}

#[test]
fn a_fast_partition_waits_for_a_slow_one() -> Result<()> {
    let (reached, lead) = (Arc::new([0, 0].map(AtomicI64::new)), Arc::new(AtomicI64::new(0)));
    let (mut simulator, widest) = (Simulator::new(1).on_hosts(Vec::new()), lead.clone());
    let settings = &mut simulator.settings;
    (settings.threads, settings.batch_size, settings.channel_size) = (2, 64, 256);
    let times = move |part: Part| {
        let (reached, widest) = (reached.clone(), widest.clone());
        // The slow one has twenty values for each second.
        let each = [1, 20][part.index];
        (0..2000 * each).map(move |n| n / each).inspect(move |&time| {
            reached[part.index].store(time, SeqCst);
            widest.fetch_max(reached[0].load(SeqCst) - reached[1].load(SeqCst), SeqCst);
        })
    };
    simulator.run(workflow! {
        parallel_source(times) ~> event_time_within(Duration::ZERO, |&time| at(time), as: timed)
            ~> map(|time| ((), time))
            ~> window(Windows::tumbling(seconds(1)), Count, with: KeyedState)
            ~> discard();
        timed.late ~> discard();
    })?;
    assert!(lead.load(SeqCst) < 300, "{lead:?} seconds ahead");
    Ok(())
}

defoperation! {
    /// Reports a key that has been quiet for a minute of event time, and one that was new a moment ago.
    Watch {
        in name: char;
        out report: (char, Kind);
        strategy KeyedState;
        initial_state: Option<Timestamp> = None;

        fn key(name: &char) -> char {
            *name
        }

        fn react(name: char) {
            if state().replace(time_of(name)?).is_none() {
                set_clock_timer(Timestamp::now() + Duration::from_millis(5));
            }
            set_timer(time_of(name)? + seconds(60));
        }

        fn timer(name: char, time: Timestamp) {
            if state().is_some_and(|last| last + seconds(60) == time) {
                (name, Kind::Quiet) ~> report;
                forget_state();
            }
        }

        fn clock_timer(name: char, _: Timestamp) {
            (name, Kind::New) ~> report;
        }
    }

    /// Counts a key's values, and starts again after ten quiet seconds.
    Streak {
        in name: u8;
        out count: (u8, u32);
        initial_state: u32 = 0;

        fn key(name: &u8) -> u8 {
            *name
        }

        fn react(name: u8) {
            state() <~ state() + 1;
            (name, state()) ~> count;
            expire_at(time_of(name)? + seconds(10));
        }
    }

    Restless {
        in _: ();
        strategy KeyedState;

        fn react(_: ()) {
            set_timer(at(0));
        }

        fn timer(_: (), time: Timestamp) {
            set_timer(time + seconds(1));
        }
    }
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Kind {
    New,
    Quiet,
}

#[test]
fn timers_of_both_kinds_fire_once_in_a_unit_test() -> Result<()> {
    let mut watch = Harness::new(Watch)?;
    for (name, time) in [('a', 0), ('b', 0), ('b', 30), ('b', 30)] {
        watch.send_token(|ports| ports.name, Token::new(name).at(at(time)))?;
    }
    watch.advance_watermark(at(59))?;
    watch.advance_clock(Duration::from_millis(4))?;
    assert_eq!(watch.emitted(|ports| ports.report), []);
    watch.advance_clock(Duration::from_millis(1))?;
    assert_eq!(watch.emitted(|ports| ports.report).len(), 2);
    watch.advance_watermark(at(90))?;
    let quiet = [('a', 60), ('b', 90)].map(|(name, time)| Token::new((name, Kind::Quiet)).at(at(time)));
    assert_eq!(watch.tokens(|ports| ports.report), quiet);
    assert!(watch.states().is_empty());
    Ok(())
}

#[test]
fn a_clock_timer_fires_while_the_input_is_quiet() -> Result<()> {
    let ((feeder, names), reports) = (feed(), Collector::new());
    let job = workflow! { receive(names) ~> node(Watch) ~> collect(&reports) }.start()?;
    feeder.send_token(Token::new('a').at(at(0)))?;
    wait_until("it fires", || reports.take() == [('a', Kind::New)]);
    job.stop()
}

#[test]
fn state_expires_alike_wherever_the_watermark_falls() -> Result<()> {
    let tokens = || (0..60).map(|n: i64| Token::new((n * n % 7) as u8).at(at(2 * n)));
    Conformance::new(Streak::new).tokens(|ports| ports.name, tokens()).in_order().check(KeyedState)?;

    let mut streak = Harness::new(Streak)?;
    [0, 9, 19]
        .into_iter()
        .try_for_each(|time| streak.send_token(|ports| ports.name, Token::new(1).at(at(time))))?;
    assert_eq!(streak.emitted(|ports| ports.count), [(1, 1), (1, 2), (1, 1)]);
    streak.advance_watermark(at(28))?;
    assert_eq!(streak.states().len(), 1);
    streak.advance_watermark(at(29))?;
    assert!(streak.states().is_empty());
    Ok(())
}

#[test]
fn timers_that_never_stop_fail_the_job() {
    let error = workflow! { source([()]) ~> node(Restless) }.run().unwrap_err();
    assert!(error.to_string().contains("after the end of the input"), "{error}");
}
