//! The values that are being taken out of a batch.

use std::vec::Drain;

use super::local::with_local;
use crate::time::Timestamp;

pub struct Values<'a, T>(Drain<'a, T>, &'a [Timestamp]);

impl<'a, T> Values<'a, T> {
    #[inline(always)]
    pub fn new(values: Drain<'a, T>, times: &'a [Timestamp]) -> Self {
        Self(values, times)
    }

    /// The event times of the values that are left, if they have any.
    #[inline(always)]
    pub fn times(&self) -> &'a [Timestamp] {
        &self.1[self.1.len().saturating_sub(self.0.len())..]
    }

    /// Up to `count` of the values that are left, after the first `skip`.
    #[inline]
    pub fn peek(&self, skip: usize, count: usize) -> &[T] {
        let after = self.0.as_slice().get(skip..).unwrap_or_default();
        &after[..count.min(after.len())]
    }

    /// Hands the next `count` values to `each`. It stops early if `is_ready` says no, and tells how
    /// many it took.
    #[inline(always)]
    pub fn take_while<C, E>(
        &mut self,
        count: usize,
        context: &mut C,
        is_ready: impl Fn(&C) -> bool,
        mut each: impl FnMut(&mut C, T) -> Result<(), E>,
    ) -> Result<usize, E> {
        with_local(
            &mut self.0,
            #[inline(always)]
            |values| {
                let before = values.len();
                // Counting down takes one register less.
                for _ in (0..count.min(before)).rev() {
                    if !is_ready(context) {
                        break;
                    }
                    let Some(value) = values.next() else { break };
                    each(context, value)?;
                }
                Ok(before - values.len())
            },
        )
    }

    /// Hands the next `count` values to `each`.
    #[inline(always)]
    pub fn take(&mut self, count: usize, mut each: impl FnMut(T)) {
        with_local(
            &mut self.0,
            #[inline(always)]
            |values| {
                for value in values.take(count) {
                    each(value);
                }
            },
        );
    }
}
