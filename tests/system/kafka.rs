//! Kafka, on librdkafka's mock cluster, which speaks the real protocol on loopback.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use pondskater::Result;
use pondskater::prelude::*;
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};

use crate::connectors::{following, next};
use crate::fixtures::*;
use crate::processes::command;

pub struct Kafka(pub MockCluster<'static, DefaultProducerContext>);

impl Kafka {
    pub fn with_topic(partitions: i32) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("t", partitions, 1).unwrap();
        Self(cluster)
    }

    pub fn url(&self) -> String {
        format!("kafka://{}/t", self.0.bootstrap_servers())
    }

    pub fn send(&self, numbers: std::ops::Range<u32>) {
        workflow! { source(numbers) ~> write(self.url()) }.run().unwrap();
    }
}

defoperation! {
    Label {
        in key: String;
        out value: String;
        strategy ImmutableLocal;

        fn react(key: String) {
            let labelled = meta_of(key).with("kafka.key", &key).with("kafka.header.unit", "cm").with("kafka.timestamp", 1234);
            inherit_meta(key, labelled) ~> value;
        }
    }

    WithMeta {
        in value: String;
        out pair: (String, Meta);
        strategy ImmutableLocal;

        fn react(value: String) {
            (value, meta_of(value).clone()) ~> pair;
        }
    }
}

#[test]
fn keys_land_where_the_java_client_puts_them_and_come_back_with_headers_and_timestamps() -> Result<()> {
    // The Java client's murmur2 hashes of these keys, as its own tests state them.
    let hashes = [
        ("21", -973_932_308_i32),
        ("foobar", -790_332_482),
        ("a-little-bit-long-string", -985_981_536),
        ("abc", 479_470_107),
    ];
    let (kafka, got) = (Kafka::with_topic(13), Collector::new());
    workflow! { source(hashes.map(|(key, _)| key.to_owned())) ~> node(Label) ~> write_lines(kafka.url()) }
        .run()?;
    workflow! { lines(kafka.url()) ~> node(WithMeta) ~> collect(&got) }.run()?;
    let names = ["kafka.key", "kafka.partition", "kafka.header.unit", "kafka.timestamp"];
    let got = got
        .take()
        .into_iter()
        .map(|(value, meta)| (value, names.map(|name| meta.get(name).unwrap().to_string()).join(" ")));
    let right =
        hashes.map(|(key, hash)| (key.to_owned(), format!("{key} {} cm 1234", (hash & i32::MAX) % 13)));
    assert_eq!(sorted(got), sorted(right));
    Ok(())
}

#[test]
fn a_bounded_read_takes_every_partition_and_rejects_by_offset() -> Result<()> {
    let (kafka, got, rejected) = (Kafka::with_topic(32), Collector::new(), Collector::new());
    kafka.send(0..20_000);
    workflow! { source([Text::from("oops")]) ~> write_lines(kafka.url()) }.run()?;
    workflow! { read::<u32>(kafka.url(), as: numbers) ~> collect(&got); numbers.rejected ~> collect(&rejected) }.run()?;
    assert_eq!(sorted(got.take()), Vec::from_iter(0..20_000));
    assert!(
        matches!(&rejected.take()[..], [bad] if bad.text == "oops" && bad.file.starts_with(&kafka.url()))
    );
    Ok(())
}

#[test]
fn a_bounded_read_ends_after_a_transaction() -> Result<()> {
    let (kafka, got) = (Kafka::with_topic(1), Collector::new());
    let mut config = ClientConfig::new();
    let producer: BaseProducer = config
        .set("bootstrap.servers", kafka.0.bootstrap_servers())
        .set("transactional.id", "a")
        .create()
        .unwrap();
    producer.init_transactions(DEADLINE).and_then(|()| producer.begin_transaction()).unwrap();
    producer.send(BaseRecord::<(), _>::to("t").payload("7")).unwrap();
    producer.commit_transaction(DEADLINE).unwrap();
    workflow! { read::<u32>(kafka.url()) ~> collect(&got) }.run()?;
    assert_eq!(got.take(), [7]);
    Ok(())
}

#[test]
fn a_broker_that_restarts_costs_no_message_and_repeats_none() -> Result<()> {
    let (kafka, got, (feeder, numbers)) = (Kafka::with_topic(3), Collector::new(), feed());
    let job = workflow! { receive(numbers) ~> write(kafka.url()); read::<u32>(following(kafka.url())) ~> collect(&got) }.start()?;
    (0..100).try_for_each(|number| feeder.send(number))?;
    let mut all = next(&got, 100);
    kafka.0.broker_down(1).unwrap();
    (100..200).try_for_each(|number| feeder.send(number))?;
    std::thread::sleep(Duration::from_millis(500));
    kafka.0.broker_up(1).unwrap();
    all.extend(next(&got, 100));
    assert_eq!(sorted(all), Vec::from_iter(0..200));
    job.stop()
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_backlog_is_not_read_far_ahead_of_a_slow_sink() -> Result<()> {
    let kafka = Kafka::with_topic(32);
    let backlog = (0..14_000).map(|_| "a".repeat(10_000));
    workflow! { source(backlog) ~> write_lines(format!("{}?sticky.partitioning.linger.ms=0", kafka.url())) }
        .run()?;
    let mut command = command("pondskater", &format!("run wordcount {} --running --threads 2", kafka.url()));
    let mut job = command.stdout(Stdio::piped()).spawn()?;
    let (id, mut output) = (job.id(), BufReader::new(job.stdout.take().unwrap()));
    let peak_megabytes = || {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
        peak.unwrap().parse::<usize>().unwrap() / 1000
    };
    output.fill_buf()?;
    std::thread::sleep(Duration::from_secs(1));
    let peak = settled(peak_megabytes);
    let rows = output.lines().count();
    assert!(job.wait()?.success() && rows == 14_000 && peak < 90, "{rows} rows, {peak} MB");
    Ok(())
}

#[test]
fn settings_are_passed_through() {
    let kafka = Kafka::with_topic(1);
    let error = |settings| {
        workflow! { lines(format!("{}?{settings}", kafka.url())) ~> discard() }.run().unwrap_err().to_string()
    };
    assert!(
        error("security.protocol=SASL_SSL&sasl.mechanism=SCRAM-SHA-256")
            .contains("sasl.username and sasl.password must be set")
    );
    assert!(error("security.protocol=ssl&ssl.ca.location=%2Fno%2Fsuch").contains("ssl.ca.location failed"));
}
