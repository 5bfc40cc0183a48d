//! The least and the greatest values. One that has no order, as NaN has none, comes last.

use std::cmp::Ordering;

use super::Aggregate;
use crate::prelude::*;

/// The least value.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// This many of the greatest values, greatest first.
#[derive(Clone, Copy, Debug)]
pub struct Top(pub usize);

#[inline(always)]
fn beats<V: PartialOrd>(value: &V, other: &V, wanted: Ordering) -> bool {
    value.partial_cmp(other).map_or_else(|| value.partial_cmp(value).is_some(), |order| order == wanted)
}

macro_rules! extreme {
    ($aggregate:ty, $wanted:expr) => {
        impl<V: Data + PartialOrd> Aggregate<V> for $aggregate {
            type State = Option<V>;
            type Output = V;

            fn start(&self) -> Option<V> {
                None
            }

            #[inline(always)]
            fn add(&self, best: &mut Option<V>, value: V) -> Outcome {
                if best.as_ref().is_none_or(|best| beats(&value, best, $wanted)) {
                    *best = Some(value);
                }
                Ok(())
            }

            #[inline(always)]
            fn merge(&self, best: &mut Option<V>, other: Option<V>) -> Outcome {
                other.map_or(Ok(()), |other| self.add(best, other))
            }

            fn result(&self, best: Option<V>) -> Outcome<V> {
                Ok(best.ok_or("there are no values")?)
            }
        }
    };
}

extreme!(Min, Ordering::Less);
extreme!(Max, Ordering::Greater);

impl<V: Data + PartialOrd> Aggregate<V> for Top {
    type State = Vec<V>;
    type Output = Vec<V>;

    fn start(&self) -> Vec<V> {
        Vec::new()
    }

    fn add(&self, best: &mut Vec<V>, value: V) -> Outcome {
        let place = best.partition_point(|other| !beats(&value, other, Ordering::Greater));
        if place < self.0 {
            best.truncate(self.0 - 1);
            best.insert(place, value);
        }
        Ok(())
    }

    fn merge(&self, best: &mut Vec<V>, other: Vec<V>) -> Outcome {
        other.into_iter().try_for_each(|value| self.add(best, value))
    }

    fn result(&self, best: Vec<V>) -> Outcome<Vec<V>> {
        Ok(best)
    }
}
