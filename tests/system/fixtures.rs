//! Operations and steps that several test files use.

use std::time::{Duration, Instant};

use pondskater::prelude::*;

defoperation! {
    pub Count<K: Key> {
        in value: K;
        out seen: (K, u64);
        strategy KeyedState;
        initial_state: u64 = 0;

        fn key(value: &K) -> &K {
            value
        }

        fn react(value: K) {
            state() <~ state() + 1;
            (value, state()) ~> seen;
        }
    }

    pub Average {
        in value: f64;
        out average: f64;
        strategy KeyedState;
        state_struct { total: f64 = 0.0, count: u32 = 0 }

        fn react(value: f64) {
            count <~ ~f{count} + 1;
            total <~ ~f{total} + value;
            ~f{total} / f64::from(~f{count}) ~> average;
        }
    }

    pub Parity {
        in number: u64;
        out even: u64;
        out odd: u64;
        strategy ImmutableLocal;

        fn react(number: u64) {
            match number % 2 {
                0 => number ~> even,
                _ => number ~> odd,
            }
        }
    }

    /// Pairs each left row with each right row of its key.
    pub PairUp {
        in left: (u8, u32);
        in right: (u8, String);
        out pair: (u32, String);
        strategy KeyedState;
        state_struct { lefts: Vec<u32>, rights: Vec<String> }

        fn key(left: &(u8, u32)) -> u8 {
            left.0
        }

        fn key(right: &(u8, String)) -> u8 {
            right.0
        }

        fn react(left: (u8, u32)) {
            ~f{rights}.iter().map(|right| (left.1, right.clone())) ~>> pair;
            ~f{lefts}.push(left.1);
        }

        fn react(right: (u8, String)) {
            ~f{lefts}.iter().map(|left| (*left, right.1.clone())) ~>> pair;
            ~f{rights}.push(right.1);
        }
    }
}

pub fn sorted<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.sort();
    values
}

/// Channels that hold a few tokens, so that every sender has to wait.
pub fn cramped(threads: usize) -> Settings {
    let mut settings = Settings::on_threads(threads);
    (settings.batch_size, settings.channel_size) = (16, 16);
    settings
}

/// Only a hang gets near this.
pub const DEADLINE: Duration = Duration::from_secs(60);

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Waits until a growing count stops above zero, and gives it.
pub fn settled(count: impl Fn() -> usize) -> usize {
    let mut last = 0;
    wait_until("the count settles", || {
        std::thread::sleep(Duration::from_millis(100));
        std::mem::replace(&mut last, count()) == last && last > 0
    });
    last
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(text.as_bytes(), Default::default()), &mut packed)
        .unwrap();
    packed
}
