//! The operation language, through the harness.

use std::collections::{BTreeMap, HashMap};

use pondskater::operation::{Instance, Operation};
use pondskater::prelude::*;
use pondskater::testing::Harness;
use pondskater::{Outcome, Result};
use serde::{Deserialize, Serialize};

use crate::fixtures::*;

#[test]
fn state_is_kept_for_each_key() -> Result<()> {
    let mut count = Harness::new(Count::new())?;
    count.set_state_of(&'b', 10);
    "aba".chars().try_for_each(|letter| count.send(letter))?;
    assert_eq!(count.emitted(|ports| ports.seen), [('a', 1), ('b', 11), ('a', 2)]);
    assert_eq!(count.states(), BTreeMap::from([('a', 2), ('b', 11)]));
    Ok(())
}

#[test]
fn a_state_struct_can_be_set_and_snapshot() -> Result<()> {
    let mut average = Harness::new(Average)?;
    average.set_state(AverageState { total: 3.0, count: 1 });
    average.send(6.0)?;
    assert_eq!(average.emitted(|ports| ports.average), [4.5]);
    insta::assert_compact_debug_snapshot!(average.state(), @"AverageState { total: 9.0, count: 2 }");
    Ok(())
}

#[test]
fn the_arrow_binds_loosest_wherever_an_expression_stands() -> Result<()> {
    defoperation! {
        Forms {
            in n: u32;
            out _: u32;
            state_struct { limit: u32 = 3 }

            fn react(n: u32) {
                0..n ~>> _;
                n..=n + 1 ~>> _;
                if n <~f{limit} { 10 } else { 20 } ~> _;
                match n { 2 => 30, _ => 40 } ~> _;
                u32::from(n == 5 || n < 3) ~> _;
                [50, 60].into_iter().for_each(|m| m ~> _);
                "70".parse()? ~> _;
                for m in 0..~f{limit} {
                    if m == 1 {
                        return;
                    }
                    80 ~> _
                }
                90 ~> _;
            }
        }
    }
    let mut forms = Harness::new(Forms)?;
    forms.send(2)?;
    assert_eq!(forms.emitted(|ports| ports.value), [0, 1, 2, 3, 10, 30, 1, 50, 60, 70, 80]);
    Ok(())
}

#[test]
fn an_endless_emission_is_lazy() -> Result<()> {
    defoperation! {
        From { in start: u64; out number: u64; fn react(start: u64) { start.. ~>> number; } }
    }
    let mut from = Harness::new(From)?.limit(3);
    assert!(from.send(7).unwrap_err().to_string().contains("more than 3 tokens"));
    assert_eq!(from.emitted(|ports| ports.number), [7, 8, 9]);
    Ok(())
}

#[test]
fn places_work_inside_macros_and_ports_are_not_variables() -> Result<()> {
    defoperation! {
        Greet {
            in line: String;
            out line: String;
            config { greeting: String }
            state_struct { names: Vec<String>, greeting: String = config().greeting.to_uppercase() }

            fn key(line: &String) -> &str {
                &line[..1]
            }

            fn react(line: String) {
                line.split_whitespace().map(str::to_owned) ~>> line;
                let names = line;
                ~f{names}.push(names);
                format!("{} {} {}", config().greeting, ~f{greeting}, state().names.len()) ~> line;
            }
        }
    }
    let mut greet = Harness::new(Greet::new("hi".into()))?;
    ["a b", "ab"].into_iter().try_for_each(|line| greet.send(line.to_owned()))?;
    assert_eq!(greet.emitted(|ports| ports.line), ["a", "b", "hi HI 1", "ab", "hi HI 2"]);
    Ok(())
}

defoperation! {
    Lookup<K: Key + Sync> where K: std::fmt::Debug {
        in key: K;
        out found: usize;
        config { places: HashMap<K, usize>, base: usize }

        fn conf(keys: Vec<K>, base: &'static str) -> Config {
            Config { places: keys.into_iter().zip(0..).collect(), base: base.parse()? }
        }

        fn initial_state() -> usize {
            config().base
        }

        fn react(key: K) {
            let Some(place) = config().places.get(&key) else {
                return Err(format!("no {key:?}"));
            };
            state() + place ~> found;
        }
    }
}

