//! Emitted tokens in a form that can be compared: in any order, with floats within rounding.

use std::cmp::Ordering;

use ciborium::Value as Cbor;
use serde_json::{Value, json};

use crate::token::{Data, Meta};
use crate::{Error, Result};

/// How far apart, relatively, two floats may be after being added up in different orders.
const ROUNDING: f64 = 1e-6;

/// A token on a port, as JSON text.
pub fn row<T: Data>(port: &str, value: &T, meta: &Meta) -> Result<String> {
    let mut row = json!({ "port": port, "value": as_json(Cbor::serialized(value).map_err(Error::new)?) });
    if !meta.is_empty() {
        row["meta"] = as_json(Cbor::serialized(meta).map_err(Error::new)?);
    }
    row.sort_all_objects();
    Ok(row.to_string())
}

/// CBOR holds what JSON cannot: any key of a map, 128-bit integers, and floats that are not finite.
fn as_json(value: Cbor) -> Value {
    match value {
        Cbor::Array(items) => items.into_iter().map(as_json).collect(),
        Cbor::Map(entries) => {
            let key = |key: Cbor| key.into_text().unwrap_or_else(|key| as_json(key).to_string());
            entries.into_iter().map(|(name, value)| (key(name), as_json(value))).collect()
        }
        Cbor::Float(number) if !number.is_finite() => number.to_string().into(),
        plain => serde_json::to_value(&plain).unwrap_or_else(|_| format!("{plain:?}").into()),
    }
}

/// How `got` differs from `expected`, if it does.
pub fn difference(got: &[String], expected: &[String]) -> Option<String> {
    let parse = |rows: &[String]| {
        let mut rows: Vec<Value> = rows.iter().map(|row| row.parse().expect("a row is JSON")).collect();
        rows.sort_by_cached_key(ToString::to_string);
        rows
    };
    let (mut extra, mut missing) = (Vec::new(), Vec::new());
    let mut got = parse(got).into_iter().peekable();
    for row in parse(expected) {
        let order = |other: &Value| other.to_string().cmp(&row.to_string());
        extra.extend(std::iter::from_fn(|| got.next_if(|other| order(other) == Ordering::Less)));
        if got.next_if(|other| order(other) == Ordering::Equal).is_none() {
            missing.push(row);
        }
    }
    extra.extend(got);
    missing.retain(|row| {
        extra.iter().position(|other| is_close(row, other)).map(|at| extra.remove(at)).is_none()
    });

    let describe =
        |rows: &[Value], what| rows.first().map(|first| format!("{} {what}, such as {first}", rows.len()));
    let faults: Vec<_> =
        [describe(&missing, "missing"), describe(&extra, "extra")].into_iter().flatten().collect();
    (!faults.is_empty()).then(|| faults.join("; "))
}

fn is_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && std::iter::zip(a, b).all(|(a, b)| is_close(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_close(a, b)))
        }
        _ => match a.as_f64().zip(b.as_f64()).filter(|_| a.is_f64() && b.is_f64()) {
            Some((a, b)) => (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(ROUNDING),
            None => a == b,
        },
    }
}
