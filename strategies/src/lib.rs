//! The built-in strategies, one a file, written on the runtime's public API alone.

mod broadcast;
mod immutable_local;
mod in_order;
mod keyed_state;
mod partitioned_source;
mod passive_source;
mod round_robin;
mod single_worker;
mod stream_source;
mod two_stage;

pub use broadcast::Broadcast;
pub use immutable_local::ImmutableLocal;
pub use in_order::InOrder;
pub use keyed_state::KeyedState;
pub use partitioned_source::PartitionedSource;
pub use passive_source::PassiveSource;
pub use round_robin::RoundRobin;
pub use single_worker::{OwnThread, SingleWorker};
pub use stream_source::StreamSource;
pub use two_stage::TwoStage;