#[test]
fn conf_computes_the_config_and_initial_state_reads_it() -> Result<()> {
    let mut lookup = Harness::new(Lookup::new(vec!['x', 'y'], "100"))?;
    lookup.send('y')?;
    assert_eq!(lookup.emitted(|ports| ports.found), [101]);
    assert_eq!(lookup.send('z').unwrap_err().to_string(), "no 'z'");
    Ok(())
}

#[test]
fn a_failing_conf_fails_before_the_job_starts() {
    let workflow =
        workflow! { source(['x']) ~> node(Lookup::new(vec![], "many"), with: KeyedState) ~> discard() };
    assert_eq!(workflow.start().err().unwrap().to_string(), "node `lookup`: invalid digit found in string");
}

#[test]
fn each_in_port_has_its_own_react_and_key() -> Result<()> {
    let mut join = Harness::new(PairUp)?;
    join.send_to(|ports| ports.left, (1, 10))?;
    join.send_to(|ports| ports.right, (2, "two".into()))?;
    join.send_to(|ports| ports.right, (1, "one".into()))?;
    assert_eq!(join.emitted(|ports| ports.pair), [(10, "one".to_owned())]);
    Ok(())
}

#[test]
fn one_react_for_all_ports_can_ask_for_the_port() -> Result<()> {
    defoperation! {
        Tell {
            in a: u8;
            in b: u8;
            in c: u8;
            out told: String;

            fn react(value: u8) {
                format!("{value} on {}", port_of(value)) ~> told;
            }
        }
    }
    let mut tell = Harness::new(Tell)?;
    tell.send_to(|ports| ports.c, 3)?;
    tell.send_to(|ports| ports.a, 1)?;
    tell.send_to(|ports| ports.b, 2)?;
    assert_eq!(tell.emitted(|ports| ports.told), ["3 on c", "1 on a", "2 on b"]);
    Ok(())
}

