//! The source of files and streams. Each is a partition, which it reads in order.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Reading;
use super::cutter::{Cutter, Cutting};
use super::files::Files;
use super::listing::Listing;
use super::origin::Origin;
use super::piece::Piece;
use crate::Format;
use crate::prelude::*;
use crate::records::parquet::ParquetCutter;

/// What an input is cut into.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Lines,
    Words,
    Records,
}

defoperation! {
    pub(super) Cut {
        out piece: Piece;
        strategy PartitionedSource;
        tied_to_caller;
        config { files: Files, wanted: Wanted }
        resource: Inputs = Inputs::new(config().files.reading().or_those_of(&part()));

        fn files() -> Vec<PathBuf> {
            config().files.paths().to_vec()
        }

        fn partitions() -> Partitions {
            let Inputs { listing, reading, .. } = &mut resource();
            let partitions = listing.refresh(&config().files, reading.follow, &part())?;
            if config().wanted == Wanted::Records {
                listing.origins().try_for_each(|origin| format_of(origin, reading).map(drop))?;
            }
            partitions
        }

        fn read(name: &str) -> Flow {
            match resource().cut(name, config().wanted, &part())? {
                Cutting::Piece(next, records) => {
                    next ~> piece;
                    Flow::Read(records)
                }
                Cutting::Waiting(longest) => Flow::Waiting(longest),
                Cutting::Ended => Flow::Ended,
            }
        }
    }
}

pub(super) struct Inputs {
    reading: Reading,
    listing: Listing,
    open: HashMap<String, Open>,
}

enum Open {
    Text(Box<Cutter>),
    Parquet(Box<ParquetCutter>),
}

impl Inputs {
    fn new(reading: Reading) -> Self {
        Self { reading, listing: Listing::default(), open: HashMap::new() }
    }

    fn cut(&mut self, name: &str, wanted: Wanted, part: &Part) -> Result<Cutting, Error> {
        let origin = self.listing.origin(name);
        if !self.open.contains_key(name) || origin.must_restart() {
            self.open.insert(name.to_owned(), open(origin, wanted, &self.reading, part)?);
        }
        let cutting = match self.open.get_mut(name).expect("it was just opened") {
            Open::Text(cutter) => cutter.cut(origin, part)?,
            Open::Parquet(cutter) => cutter
                .cut()
                .map_err(|error| origin.cannot_read(error))?
                .map_or(Cutting::Ended, |(piece, rows)| Cutting::Piece(piece, rows)),
        };
        if matches!(cutting, Cutting::Ended) {
            self.open.remove(name);
            self.listing.close(name);
        }
        Ok(cutting)
    }
}

fn open(origin: &Origin, wanted: Wanted, reading: &Reading, part: &Part) -> Result<Open, Error> {
    let format = (wanted == Wanted::Records).then(|| format_of(origin, reading)).transpose()?;
    if format != Some(Format::Parquet) {
        return Ok(Open::Text(
            Cutter::open(origin, wanted, Reading { format, ..reading.clone() }, part)?.into(),
        ));
    }
    let file = origin.seekable(part).map_err(|error| origin.cannot_read(error))?;
    let cutter = ParquetCutter::open(file, origin.name().into(), part);
    Ok(Open::Parquet(cutter.map_err(|error| error.at(format!("cannot read {}", origin.name())))?.into()))
}

fn format_of(origin: &Origin, reading: &Reading) -> Result<Format, Error> {
    // Any will do for an empty file, such as the marker that some tools leave beside their output.
    let empty = (origin.size() == Some(0)).then_some(Format::JsonLines);
    origin.format().or(reading.format).or(empty).ok_or_else(|| {
        Error::new(format!("cannot tell the format of {}", origin.name()))
            .with_help("name it with --format: csv, tsv, json, jsonl or parquet")
    })
}
