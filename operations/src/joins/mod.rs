//! Joins of two streams. Each is a node with two in ports, added with `node(..)`.

mod enrich;
mod join;
mod join_where;
mod kinds;
mod rows;
mod timed;

pub use enrich::Enrich;
pub use join::Join;
pub use join_where::JoinWhere;
pub use kinds::{Full, Inner, JoinKind, Left};
pub use timed::TimedJoin;
