//! The sources that a list of inputs needs.

use super::Files;
use super::cut::{Cut, Wanted};
use super::piece::Piece;
use crate::prelude::*;
use crate::services::Address;

pub trait PiecesExt {
    /// Adds a node that parses pieces, and links a source of files and one for each service to it.
    fn pieces_into<C: Component + Takes<Piece>>(&self, files: Files, wanted: Wanted, parser: C) -> Node<C>;
}

impl PiecesExt for Workflow {
    fn pieces_into<C: Component + Takes<Piece>>(&self, files: Files, wanted: Wanted, parser: C) -> Node<C> {
        let (services, files) = files.split();
        let source = |address: Address| address.source(self, files.reading().clone());
        let mut sources = Vec::from_iter(services.into_iter().map(source));
        if sources.is_empty() || !files.paths().is_empty() {
            sources.push(self.node(Cut::new(files, wanted)).as_output());
        }
        let parser = self.node(parser);
        sources.iter().for_each(|source| _ = source.link_node(&parser));
        parser
    }
}
