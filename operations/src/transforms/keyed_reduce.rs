use crate::prelude::*;

defoperation! {
    /// Reduces the values of each key to one, which it emits at the end of the input.
    pub KeyedReduce<K: Key, V: Data, F: Fn(V, V) -> V + Send + Sync> {
        in pair: (K, V);
        out reduced: (K, V);
        strategy TwoStage;
        config { reduce: F }
        initial_state: Option<V> = None;

        fn key(pair: &(K, V)) -> &K {
            &pair.0
        }

        fn react((_, value): (K, V)) {
            include(&mut state(), value, &config().reduce);
        }

        fn merge(other: Option<V>) {
            if let Some(value) = other {
                include(&mut state(), value, &config().reduce);
            }
        }

        fn finish(key: K) {
            state().take().map(|value| (key, value)) ~>> reduced;
        }
    }
}

#[inline(always)]
fn include<V>(so_far: &mut Option<V>, value: V, reduce: impl Fn(V, V) -> V) {
    *so_far = Some(match so_far.take() {
        Some(so_far) => reduce(so_far, value),
        None => value,
    });
}

/// The `keyed_reduce` operator.
pub trait KeyedReduceExt: Upstream {
    /// Turns `(key, value)` pairs into one for each key, at the end of the input.
    ///
    /// `reduce` must give the same result however the values are ordered and grouped, as a sum does.
    fn keyed_reduce<K: Key, V: Data, F>(&self, reduce: F) -> Node<KeyedReduce<K, V, F>>
    where
        Self: Upstream<Item = (K, V)>,
        F: Fn(V, V) -> V + Send + Sync + 'static,
    {
        self.node(KeyedReduce::new(reduce))
    }
}

impl<U: Upstream> KeyedReduceExt for U {}
