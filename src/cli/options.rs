//! The options that every workflow takes.

use clap::builder::RangedU64ValueParser;
use encoding_rs::Encoding;

use crate::cluster::{Cluster, Credentials};
use crate::{Error, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Run options")]
pub struct RunOptions {
    /// Worker threads in each process [default: one per core]
    #[arg(long, value_name = "N", value_parser = from_one_to(Settings::MAX_THREADS))]
    pub threads: Option<usize>,

    /// The size of the pieces in which a file is read in parallel
    #[arg(long, value_name = "BYTES", value_parser = from_one_to(usize::MAX))]
    split_size: Option<usize>,

    /// The encoding of text with no byte-order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl RunOptions {
    pub fn settings(&self) -> Settings {
        let mut settings = self.threads.map_or_else(Settings::default, Settings::on_threads);
        settings.split_size = self.split_size.unwrap_or(settings.split_size);
        settings.encoding = self.encoding;
        settings
    }
}

pub fn from_one_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("expected a name such as windows-1252 or utf-16le")
}

/// How `run` starts hosts of its own.
#[derive(clap::Args)]
#[command(next_help_heading = "Run options")]
pub struct ProcessOptions {
    /// Run on this many child processes, as hosts on loopback
    #[arg(long, value_name = "N", value_parser = from_one_to(Cluster::MAX_HOSTS))]
    processes: Option<usize>,

    /// The tags of a child process; repeat it for each in turn
    #[arg(long, value_name = "TAG,..", requires = "processes")]
    host_tags: Vec<String>,

    /// Connect the child processes with TLS
    #[arg(long, requires = "processes")]
    tls: bool,
}

impl ProcessOptions {
    pub fn cluster(self) -> crate::Result<Option<Cluster>> {
        let Some(processes) = self.processes else { return Ok(None) };
        if self.host_tags.len() > processes {
            return Err(Error::new("there are more --host-tags than --processes"));
        }
        let mut tags: Vec<_> = self
            .host_tags
            .iter()
            .map(|tags| tags.split_terminator(',').map(String::from).collect())
            .collect();
        tags.resize(processes, Vec::new());
        let cluster = Cluster::tagged_processes(tags);
        Ok(Some(if self.tls { cluster.with_tls(Credentials::generate()?) } else { cluster }))
    }
}
