//! Reads a record's time.

use pondskater::operations::records::Field;
use pondskater::prelude::*;
use pondskater::{Error, Result, clap};

#[derive(clap::Args)]
pub struct Times {
    /// What a time that is a number counts, from the Unix epoch
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Unit>,

    /// How times are written, as for strptime: %d/%m/%Y %H:%M
    #[arg(long, value_name = "FORMAT", conflicts_with = "time_unit")]
    time_format: Option<String>,
}

/// Each is its length in nanoseconds.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Unit {
    S = 1_000_000_000,
    Ms = 1_000_000,
    Us = 1_000,
    Ns = 1,
}

impl Times {
    #[inline]
    pub fn read(&self, field: &Field) -> Result<Timestamp> {
        let text = field.text().unwrap_or_default().trim();
        let time = match (&self.time_format, text.parse::<f64>().ok().filter(|number| number.is_finite())) {
            (Some(format), _) => {
                in_format(text, format).map_err(|why| Error::new(format!("does not match {format}: {why}")))
            }
            (None, Some(number)) => self.of_number(text, number),
            (None, None) => text.parse(),
        };
        time.map_err(|why| field.wrong(why))
    }

    fn of_number(&self, text: &str, number: f64) -> Result<Timestamp> {
        let help = "give its unit with --time-unit s, ms, us or ns, or its format with --time-format";
        let unit = self.time_unit.ok_or_else(|| Error::new("is a number").with_help(help))? as i128;
        let micros = match text.parse::<i64>() {
            Ok(whole) => (i128::from(whole) * unit).div_euclid(1000),
            Err(_) => (number * (unit as f64 / 1000.0)).round() as i128,
        };
        let time =
            i64::try_from(micros).ok().and_then(|micros| jiff::Timestamp::from_microsecond(micros).ok());
        time.map(Timestamp::from)
            .ok_or_else(|| Error::new("is past the year 9999").with_help("check --time-unit"))
    }
}

fn in_format(text: &str, format: &str) -> std::result::Result<Timestamp, jiff::Error> {
    let parsed = jiff::fmt::strtime::parse(format, text)?;
    if parsed.year().is_some_and(|year| year < 100) {
        return Err(jiff::Error::from_args(format_args!("a year of two digits is %y")));
    }
    let time = if parsed.offset().is_some() || parsed.timestamp().is_some() {
        parsed.to_timestamp()?
    } else if let Some(zone) = parsed.iana_time_zone() {
        jiff::tz::TimeZone::get(zone)?.to_timestamp(parsed.to_datetime()?)?
    } else {
        jiff::tz::Offset::UTC.to_timestamp(parsed.to_datetime()?)?
    };
    Ok(time.into())
}
