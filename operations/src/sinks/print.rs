use std::fmt::Debug;
use std::io::Write;

use super::write::{Format, WriteChunks};
use crate::prelude::*;

workflow! {
    /// Writes each value's `Debug` form on a line of standard output.
    pub Print<T: Data + Debug> {
        in value: T;

        value
            ~> node(Format::new(|value: &T, line: &mut Vec<u8>| Ok(write!(line, "{value:?}")?)))
            ~> node(WriteChunks::new("-".into()), as: write);
    }
}

/// The `print` operator.
pub trait PrintExt: Upstream {
    /// Writes each value's `Debug` form on a line of standard output.
    fn print(&self) -> Node<Print<Self::Item>>
    where
        Self::Item: Debug,
    {
        self.node(Print::new())
    }
}

impl<U: Upstream> PrintExt for U {}
