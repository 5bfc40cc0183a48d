//! Refuses a job in which a source would have to end before it can be read.

use std::collections::BTreeSet;

use crate::graph::flatten::FlatInput;
use crate::{Error, Result};

#[derive(Default)]
pub struct Precedence {
    /// For each node, the sources whose tokens reach it.
    sources: Vec<BTreeSet<usize>>,
    /// Pairs of sources, of which the second is held back until the first has ended.
    waits: Vec<(usize, usize)>,
}

impl Precedence {
    /// Adds the next node, which reads one of its in ports first, or none.
    pub fn add(&mut self, inputs: &[FlatInput], read_first: Option<usize>) -> Result<()> {
        let sources_of = |first: bool| -> BTreeSet<usize> {
            let inputs = inputs.iter().filter(|input| (Some(input.in_port) == read_first) == first);
            inputs.flat_map(|input| self.sources[input.node].clone()).collect()
        };
        let (firsts, others) = (sources_of(true), sources_of(false));
        self.waits.extend(firsts.iter().flat_map(|&first| others.iter().map(move |&other| (first, other))));
        let mut held = others.clone();
        while let Some(&(_, more)) =
            self.waits.iter().find(|(first, other)| held.contains(first) && !held.contains(other))
        {
            held.insert(more);
        }
        if !held.is_disjoint(&firsts) {
            return Err(Error::new(
                "the port that it reads first is fed by a source that waits for that port to end",
            )
            .with_help("give that port a source of its own"));
        }
        self.sources.push(if inputs.is_empty() { [self.sources.len()].into() } else { &firsts | &others });
        Ok(())
    }
}
