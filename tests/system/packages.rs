//! `package!` and `run`.

use std::collections::BTreeMap;

use pondskater::Result;
use pondskater::prelude::*;
use pondskater::queue::{Package, run};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::processes::*;
use crate::queues::QUEUE_APP;
use crate::queues::blocks::divide;

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, message: &str) {
    let error = result.err().expect("it succeeded").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_package_of_format_1_is_still_written_and_run() -> Result<()> {
    let text = "pondskater/1 divide@ddf1f2ff8e95dad3 (84,2) 262e82752d756f0d";
    assert_eq!(divide(84, 2).to_string(), text);
    assert_eq!(run::<i64>(&format!("{text}\r\n"))?, 42);
    assert_eq!(text.parse::<Package<i64>>()?.to_string(), text);
    assert_fails(run::<i64>(&text.replace("/1", "/2")), "has format 2, and this program reads format 1");
    assert_fails(run::<u64>(text), "block `divide` gives a `i64`, not a `u64`");
    assert_fails(run::<i64>(&divide(1, 0).to_string()), "no quotient");
    Ok(())
}

#[test]
fn no_text_that_is_cut_or_changed_runs() {
    let text = divide(84, 2).to_string();
    for at in 0..text.len() {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let changed = ["", " ", "7", "é"].map(|other| format!("{before}{other}{after}"));
        for damaged in changed.iter().map(String::as_str).chain([before]).filter(|damaged| *damaged != text) {
            assert_fails(run::<i64>(damaged), "package");
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Order {
    rebate: Option<u8>,
}

impl From<Order> for u8 {
    fn from(_: Order) -> Self {
        panic!("it ran without its discount")
    }
}

#[test]
fn a_package_from_another_build_never_runs_the_wrong_code() -> Result<()> {
    let (n, order) = (1, Order { rebate: None });
    package! { changed(n: u8) -> u8 { n + 2 } }?;
    package! { retyped(order: Order) -> u8 { order.into() } }?;
    let old = start(QUEUE_APP, "run old").succeeds();
    let errors = ["has no block `removed`", "has changed since", "there is no field `discount`"];
    assert_eq!(old.lines().count(), errors.len());
    for (line, error) in old.lines().zip(errors) {
        assert_fails(run::<u8>(&serde_json::from_str::<String>(line).unwrap()), error);
    }
    Ok(())
}

#[test]
fn twin_blocks_are_refused_and_two_versions_of_one_are_told_apart() -> Result<()> {
    assert_fails(package! { twin() {} }, "block `twin` stands twice, at ");
    assert_fails(package! { twin() {} }, "packages.rs:");
    let versions = [package! { version() -> u8 { 1 } }?, package! { version() -> u8 { 2 } }?];
    assert_eq!(versions.map(|package| run::<u8>(&package.to_string()).unwrap()), [1, 2]);
    Ok(())
}

#[test]
fn captures_that_cannot_travel_are_refused_at_once() {
    let text = "x".repeat(17 << 20);
    assert_fails(package! { large(text: String) { drop(text) } }, "the text of the captures is over 16 MB");
    let deep = (0..200).fold(serde_json::Value::Null, |inner, _| vec![inner].into());
    assert_fails(
        package! { deep(deep: serde_json::Value) { drop(deep) } },
        "too deep a nesting of values in the captures",
    );
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Only {
        #[serde(flatten)]
        rest: BTreeMap<String, serde_json::Value>,
    },
}

type Awkward = (String, Option<Option<f64>>, BTreeMap<(u8, char), i128>);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn captures_and_results_arrive_intact_on_one_line(
        text in "(?s).*",
        float in prop::option::of(prop::option::of(prop::num::f64::ANY)),
        map in prop::collection::btree_map(any::<(u8, char)>(), any::<i128>(), 0..4),
    ) {
        let tagged = Tagged::Only { rest: [("a b".into(), serde_json::json!([null, 1.5, { "c": text }]))].into() };
        let value = (text, float, map);
        let line = package! { echo(value: Awkward, tagged: Tagged) -> (Awkward, Tagged) { (value, tagged) } }?.to_string();
        prop_assert!(!line.contains(char::is_control));
        prop_assert_eq!(format!("{:?}", run::<(Awkward, Tagged)>(&line)?), format!("{:?}", (value, tagged)));
    }
}
