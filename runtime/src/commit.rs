//! The second phase of a sink's commit, which runs in the master once every worker has ended.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Wake;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::execution::alarm::Alarm;
use crate::execution::task;
use crate::{Error, Outcome, Result};

/// What a worker says at its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub node: String,
    /// What its `prepare` callback gave.
    pub ticket: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Commit,
    Abort,
}

/// Calls a node's `commit` or `abort` with a ticket.
pub type Settle = Arc<dyn Fn(&[u8], Verdict) -> Outcome + Send + Sync>;

/// Gathers the workers' reports. Dropping it aborts what has not been committed.
pub struct Committer {
    sinks: HashMap<String, Settle>,
    workers: usize,
    reports: Mutex<Vec<Report>>,
    alarm: Arc<Alarm>,
}

impl Committer {
    pub fn new(sinks: HashMap<String, Settle>, workers: usize) -> Self {
        Self { sinks, workers, reports: Mutex::default(), alarm: Alarm::new() }
    }

    pub fn hear(&self, report: Report) {
        self.reports.lock().push(report);
        self.alarm.wake_by_ref();
    }

    /// Waits on a fiber for every report, and commits.
    pub fn run(&self) -> Result<()> {
        while self.reports.lock().len() < self.workers {
            self.alarm.sleep();
        }
        self.settle(Verdict::Commit)
    }

    fn settle(&self, verdict: Verdict) -> Result<()> {
        while let Some(Report { node, ticket }) = { self.reports.lock().pop() } {
            if let Some((settle, ticket)) = self.sinks.get(&node).zip(ticket) {
                let settled = task::catching(|| settle(&ticket, verdict).map_err(Error::new));
                settled.flatten().map_err(|error| error.in_node(&node))?;
            }
        }
        Ok(())
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        while let Err(error) = self.settle(Verdict::Abort) {
            tracing::warn!("{error}");
        }
    }
}
