//! Sums and means.

use super::Aggregate;
use crate::prelude::*;
use crate::records::Number;

/// The sum. That of integers is exact, and fails the job if it does not fit their type.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// The mean, as a float.
#[derive(Clone, Copy, Debug)]
pub struct Mean;

/// A number that can be summed.
pub trait Summand: Data {
    /// A running total. It is so wide that only the end result can be too large, in whatever order.
    type Total: Data + Copy + Default;

    /// The total of this one number.
    fn total(self) -> Self::Total;

    /// The total of two totals.
    fn add(a: Self::Total, b: Self::Total) -> Self::Total;

    /// The total as a number, if it fits.
    fn from_total(total: Self::Total) -> Option<Self>;

    /// The nearest float to a total.
    fn approximate(total: Self::Total) -> f64;
}

macro_rules! summands {
    ($total:ty, $fit:expr, $($number:ty),+) => {$(
        impl Summand for $number {
            type Total = $total;

            #[inline(always)]
            fn total(self) -> $total {
                self as $total
            }

            #[inline(always)]
            fn add(a: $total, b: $total) -> $total {
                a + b
            }

            #[inline(always)]
            fn from_total(total: $total) -> Option<Self> {
                ($fit)(total)
            }

            fn approximate(total: $total) -> f64 {
                total as f64
            }
        }
    )+};
}

summands!(i128, |total| Self::try_from(total).ok(), i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
summands!(f64, |total| Some(total as Self), f32, f64);

impl Summand for Number {
    /// That of the integers, and that of the floats if there are any.
    type Total = (i128, Option<f64>);

    #[inline(always)]
    fn total(self) -> Self::Total {
        match self {
            Self::Integer(number) => (number.into(), None),
            Self::Float(number) => (0, Some(number)),
        }
    }

    #[inline(always)]
    fn add(a: Self::Total, b: Self::Total) -> Self::Total {
        (a.0 + b.0, a.1.zip(b.1).map(|(a, b)| a + b).or(a.1).or(b.1))
    }

    fn from_total(total: Self::Total) -> Option<Self> {
        match total {
            (integers, None) => integers.try_into().ok().map(Self::Integer),
            _ => Some(Self::approximate(total)).filter(|sum| sum.is_finite()).map(Self::Float),
        }
    }

    fn approximate((integers, floats): Self::Total) -> f64 {
        integers as f64 + floats.unwrap_or(0.0)
    }
}

impl<V: Summand> Aggregate<V> for Sum {
    type State = V::Total;
    type Output = V;

    fn start(&self) -> V::Total {
        V::Total::default()
    }

    #[inline(always)]
    fn add(&self, total: &mut V::Total, value: V) -> Outcome {
        Aggregate::<V>::merge(self, total, value.total())
    }

    #[inline(always)]
    fn merge(&self, total: &mut V::Total, other: V::Total) -> Outcome {
        *total = V::add(*total, other);
        Ok(())
    }

    #[inline]
    fn result(&self, total: V::Total) -> Outcome<V> {
        Ok(V::from_total(total).ok_or_else(|| {
            format!("a sum of about {:.3e} is out of its type's range", V::approximate(total))
        })?)
    }
}

impl<V: Summand> Aggregate<V> for Mean {
    type State = (V::Total, u64);
    type Output = f64;

    fn start(&self) -> Self::State {
        Self::State::default()
    }

    #[inline(always)]
    fn add(&self, state: &mut Self::State, value: V) -> Outcome {
        Aggregate::<V>::merge(self, state, (value.total(), 1))
    }

    #[inline(always)]
    fn merge(&self, state: &mut Self::State, other: Self::State) -> Outcome {
        *state = (V::add(state.0, other.0), state.1 + other.1);
        Ok(())
    }

    fn result(&self, (total, count): Self::State) -> Outcome<f64> {
        Ok(V::approximate(total) / count as f64)
    }
}
