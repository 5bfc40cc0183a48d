use crate::prelude::*;

defoperation! {
    /// Emits each item that a function gives for each value.
    pub FlatMap<T: Data, I: IntoIterator<Item: Data>, F: Fn(T) -> I + Send + Sync> {
        in value: T;
        out item: I::Item;
        strategy ImmutableLocal;
        config { function: F }

        fn react(value: T) {
            (config().function)(value) ~>> item;
        }
    }
}

/// The `flat_map` operator.
pub trait FlatMapExt: Upstream {
    /// Emits the items of `function(value)` for each value, lazily and in order.
    fn flat_map<I, F>(&self, function: F) -> Node<FlatMap<Self::Item, I, F>>
    where
        I: IntoIterator<Item: Data> + 'static,
        F: Fn(Self::Item) -> I + Send + Sync + 'static,
    {
        self.node(FlatMap::new(function))
    }
}

impl<U: Upstream> FlatMapExt for U {}
