//! Sources and sinks that wait for the outside world, and the order-keeping strategy.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use pondskater::Result;
use pondskater::prelude::*;
use pondskater::testing::Simulator;
use pondskater::time::sleep;
use proptest::collection::vec;
use proptest::prelude::{prop_assert, prop_assert_eq, proptest};

use crate::fixtures::*;
use crate::processes::{free_address, start};
use crate::properties::seeded;
use crate::records::named;

pub fn following(files: impl Into<Files>) -> Files {
    files.into().with(Reading { follow: true, ..Reading::default() })
}

/// Waits until this many more values have come.
pub fn next<T>(collector: &Collector<T>, count: usize) -> Vec<T> {
    let mut values = Vec::new();
    wait_until("the values come", || {
        values.extend(collector.take());
        values.len() >= count
    });
    values
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

defoperation! {
    /// Counts up to its length in each partition, and waits an hour before each number.
    Hourly {
        out number: (String, u64);
        strategy PartitionedSource;
        config { lengths: Vec<u64> }
        state_struct { next: u64, due: Option<Timestamp> }

        fn partitions() -> Partitions {
            Partitions::SideBySide((0..config().lengths.len()).map(|at| at.to_string()).collect())
        }

        fn read(name: &str) -> Flow {
            let due = *~f{due}.get_or_insert(Timestamp::now() + Duration::from_secs(3600));
            if ~f{next} == config().lengths[name.parse::<usize>()?] {
                return Flow::Ended;
            } else if Timestamp::now() < due {
                return Flow::Waiting(due.since(Timestamp::now()));
            }
            (name.to_owned(), ~f{next}) ~> number;
            (~f{next}, ~f{due}) = (~f{next} + 1, None);
            Flow::More
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn parallel_work_comes_out_in_the_inputs_order(seed: u64, numbers in vec(0..5_usize, 0..200)) {
        let (all, counts) = (Collector::new(), Collector::new());
        Simulator::new(seed).run(workflow! {
            source(numbers.clone().into_iter().enumerate())
                ~> flat_map(|(at, n)| vec![at; n], with: InOrder)
                ~> filter(|at| at % 3 != 0, as: kept)
                ~> map(|at| at, with: InOrder)
                ~> collect(&all);
            kept ~> map(|at| (at % 4, vec![at])) ~> keyed_reduce(|a, b| [a, b].concat(), with: KeyedState) ~> collect(&counts);
        })?;
        let right = numbers.into_iter().enumerate().flat_map(|(at, n)| vec![at; n]).filter(|at| at % 3 != 0);
        prop_assert_eq!(all.take(), Vec::from_iter(right));
        prop_assert!(counts.take().iter().all(|(_, order)| order.is_sorted()));
    }

    #[test]
    fn each_partition_is_read_once_and_in_order(seed: u64, lengths in vec(0..5_u64, 0..6)) {
        let got = Collector::new();
        Simulator::new(seed).run(workflow! { node(Hourly::new(lengths.clone())) ~> collect(&got) })?;
        let mut got = got.take();
        got.sort_by(|a, b| a.0.cmp(&b.0));
        let right = lengths.iter().enumerate().flat_map(|(at, &length)| (0..length).map(move |n| (at.to_string(), n)));
        prop_assert_eq!(got, Vec::from_iter(right));
    }

    #[test]
    fn each_value_is_answered_or_fails_with_few_lookups_under_way(seed: u64, delays in vec(0..30_u64, 0..40), ordered: bool) {
        let (answers, failures, under_way) = (Collector::new(), Collector::new(), Arc::new(()));
        let options = Lookups { concurrency: 3, ordered, timeout: millis(25), ..Lookups::default() };
        Simulator::new(seed).run(workflow! {
            source(delays.clone()) ~> lookup(options, move |delay| {
                let place = under_way.clone();
                async move {
                    assert!(Arc::strong_count(&place) <= 1 + 3);
                    sleep(millis(delay)).await;
                    if delay % 7 == 0 { Err("no".into()) } else { Ok(delay) }
                }
            }, as: ask) ~> collect(&answers);
            ask.failed ~> map(|failed| failed.value) ~> collect(&failures);
        })?;
        let (right, wrong): (Vec<_>, Vec<_>) = delays.into_iter().partition(|delay| *delay <= 25 && delay % 7 != 0);
        let order = |values| if ordered { values } else { sorted(values) };
        prop_assert_eq!((order(answers.take()), order(failures.take())), (order(right), order(wrong)));
    }
}

#[test]
fn a_lookup_backs_off_and_answers_while_its_input_is_quiet() -> Result<()> {
    let ((feeder, values), got, calls) = (feed(), Collector::new(), Arc::new(AtomicUsize::new(0)));
    let ask = move |name: String| {
        let call = calls.fetch_add(1, SeqCst);
        async move {
            tokio::time::sleep(millis(1)).await;
            if call == 2 { Ok(name) } else { Err("busy".into()) }
        }
    };
    let options = Lookups { backoff: millis(1), ..Lookups::default() };
    let job = workflow! { receive(values) ~> lookup(options, ask) ~> collect(&got) }.start()?;
    feeder.send("a".to_owned())?;
    assert_eq!(next(&got, 1), ["a"]);
    feeder.send("b".to_owned())?;
    assert!(job.wait().unwrap_err().to_string().contains("the lookup of \"b\" failed: busy"));
    Ok(())
}

#[test]
fn a_source_that_polls_hourly_holds_up_neither_a_file_nor_a_stop() -> Result<()> {
    let ((_folder, path), got) = (named("a.txt", "a\n"), Collector::new());
    let job = workflow! { node(Hourly::new(vec![1])) ~> discard(); lines(path) ~> collect(&got) }.start()?;
    assert_eq!(next(&got, 1), ["a"]);
    job.stop()
}

#[test]
fn ticks_are_a_period_apart_and_a_rate_is_kept() -> Result<()> {
    let got = Collector::new();
    let job = workflow! { ticks(millis(2)) ~> collect(&got) }.start()?;
    assert!(next(&got, 3).windows(2).all(|pair| pair[1].since(pair[0]) == millis(2)));
    job.stop()?;

    let ((_folder, path), mut simulator) = (named("a.csv", "a,b\n".repeat(501)), Simulator::new(1));
    simulator.settings.rate = Some(100);
    got.take();
    simulator.run(workflow! { records(path) ~> map(|_| Timestamp::now()) ~> collect(&got) })?;
    assert_eq!(got.take(), Vec::from_iter((0..500).map(|row| Timestamp::from_millis(10 * row))));
    Ok(())
}

#[test]
fn a_followed_file_is_read_whole_lines_only_and_across_rotations() -> Result<()> {
    let ((folder, path), got) = (named("app.log", "one\ntw"), Collector::new());
    let job = workflow! { lines(following(folder.path())) ~> collect(&got) }.start()?;
    assert_eq!(next(&got, 1), ["one"]);
    let mut old = std::fs::File::options().append(true).open(&path)?;
    old.write_all(b"o\n")?;
    assert_eq!(next(&got, 1), ["two"]);

    std::fs::rename(&path, folder.path().join("app.log.1"))?;
    old.write_all(b"three\n")?;
    std::fs::write(&path, "the fourth\n")?;
    assert_eq!(sorted(next(&got, 2)), ["the fourth", "three"]);
    std::fs::write(&path, "a fifth that is longer\n")?;
    assert_eq!(next(&got, 1), ["a fifth that is longer"]);
    job.stop()
}

#[test]
fn archives_and_parquet_that_appear_are_read_once_unless_they_are_rotated_copies() -> Result<()> {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Row {
        n: u8,
    }
    let ((folder, _), got) = (named("app.csv", "n\n1\n"), Collector::new());
    let (parquet, at) = (named("hidden.parquet", ""), |name| folder.path().join(name));
    workflow! { read::<Row>(at("app.csv")) ~> write(&parquet.1) }.run()?;
    let job =
        workflow! { read::<Row>(following(folder.path())) ~> map(|row| row.n) ~> collect(&got) }.start()?;
    assert_eq!(next(&got, 1), [1]);

    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", at("a dead link.csv"))?;
    std::fs::write(at("app-2024-03-25.csv.gz"), gzip("n\n9\n"))?;
    std::fs::write(at("apple.csv.gz"), gzip("n\n2\n"))?;
    std::fs::write(at("slow.csv.gz"), "")?;
    std::fs::copy(&parquet.1, at("app.parquet"))?;
    assert_eq!(sorted(next(&got, 2)), [1, 2]);

    std::fs::rename(at("apple.csv.gz"), at("done.csv.gz"))?;
    std::fs::write(at("apple.csv.gz"), gzip("n\n3\n"))?;
    std::fs::write(at("slow.csv.gz"), gzip("n\n4\n"))?;
    assert_eq!(sorted(next(&got, 2)), [3, 4]);
    job.stop()?;
    assert!(got.take().is_empty());
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_followed_folder_that_cannot_be_listed_any_more_fails_the_job() -> Result<()> {
    let ((folder, _), got) = (named("app.log", "one\n"), Collector::new());
    let job = workflow! { lines(following(folder.path())) ~> collect(&got) }.start()?;
    assert_eq!(next(&got, 1), ["one"]);
    std::os::unix::fs::symlink(".", folder.path().join("circle"))?;
    assert!(job.wait().is_err_and(|error| error.to_string().contains("circle")));
    Ok(())
}

#[test]
fn a_job_that_follows_its_input_writes_its_rejects_as_they_come() {
    let (folder, path) = named("a.csv", "a,b\n1,2\n1,2,3\n4,5\n");
    let run =
        |output: &str| start("pondskater", &format!("run convert {} --follow {output}", path.display()));
    let rejects = folder.path().join("bad.jsonl");
    let _job = run(&format!("--rejects {}", rejects.display()));
    wait_until("it is there", || std::fs::read_to_string(&rejects).is_ok_and(|text| text.contains("1,2,3")));
    run(&format!("--output {}/out", folder.path().display())).fails_with("only at the end");
    run(&format!("--output {}/out.xlsx", folder.path().display())).fails_with("tells no format");
}

#[test]
fn lines_go_from_one_tcp_server_to_another_and_a_followed_one_is_reached_again() -> Result<()> {
    let (from, to) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let (source, target) = (format!("tcp://{}", from.local_addr()?), format!("tcp://{}", to.local_addr()?));
    let job = workflow! { lines(following(source)) ~> write_lines(target) }.start()?;
    from.accept()?.0.write_all(b"a\nb")?;
    from.accept()?.0.write_all(b"c\n")?;
    let mut got = [0; 6];
    to.accept()?.0.read_exact(&mut got)?;
    assert_eq!(&got, b"a\nb\nc\n");
    job.stop()
}

#[test]
fn a_service_that_is_down_is_named_without_its_secrets() {
    let address = free_address();
    let urls = [
        format!("tcp://{address}"),
        format!("redis://:secret@{address}/a"),
        format!("kafka://{address}/a?sasl.password=secret"),
    ];
    let start = |url: &String| {
        [workflow! { lines(url) ~> discard() }.start(), workflow! { source([1]) ~> write(url) }.start()]
    };
    for job in Vec::from_iter(urls.iter().flat_map(start)) {
        let error = job.unwrap().wait().unwrap_err().to_string();
        assert!(
            error.contains(&address) && error.contains("refused") && !error.contains("secret"),
            "{error}"
        );
    }
}

#[test]
fn an_unknown_url_and_an_empty_list_are_not_taken_for_files() {
    let url = "rediss://:secret@127.0.0.1/a";
    for job in [workflow! { lines(url) ~> discard() }, workflow! { source([1]) ~> write(url) }] {
        crate::packages::assert_fails(job.run(), "there is no connector for rediss://127.0.0.1/a");
    }
    let job = workflow! { lines(Vec::<String>::new()) ~> discard() };
    crate::packages::assert_fails(job.run(), "the list of inputs is empty");
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_that_a_broken_connection_cuts_short_is_no_record() -> Result<()> {
    let (server, got) = (TcpListener::bind("127.0.0.1:0")?, Collector::new());
    let job =
        workflow! { lines(following(format!("tcp://{}", server.local_addr()?))) ~> collect(&got) }.start()?;
    let mut connection = server.accept()?.0;
    connection.write_all(b"123\n45")?;
    assert_eq!(next(&got, 1), ["123"]);
    // Closing it then resets it.
    socket2::SockRef::from(&connection).set_linger(Some(Duration::ZERO))?;
    drop(connection);
    crate::packages::assert_fails(job.wait(), "the connection broke within a line");
    Ok(())
}
