use std::time::Duration;

use super::{Aggregate, CountWindow, SessionWindow, Window, Windows};
use crate::prelude::*;

/// The `window`, `session_window` and `count_window` operators, on `(key, value)` pairs.
pub trait WindowExt<K: Key, V: Data>: Upstream<Item = (K, V)> {
    /// Emits a result for each key in each window that holds a value, once the window has ended.
    fn window<A: Aggregate<V>>(&self, windows: Windows, aggregate: A) -> Node<Window<K, V, A>> {
        self.node(Window::new(windows, aggregate))
    }

    /// Emits a result for each run of a key's values that are less than `gap` apart.
    fn session_window<A: Aggregate<V>>(&self, gap: Duration, aggregate: A) -> Node<SessionWindow<K, V, A>> {
        self.node(SessionWindow::new(gap, aggregate))
    }

    /// Emits a result for every `size` values of a key, and for the rest at the end of the input.
    fn count_window<A: Aggregate<V>>(&self, size: u64, aggregate: A) -> Node<CountWindow<K, V, A>> {
        self.node(CountWindow::new(size, aggregate))
    }
}

impl<K: Key, V: Data, U: Upstream<Item = (K, V)>> WindowExt<K, V> for U {}
