//! Operations from one stream to another.

mod filter;
mod flat_map;
mod keyed_reduce;
mod lookup;
mod map;
mod top_n;

pub use filter::{Filter, FilterExt};
pub use flat_map::{FlatMap, FlatMapExt};
pub use keyed_reduce::{KeyedReduce, KeyedReduceExt};
pub use lookup::{Failed, Lookup, LookupExt, Lookups};
pub use map::{Map, MapExt};
pub use top_n::{TopN, TopNExt};
