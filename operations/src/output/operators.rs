use std::any::Any;
use std::fmt::Debug;
use std::io::Write as _;

use super::Target;
use super::write::{Format, WriteChunks};
use crate::Format::JsonLines;
use crate::prelude::*;
use crate::records::Record;

workflow! {
    /// Writes each value as a record.
    pub Write<T: Data>(target: Target) {
        in value: T;

        value ~> node(Format::new(target.clone(), as_json::<T>)) ~> node(WriteChunks::new(target), as: sink);
    }
}

workflow! {
    /// Writes each value's bytes as a line, or as a message.
    pub WriteLines<T: Data + AsRef<[u8]>>(target: Target) {
        in value: T;

        value
            ~> node(Format::new(target.clone(), |value: &T, line: &mut Vec<u8>| Ok(line.write_all(value.as_ref())?)))
            ~> node(WriteChunks::new(target), as: sink);
    }
}

workflow! {
    /// Writes each value's `Debug` form on a line of standard output.
    pub Print<T: Data + Debug> {
        in value: T;

        value
            ~> node(Format::new("-".into(), |value: &T, line: &mut Vec<u8>| Ok(write!(line, "{value:?}")?)))
            ~> node(WriteChunks::new("-".into()), as: sink);
    }
}

fn as_json<T: Data>(value: &T, line: &mut Vec<u8>) -> Outcome {
    match (value as &dyn Any).downcast_ref::<Record>() {
        // serde_json takes JSON as it is only after parsing it again.
        Some(record) => line.extend_from_slice(record.as_json().as_bytes()),
        None => serde_json::to_writer(line, value)?,
    }
    Ok(())
}

/// The `write`, `write_lines`, `results` and `print` operators.
pub trait WriteExt: Upstream {
    /// Writes each value as a record. A file appears, or is replaced, only when it is committed.
    fn write(&self, target: impl Into<Target>) -> Node<Write<Self::Item>> {
        self.node(Write::new(target.into()))
    }

    /// Writes each value's bytes as a line or, to Kafka or Redis, as a message.
    fn write_lines(&self, target: impl Into<Target>) -> Node<WriteLines<Self::Item>>
    where
        Self::Item: AsRef<[u8]>,
    {
        self.node(WriteLines::new(target.into().format(JsonLines)))
    }

    /// Writes each value where the job's [`Writing`](super::Writing) says. By default that is standard
    /// output: a table on a terminal, and otherwise JSON Lines.
    fn results(&self) -> Node<Write<Self::Item>> {
        self.write(Target::results())
    }

    /// Writes each value's `Debug` form on a line of standard output.
    fn print(&self) -> Node<Print<Self::Item>>
    where
        Self::Item: Debug,
    {
        self.node(Print::new())
    }
}

impl<U: Upstream> WriteExt for U {}
