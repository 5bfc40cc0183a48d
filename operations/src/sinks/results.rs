use std::io::{self, IsTerminal};

use super::JsonLinesExt;
use super::table::Table;
use crate::prelude::*;

workflow! {
    /// Writes each value to standard output, in the form that suits its reader.
    pub Results<T: Data> {
        in value: T;

        value ~> rows();
    }
}

trait Rows: Upstream {
    fn rows(&self) {
        if io::stdout().is_terminal() {
            self.node(Table::new());
        } else {
            self.json_lines("-");
        }
    }
}

impl<U: Upstream> Rows for U {}

/// The `results` operator.
pub trait ResultsExt: Upstream {
    /// Writes each value to standard output: as a table on a terminal, and otherwise as JSON Lines.
    fn results(&self) -> Node<Results<Self::Item>> {
        self.node(Results::new())
    }
}

impl<U: Upstream> ResultsExt for U {}
