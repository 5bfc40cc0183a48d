//! Kafka, through librdkafka.

mod source;
mod writer;

use parking_lot::Mutex;
use rdkafka::client::Client;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};
pub use source::Kafka;
pub use writer::Writer;

use super::Address;
use super::outage::ANSWER;
use crate::prelude::*;

const KEY: &str = "kafka.key";
const TIMESTAMP: &str = "kafka.timestamp";
const HEADER: &str = "kafka.header.";

/// Keeps what librdkafka says in passing, since its errors alone rarely tell the cause.
#[derive(Default)]
struct Context {
    last_trouble: Mutex<Option<String>>,
    undelivered: Mutex<Option<KafkaError>>,
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!("librdkafka {facility}: {message}");
        if facility == "FAIL" {
            *self.last_trouble.lock() = Some(message.to_owned());
        }
    }
}

impl Context {
    fn explain(&self, error: impl std::fmt::Display) -> String {
        self.last_trouble.lock().as_ref().map_or(error.to_string(), |reason| format!("{error}; {reason}"))
    }
}

/// The URL's settings go to librdkafka as they are, after `defaults`.
fn configure(address: &Address, defaults: &[(&str, &str)]) -> Result<ClientConfig, Error> {
    if address.login.is_some() {
        return Err(
            address.fault("reach", "a login goes in the settings, as ?sasl.username=..&sasl.password=..")
        );
    }
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &address.hosts).set("reconnect.backoff.max.ms", "1000");
    config.extend(defaults.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
    config.extend(address.settings().filter(|(name, _)| name != "from"));
    Ok(config)
}

/// The value of a setting that is refused may be a secret.
fn refused(address: &Address, error: KafkaError) -> Error {
    match error {
        KafkaError::ClientConfig(_, why, ..) => address.fault("reach", why),
        error => address.fault("reach", error),
    }
}

fn partitions_of(client: &Client<Context>, topic: &str) -> Result<Vec<i32>, KafkaError> {
    let metadata = client.fetch_metadata(Some(topic), ANSWER)?;
    let topics = metadata.topics().iter();
    match topics.clone().find_map(|topic| topic.error()) {
        Some(error) => Err(KafkaError::MetadataFetch(error.into())),
        None => Ok(topics.flat_map(|topic| topic.partitions()).map(|partition| partition.id()).collect()),
    }
}
