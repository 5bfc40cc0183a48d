//! `reading make|plain|pondskater FILE`: typed reading of a `.csv` or `.jsonl` file of trips, with
//! the csv or serde_json crate on one thread, or with Pondskater on two. `make` writes 500 MB of them.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};

use benchmarks::{key, mix};
use pondskater::Outcome;
use pondskater::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Trip {
    id: u64,
    time: String,
    zone: u32,
    fare: f64,
    paid: bool,
    note: String,
}

impl Trip {
    fn new(id: u64) -> Self {
        let note = ["", "airport", "two bags, one dog", "said \"keep the change\"", "Köln Hbf"]
            [key(id + 1, 5) as usize];
        let (time, fare) =
            (Timestamp::from_seconds(1_700_000_000 + id as i64 / 3), (mix(id) % 10_000) as f64 / 100.0);
        Self {
            id,
            time: time.to_string(),
            zone: key(id, 260) as u32,
            fare,
            paid: !id.is_multiple_of(9),
            note: note.into(),
        }
    }

    fn digest(&self) -> u64 {
        self.id
            + u64::from(self.zone)
            + self.fare as u64
            + u64::from(self.paid)
            + (self.time.len() + self.note.len()) as u64
    }
}

fn make(path: &str) -> Outcome {
    let mut file = BufWriter::new(File::create(path)?);
    if path.ends_with(".csv") {
        let mut rows = csv::Writer::from_writer(file);
        (0..8_800_000).try_for_each(|id| rows.serialize(Trip::new(id)))?;
        return Ok(rows.flush()?);
    }
    for id in 0..4_800_000 {
        writeln!(file, "{}", serde_json::to_string(&Trip::new(id))?)?;
    }
    Ok(file.flush()?)
}

fn plain(path: &str) -> Outcome<u64> {
    if path.ends_with(".csv") {
        return csv::Reader::from_path(path)?.deserialize().map(|trip| Ok(Trip::digest(&trip?))).sum();
    }
    let (mut file, mut line, mut sum) =
        (BufReader::with_capacity(1 << 16, File::open(path)?), String::new(), 0);
    while file.read_line(&mut line)? > 0 {
        sum += serde_json::from_str::<Trip>(&line)?.digest();
        line.clear();
    }
    Ok(sum)
}

fn pondskater(path: &str) -> Outcome<u64> {
    let sum = Collector::new();
    workflow! { read::<Trip>(path) ~> map(|trip| ((), trip.digest())) ~> keyed_reduce(|a, b| a + b) ~> collect(&sum) }
        .run_with(Settings::on_threads(2))?;
    Ok(sum.take().iter().map(|((), sum)| sum).sum())
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args());
    match (&*arguments[1], &arguments[2]) {
        ("make", path) => make(path)?,
        ("plain", path) => println!("{}", plain(path)?),
        (_, path) => println!("{}", pondskater(path)?),
    }
    Ok(())
}
