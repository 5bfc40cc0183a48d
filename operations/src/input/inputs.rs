//! The inputs that a source has open, and how it takes them up again from saved positions.

use std::collections::{HashMap, HashSet};

use super::cutter::{Cutter, Cutting};
use super::listing::Listing;
use super::origin::Origin;
use super::position::{Position, Taken, stamp};
use super::{Files, Reading, Wanted};
use crate::Format;
use crate::prelude::*;
use crate::records::parquet::ParquetCutter;

pub struct Inputs {
    files: Files,
    wanted: Wanted,
    reading: Reading,
    listing: Listing,
    /// The first listing, if resuming needed it before it was asked for.
    listed: Option<Partitions>,
    resumed: HashSet<String>,
    open: HashMap<String, Open>,
}

enum Open {
    Text(Box<Cutter>),
    Parquet(Box<ParquetCutter>),
}

impl Inputs {
    pub fn new(files: Files, wanted: Wanted, part: &Part) -> Self {
        let (reading, listing) = (files.reading().or_those_of(part), Listing::default());
        Self { files, wanted, reading, listing, listed: None, resumed: HashSet::new(), open: HashMap::new() }
    }

    pub fn list(&mut self, part: &Part) -> Result<Partitions, Error> {
        let Some(mut partitions) = self.listed.take() else {
            let partitions = self.listing.refresh(&self.files, self.reading.follow, part)?;
            if self.wanted == Wanted::Records {
                self.listing.origins().try_for_each(|origin| format_of(origin, &self.reading).map(drop))?;
            }
            return Ok(partitions);
        };
        // What has appeared since the checkpoint is looked at as it is in a running job.
        if let Partitions::Live(names) = &mut partitions {
            names.retain(|name| self.resumed.contains(name) || !self.listing.put_off(name));
        }
        Ok(partitions)
    }

    /// Goes to a saved position, and fails unless what lies before it is what was read.
    pub fn resume(&mut self, name: &str, position: &mut Position, part: &Part) -> Result<(), Error> {
        if self.listed.is_none() {
            self.listed = Some(self.list(part)?);
        }
        self.resumed.insert(name.to_owned());
        self.follow_rename(name, position);
        self.listing.note_saved(name, position);
        let help = "put it back as it was, or remove the checkpoints and the job's output to start again";
        let Some(origin) = self.listing.find(name) else {
            let had_ended = std::mem::replace(&mut position.has_ended, true);
            if !had_ended && !self.reading.follow {
                return Err(Error::new(format!("{name} has gone, and had not been read by the checkpoint"))
                    .with_help(help));
            } else if !had_ended {
                part.has_lost_input("a followed file has gone, with anything added since the checkpoint")?;
            }
            return Ok(());
        };
        let is_untouched = position.stamp.is_some() && position.stamp == stamp(origin);
        if !origin.can_be_read_again() || position.taken.bytes == 0 && !position.has_ended {
            return Ok(());
        } else if is_untouched && position.has_ended {
            part.progress().advance(origin.size().unwrap_or(0));
            return Ok(());
        }
        let saved = position.clone();
        let mut open = open(origin, self.wanted, &self.reading, position, part)?;
        let is_same = match &mut open {
            Open::Parquet(_) => position.taken == saved.taken,
            Open::Text(cutter) => {
                cutter.resume(origin, &saved, is_untouched, part)?
                    && (!saved.has_ended || matches!(cutter.cut(origin, part)?, Cutting::Ended))
            }
        };
        if is_same {
            self.open.extend((!saved.has_ended).then(|| (name.to_owned(), open)));
        } else if matches!(origin, Origin::Followed { .. }) {
            // It has been cut back, as a rotation that copies it does.
            part.has_lost_input(format!(
                "{} has been cut back, with anything added since the checkpoint",
                origin.name()
            ))?;
            *position = Position::default();
        } else {
            return Err(Error::new(format!("{name} has changed since it was read for the checkpoint"))
                .with_help(help));
        }
        Ok(())
    }

    /// Gives a file its partition's name back, lest it be read again under a new one.
    fn follow_rename(&mut self, name: &str, position: &Position) {
        let Some(Partitions::InSequence(names) | Partitions::Live(names)) = &mut self.listed else { return };
        if self.listing.find(name).is_some() {
            return;
        }
        let is_it = |other: &&mut String| {
            !self.resumed.contains(*other) && position.is_in(self.listing.origin(other))
        };
        if let Some(new_name) = names.iter_mut().find(is_it) {
            self.listing.rename(&std::mem::replace(new_name, name.to_owned()), name);
        }
    }

    pub fn cut(&mut self, name: &str, position: &mut Position, part: &Part) -> Result<Cutting, Error> {
        let cutting = if position.has_ended { Cutting::Ended } else { self.read_on(name, position, part)? };
        if matches!(cutting, Cutting::Ended) {
            position.has_ended = true;
            self.open.remove(name);
            self.listing.close(name);
        }
        Ok(cutting)
    }

    fn read_on(&mut self, name: &str, position: &mut Position, part: &Part) -> Result<Cutting, Error> {
        let origin = self.listing.origin(name);
        if !self.open.contains_key(name) || origin.must_restart() {
            *position = Position::default();
            self.open.insert(name.to_owned(), open(origin, self.wanted, &self.reading, position, part)?);
        }
        Ok(match self.open.get_mut(name).expect("it was just opened") {
            Open::Text(cutter) => cutter.cut(origin, part).inspect(|_| cutter.note(position))?,
            Open::Parquet(cutter) => match cutter.cut().map_err(|error| origin.cannot_read(error))? {
                Some((piece, rows)) => {
                    position.line = piece.line + rows;
                    Cutting::Piece(piece, rows)
                }
                None => Cutting::Ended,
            },
        })
    }
}

/// Opens text at its start, and Parquet at the position's row.
fn open(
    origin: &Origin,
    wanted: Wanted,
    reading: &Reading,
    position: &mut Position,
    part: &Part,
) -> Result<Open, Error> {
    let format = (wanted == Wanted::Records).then(|| format_of(origin, reading)).transpose()?;
    (position.stamp, position.stem) = (stamp(origin), origin.stem());
    if format != Some(Format::Parquet) {
        return Ok(Open::Text(
            Cutter::open(origin, wanted, Reading { format, ..reading.clone() }, part)?.into(),
        ));
    }
    let file = origin.seekable(part).map_err(|error| origin.cannot_read(error))?;
    position.taken = Taken::of_footer(&file).map_err(|error| origin.cannot_read(error))?;
    let cutter = ParquetCutter::open(file, origin.name().into(), position.line.max(1), part);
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
