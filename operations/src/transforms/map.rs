use crate::prelude::*;

defoperation! {
    /// Emits a function's result for each value.
    pub Map<T: Data, U: Data, F: Fn(T) -> U + Send + Sync> {
        in value: T;
        out mapped: U;
        strategy ImmutableLocal;
        config { function: F }

        fn react(value: T) {
            (config().function)(value) ~> mapped;
        }
    }
}

/// The `map` operator.
pub trait MapExt: Upstream {
    /// Emits `function(value)` for each value.
    fn map<U: Data, F>(&self, function: F) -> Node<Map<Self::Item, U, F>>
    where
        F: Fn(Self::Item) -> U + Send + Sync + 'static,
    {
        self.node(Map::new(function))
    }
}

impl<U: Upstream> MapExt for U {}
