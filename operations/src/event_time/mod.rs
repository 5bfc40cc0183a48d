//! Giving tokens their event time, and deciding which are late.

mod clocks;
mod delayed;
mod operators;

pub use delayed::{Delay, DelayedEventTime};
pub use operators::{EventTime, EventTimeExt};
