use parking_lot::Mutex;

use crate::prelude::*;

defoperation! {
    /// Emits the items of an iterator.
    pub Source<I: IntoIterator<Item: Data> + Send> {
        out value: I::Item;
        strategy StreamSource;
        tied_to_caller;
        config { items: Mutex<Option<I>> }

        fn conf(items: I) -> Config {
            Config { items: Mutex::new(Some(items)) }
        }

        fn stream() -> impl Iterator<Item = I::Item> {
            config().items.lock().take().ok_or("an iterator can be read only once")?.into_iter()
        }
    }
}

/// The `source` operator.
pub trait SourceExt {
    /// Emits `items` in order, from a thread of its own. The iterator may block, or be endless.
    fn source<I: IntoIterator<Item: Data> + Send + 'static>(&self, items: I) -> Node<Source<I>>;
}

impl SourceExt for Workflow {
    fn source<I: IntoIterator<Item: Data> + Send + 'static>(&self, items: I) -> Node<Source<I>> {
        self.node(Source::new(items))
    }
}
