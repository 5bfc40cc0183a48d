use std::sync::Arc;

use parking_lot::Mutex;

use crate::prelude::*;

/// Where `collect` puts values for the calling program. Clones share them.
#[derive(Clone, Debug)]
pub struct Collector<T>(Arc<Mutex<Vec<T>>>);

impl<T> Collector<T> {
    /// An empty collector.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Takes the values that have come so far. The job may still be running.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock())
    }
}

impl<T> Default for Collector<T> {
    fn default() -> Self {
        Self::new()
    }
}

defoperation! {
    /// Puts each value in a [`Collector`].
    pub Collect<T: Data> {
        in value: T;
        strategy SingleWorker;
        tied_to_caller;
        config { collector: Collector<T> }
        resource: Vec<T> = Vec::new();

        fn react(value: T) {
            resource().push(value);
        }

        fn flush() {
            config().collector.0.lock().append(&mut resource());
        }
    }
}

/// The `collect` operator.
pub trait CollectExt: Upstream {
    /// Puts each value in `collector`.
    fn collect(&self, collector: &Collector<Self::Item>) -> Node<Collect<Self::Item>> {
        self.node(Collect::new(collector.clone()))
    }
}

impl<U: Upstream> CollectExt for U {}
