//! Moves a value to the stack for a while, which lets the compiler keep a loop's fields in registers.
//!
//! It can do so for a local whose address no call learns. And a call that is lent one field this way
//! learns no address inside a worker, so the compiler can still tell that no state overlaps the worker.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

/// A larger value stays where it is, since moving it would cost more than it saves.
const LARGEST: usize = 2048;

/// Gives the same as `body(home)`.
#[inline(always)]
pub fn with_local<T, R>(home: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
    if const { size_of::<T>() > LARGEST } {
        return body(home);
    }
    // SAFETY: nothing can reach `home` until `Away` is dropped, on return or unwinding, and refills it.
    let value = &mut ManuallyDrop::new(unsafe { std::ptr::read(home) });
    let away = Away { value, home };
    body(away.value)
}

struct Away<'a, T> {
    value: &'a mut ManuallyDrop<T>,
    home: &'a mut T,
}

impl<T> Drop for Away<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the value is taken once, and overwrites only the stale copy of what was moved out.
        unsafe { std::ptr::write(self.home, ManuallyDrop::take(self.value)) }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::rc::Rc;

    use super::with_local;

    #[test]
    fn a_value_comes_back_changed_even_from_a_panic() {
        let owned = Rc::new(());
        let mut list = Vec::new();
        with_local(&mut list, |list| list.push(owned.clone()));
        let failing = |list: &mut Vec<_>| {
            list.extend(vec![owned.clone(); 99]);
            resume_unwind(Box::new(()))
        };
        assert!(catch_unwind(AssertUnwindSafe(|| with_local(&mut list, failing))).is_err());
        assert_eq!((list.len(), Rc::strong_count(&owned)), (100, 101));
        drop(list);
        assert_eq!(Rc::strong_count(&owned), 1);
    }
}
