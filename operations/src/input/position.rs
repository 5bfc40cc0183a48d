//! How far an input has been read, and how to tell that it is still the same input.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use super::origin::{Origin, identity};
use super::piece::Shape;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    pub taken: Taken,
    /// The line or the row that comes next, and how its records lie.
    pub line: u64,
    pub shape: Option<Shape>,
    /// Where that is in the file, if its text is stored as it is read.
    pub offset: Option<u64>,
    /// While the file's stamp is the same, what was taken need not be compared.
    pub stamp: Option<String>,
    /// For a followed file, what the names of its archives start with.
    pub stem: Option<String>,
    pub has_ended: bool,
}

impl Position {
    /// Whether reading some text could have led to it.
    pub fn is_possible(&self) -> bool {
        let fits = |bytes: u64| i64::try_from(bytes).is_ok();
        fits(self.taken.bytes)
            && self.offset.is_none_or(fits)
            && self.line <= self.taken.bytes + 1
            && !matches!(&self.shape, Some(Shape::Csv(dialect)) if !dialect.is_possible())
    }

    /// Whether it was taken in this very file, under any name.
    pub fn is_in(&self, origin: &Origin) -> bool {
        let identity = |stamp: &str| stamp.split(',').next().map(str::to_owned);
        self.stamp
            .as_deref()
            .is_some_and(|own| stamp(origin).is_some_and(|other| identity(own) == identity(&other)))
    }
}

/// The length and the checksum of the text so far.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Taken {
    pub bytes: u64,
    checksum: u32,
}

impl Taken {
    pub fn add(&mut self, bytes: &[u8]) {
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        *self = Self { bytes: self.bytes + bytes.len() as u64, checksum: checksum.finalize() };
    }

    /// For a format that ends on a description of all that it holds.
    pub fn of_footer(mut file: &File) -> io::Result<Self> {
        let mut taken = Self { bytes: file.metadata()?.len().saturating_sub(1 << 20), checksum: 0 };
        let mut footer = Vec::new();
        file.seek(SeekFrom::Start(taken.bytes)).and_then(|_| file.read_to_end(&mut footer))?;
        taken.add(&footer);
        Ok(taken)
    }
}

/// What changes whenever a file is written to or replaced.
pub fn stamp(origin: &Origin) -> Option<String> {
    let Origin::Path(path, Some(_)) = origin else { return None };
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        format!("{}.{:09}", metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = format!("{:?}", metadata.modified().ok()?);
    Some(format!("{}, {} bytes, changed at {changed}", identity(&metadata), metadata.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_position_that_no_reading_leads_to_is_known() {
        let separator = json!({ "byte": b',', "has_space": false });
        let dialect = json!({ "separator": separator, "header": ["a"], "named": 1, "marks": {}, "ends_rows_with_cr": false });
        let taken = json!({ "bytes": 2, "checksum": 0 });
        let sound = json!({ "taken": taken, "line": 2, "shape": { "Csv": dialect }, "offset": 2, "has_ended": false });
        let is_possible = |position| serde_json::from_value::<Position>(position).unwrap().is_possible();
        assert!(is_possible(sound.clone()));
        let changes = [
            ("/taken/bytes", u64::MAX),
            ("/offset", u64::MAX),
            ("/line", 4),
            ("/shape/Csv/named", 2),
            ("/shape/Csv/separator/byte", 0x80),
        ];
        for (field, value) in changes {
            let mut changed = sound.clone();
            *changed.pointer_mut(field).unwrap() = value.into();
            assert!(!is_possible(changed), "{field}");
        }
    }
}
