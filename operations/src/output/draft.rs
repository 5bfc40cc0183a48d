//! A file that has been written under a hidden name, and how it takes its place.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::sink::cannot_write;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub(super) hidden: OsString,
    pub(super) path: OsString,
    /// Whether it may take the place of a file that is there.
    pub(super) replaces: bool,
}

impl Draft {
    pub fn commit(&self) -> Result<(), Error> {
        let path = Path::new(&self.path);
        let publish = || {
            let hidden = tempfile::TempPath::try_from_path(&self.hidden)?;
            if self.replaces {
                hidden.persist(path)?
            } else {
                hidden.persist_noclobber(path)?
            }
            sync_folder_of(path)
        };
        publish().map_err(|error| cannot_write(path.display(), error))
    }

    pub fn discard(&self) -> io::Result<()> {
        fs::remove_file(&self.hidden)
    }
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
