//! Windows, which fold each key's values with an [`Aggregate`].

pub mod aggregates;
mod by_count;
mod by_pane;
mod cells;
mod combiner;
pub(crate) mod grid;
mod keyed_states;
mod open;
mod operators;
mod pane_states;
mod panes;
mod parcel;
mod session;
mod sliding_fold;
mod window;

pub use aggregates::Aggregate;
pub use by_count::CountWindow;
pub use by_pane::ByPane;
pub use grid::Windows;
pub use operators::WindowExt;
pub use session::SessionWindow;
pub use window::{Window, Windowed};