#[test]
fn metadata_is_inherited_extended_or_replaced() -> Result<()> {
    defoperation! {
        Delay {
            in value: u8;
            out value: u8;
            initial_state: Meta = Meta::default();

            fn react(value: u8) {
                extend_meta(extend_meta(value, "a", true), "b", "text") ~> value;
                value ~> value;
                inherit_meta([value], state()) ~>> value;
                state() <~ meta_of(value).clone();
            }

            fn finish() {
                inherit_meta(0, state()) ~> value;
                0 ~> value;
            }
        }
    }
    let mut delay = Harness::new(Delay)?;
    delay.send_token(|ports| ports.value, Token::new(1).with_meta("id", 7))?;
    delay.finish()?;
    let metas: Vec<_> =
        delay.tokens(|ports| ports.value).iter().map(|token| format!("{:?}", token.meta)).collect();
    insta::assert_snapshot!(metas.join("\n"), @r#"
    {"a": Bool(true), "b": Text("text"), "id": Integer(7)}
    {"id": Integer(7)}
    {}
    {"id": Integer(7)}
    {}
    "#);
    Ok(())
}

#[test]
fn open_flush_and_finish_run_in_their_turn() -> Result<()> {
    defoperation! {
        Log {
            in value: u8;
            out event: String;
            resource: Vec<u8> = vec![part().count as u8];

            fn open() { "open".to_owned() ~> event; }
            fn react(value: u8) { resource().push(value); }
            fn flush() { format!("{:?}", std::mem::take(&mut resource())) ~> event; }
            fn finish() { "finish".to_owned() ~> event; }
        }
    }
    let mut log = Harness::new(Log)?;
    log.send(5)?;
    log.finish()?;
    assert_eq!(log.emitted(|ports| ports.event), ["open", "finish", "[1, 5]"]);
    Ok(())
}

#[test]
fn a_third_party_callback_has_state_and_emits() -> Result<()> {
    trait Reset: Operation {
        const WHY: &str;
        fn reset(op: &mut Instance<Self>, state: &mut Self::State, to: u8) -> Outcome<bool>;
    }
    defoperation! {
        Gauge {
            in value: u8;
            out old: (u8, String);
            initial_state: u8 = 4;

            fn react(value: u8) { state() <~ value; }

            impl Reset {
                const WHY: &'static str = "reset";

                fn reset(to: u8) -> bool {
                    (state(), Self::WHY.to_owned()) ~> old;
                    std::mem::replace(&mut state(), to) != to
                }
            }
        }
    }
    let mut gauge = Harness::new(Gauge)?;
    assert!(gauge.call(&(), |op, state| Gauge::reset(op, state, 9))?);
    assert_eq!((gauge.emitted(|ports| ports.old), gauge.state()), (vec![(4, "reset".to_owned())], 9));
    Ok(())
}

#[test]
fn a_source_is_an_operation_that_may_react_to_its_items() -> Result<()> {
    defoperation! {
        Numbers {
            out good: u8;
            out bad: String;
            config { text: &'static str }

            fn stream() -> impl Iterator<Item = &'static str> {
                config().text.split(',')
            }

            fn react(item: &'static str) {
                match item.parse() {
                    Ok(number) => number ~> good,
                    Err(_) => item.into() ~> bad,
                }
            }
        }
    }
    let mut numbers = Harness::new(Numbers::new("1,x,3"))?;
    numbers.stream()?;
    numbers.send_item("4")?;
    assert_eq!(numbers.emitted(|ports| ports.good), [1, 3, 4]);
    assert_eq!(numbers.emitted(|ports| ports.bad), ["x"]);
    Ok(())
}

#[test]
fn a_type_that_would_not_survive_the_wire_shows_in_a_unit_test() -> Result<()> {
    #[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
    }
    let error = Harness::new(Count::new())?.send(Sparse { note: None }).unwrap_err().to_string();
    assert!(error.contains("Sparse` does not survive"), "{error}");
    Ok(())
}

#[test]
fn the_language_works_in_the_body_of_another_macro() -> Result<()> {
    macro_rules! summing {
        ($name:ident, $ty:ty) => {
            defoperation! {
                $name {
                    in n: $ty;
                    out sum: $ty;
                    state_struct { pub total: $ty }

                    fn react(n: $ty) {
                        if n == 0 {
                            return Ok(());
                        }
                        total <~ ~f{total} + n;
                        n ~> sum;
                        [~f{total}] ~>> sum;
                    }
                }
            }
        };
    }
    summing!(Sum, u8);
    let mut sum = Harness::new(Sum)?;
    [2, 0, 3].into_iter().try_for_each(|n| sum.send(n))?;
    assert_eq!(sum.emitted(|ports| ports.sum), [2, 2, 3, 5]);
    Ok(())
}

#[test]
fn a_conditional_emission_keeps_only_what_passes() -> Result<()> {
    defoperation! {
        Keep<T: Data> {
            in pair: (bool, Option<T>);
            out tested: Option<T>;
            out matched: T;

            fn react((wanted, value): (bool, Option<T>)) {
                if let Some(value) = value.clone() { value ~> matched }
                if wanted { value ~> tested }
            }
        }
    }
    fn check<T: Data + PartialEq + std::fmt::Debug>(a: T, b: T) -> Result<()> {
        let mut keep = Harness::new(Keep::new())?;
        [(false, Some(a.clone())), (true, None), (true, Some(b.clone()))]
            .into_iter()
            .try_for_each(|pair| keep.send(pair))?;
        assert_eq!(keep.emitted(|ports| ports.tested), [None, Some(b.clone())]);
        assert_eq!(keep.emitted(|ports| ports.matched), [a, b]);
        Ok(())
    }
    check(1, 2)?;
    check("a".to_owned(), "b".to_owned())
}
