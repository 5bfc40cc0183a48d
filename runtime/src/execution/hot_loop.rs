//! Runs a loop over tokens as a function of its own, compiled for the processor at hand.
//!
//! As separate arguments, the compiler knows that the loop's three parts do not overlap.

/// Runs `body`, a loop over values of type `T`.
#[inline(always)]
pub fn run<T, A, B, C, R>(
    a: &mut A,
    b: &mut B,
    c: &mut C,
    body: impl FnOnce(&mut A, &mut B, &mut C) -> R,
) -> R {
    // A loop over values that own memory cannot be vectorised, and extra copies of it would only
    // discourage inlining.
    if const { std::mem::needs_drop::<T>() || cfg!(debug_assertions) } {
        portable(a, b, c, body)
    } else {
        vectorised(a, b, c, body)
    }
}

#[inline(never)]
fn portable<A, B, C, R, F: FnOnce(&mut A, &mut B, &mut C) -> R>(
    a: &mut A,
    b: &mut B,
    c: &mut C,
    body: F,
) -> R {
    body(a, b, c)
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt",
))]
#[inline(never)]
fn vectorised<A, B, C, R, F: FnOnce(&mut A, &mut B, &mut C) -> R>(
    a: &mut A,
    b: &mut B,
    c: &mut C,
    body: F,
) -> R {
    body(a, b, c)
}
