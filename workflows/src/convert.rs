//! `pondskater run convert`.

use std::path::PathBuf;

use pondskater::clap;
use pondskater::prelude::*;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders, patterns or URLs, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn workflow(Arguments { files }: Arguments) -> pondskater::Result<Workflow> {
    Ok(workflow! { records(files) ~> results() })
}
