//! The machinery that moves batches from worker to worker. `docs/architecture.md` walks through it.

pub mod alarm;
pub mod batch;
pub mod channel;
pub mod exchange;
pub mod fiber;
pub mod hot_loop;
pub mod inlet;
pub mod junction;
mod local;
mod loops;
pub mod mark;
mod metering;
pub mod outlet;
pub mod pace;
pub mod saving;
mod source;
pub mod stage;
pub mod task;
mod throttle;
pub mod values;
