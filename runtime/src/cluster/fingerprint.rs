//! What must be the same in every process, lest the answer be silently wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::plan::Layout;
use crate::{Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Digest(Vec<u8>);

impl Digest {
    /// That of the running program.
    pub fn of_binary() -> Result<Self> {
        // On Linux this is the file that was started, even if it has been replaced since.
        let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        Self::of_file(&path)
    }

    fn of_file(path: &Path) -> Result<Self> {
        let digest = File::open(path).and_then(|file| Self::of(BufReader::with_capacity(1 << 16, file)));
        digest.map_err(|why| Error::new(format!("cannot read {}: {why}", path.display())))
    }

    fn of(mut bytes: impl BufRead) -> io::Result<Self> {
        let mut context = Context::new(&SHA256);
        while let chunk @ [_, ..] = bytes.fill_buf()? {
            let length = chunk.len();
            context.update(chunk);
            bytes.consume(length);
        }
        Ok(Self(context.finish().as_ref().to_vec()))
    }
}

/// One process's plan, node by node, and the files that it may read.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    nodes: Vec<(String, Digest)>,
    files: Vec<(OsString, Digest)>,
}

impl Fingerprint {
    pub fn of_host(layout: &Layout, host: usize, arguments: &[OsString]) -> Result<Self> {
        let files = files_read(layout, host, arguments).into_iter().filter(|path| path.is_file());
        let files =
            files.map(|path| Ok((path.clone().into(), Digest::of_file(&path)?))).collect::<Result<_>>()?;
        Ok(Self { nodes: nodes(layout)?, files })
    }
}

fn nodes(layout: &Layout) -> Result<Vec<(String, Digest)>> {
    let mut texts = vec![String::new(); layout.nodes.len()];
    for worker in &layout.workers {
        let role = &layout.nodes[worker.node].blueprint.roles[worker.role];
        let routes = worker
            .outlets
            .iter()
            .map(|routes| Vec::from_iter(routes.iter().map(|route| (route.id, &route.recipients))));
        let facts = (&role.name, role.factory.input_type(), worker.place, Vec::from_iter(routes));
        let _ = write!(texts[worker.node], "{} {facts:?}", layout.nodes[worker.node].kind);
    }
    std::iter::zip(&layout.nodes, texts)
        .map(|(node, text)| Ok((node.name.clone(), Digest::of(text.as_bytes())?)))
        .collect()
}

/// The files that this host's nodes declare, and any that an argument names and no node declares.
fn files_read(layout: &Layout, host: usize, arguments: &[OsString]) -> BTreeSet<PathBuf> {
    let option_values =
        arguments.iter().filter_map(|argument| Some(argument.to_str()?.split_once('=')?.1.into()));
    let mut files: BTreeSet<_> = arguments.iter().map(PathBuf::from).chain(option_values).collect();
    for declared in layout.nodes.iter().flat_map(|node| &node.blueprint.files) {
        files.remove(declared);
    }
    let workers = layout.workers.iter().filter(|worker| worker.place.host == host);
    files.extend(workers.flat_map(|worker| layout.nodes[worker.node].blueprint.files.clone()));
    files
}

/// The master's plan, and the first version of each file that it has heard of.
pub struct Reference {
    nodes: Vec<(String, Digest)>,
    files: BTreeMap<PathBuf, (String, Digest)>,
}

impl Reference {
    pub fn new(layout: &Layout) -> Result<Self> {
        Ok(Self { nodes: nodes(layout)?, files: BTreeMap::new() })
    }

    pub fn check(&mut self, host: &str, Fingerprint { nodes, files }: Fingerprint) -> Result<()> {
        if let Some(at) =
            (0..nodes.len().max(self.nodes.len())).find(|&at| nodes.get(at) != self.nodes.get(at))
        {
            let node = &self.nodes.get(at).unwrap_or_else(|| &nodes[at]).0;
            return Err(Error::new(format!("its plan differs from the master's, first at node `{node}`"))
                .with_help(
                    "build a workflow from its arguments alone, not from the environment or from chance",
                ));
        }
        for (path, digest) in files {
            let path = PathBuf::from(path);
            if !self.files.contains_key(&path) {
                let first = if path.is_file() {
                    ("the master".to_owned(), Digest::of_file(&path)?)
                } else {
                    (format!("host `{host}`"), digest.clone())
                };
                self.files.insert(path.clone(), first);
            }
            let (owner, first) = &self.files[&path];
            if *first != digest {
                return Err(Error::new(format!("its {} differs from that of {owner}", path.display()))
                    .with_help("give every host the same copy"));
            }
        }
        Ok(())
    }
}
