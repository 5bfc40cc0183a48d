use crate::prelude::*;

defoperation! {
    /// Emits, on each thread, the items that a function gives for that part.
    pub ParallelSource<I: IntoIterator<Item: Data>, F: Fn(Part) -> I + Send + Sync> {
        out value: I::Item;
        strategy StreamSource;
        config { items_of: F }

        fn stream(part: Part) -> impl Iterator<Item = I::Item> {
            (config().items_of)(part).into_iter()
        }
    }
}

/// The `parallel_source` operator.
pub trait ParallelSourceExt {
    /// Emits `items_of(part)` on each thread, as in `parallel_source(|part| part.share(0..1000))`.
    fn parallel_source<I, F>(&self, items_of: F) -> Node<ParallelSource<I, F>>
    where
        I: IntoIterator<Item: Data> + 'static,
        F: Fn(Part) -> I + Send + Sync + 'static;
}

impl ParallelSourceExt for Workflow {
    fn parallel_source<I, F>(&self, items_of: F) -> Node<ParallelSource<I, F>>
    where
        I: IntoIterator<Item: Data> + 'static,
        F: Fn(Part) -> I + Send + Sync + 'static,
    {
        self.node(ParallelSource::new(items_of))
    }
}
