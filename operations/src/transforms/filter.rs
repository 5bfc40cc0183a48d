use crate::prelude::*;

defoperation! {
    /// Emits the values that pass a test.
    pub Filter<T: Data, F: Fn(&T) -> bool + Send + Sync> {
        in value: T;
        out kept: T;
        strategy ImmutableLocal;
        config { test: F }

        fn react(value: T) {
            if (config().test)(&value) {
                value ~> kept;
            }
        }
    }
}

/// The `filter` operator.
pub trait FilterExt: Upstream {
    /// Emits the values for which `test` is true.
    fn filter<F>(&self, test: F) -> Node<Filter<Self::Item, F>>
    where
        F: Fn(&Self::Item) -> bool + Send + Sync + 'static,
    {
        self.node(Filter::new(test))
    }
}

impl<U: Upstream> FilterExt for U {}
