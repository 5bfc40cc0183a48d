//! Hosts that the master starts. Each gets its orders on standard input, where no other process can
//! read the secret in them, and ends when that closes, so that it cannot outlive the master.

use std::io::{self, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use pondskater_runtime::cluster::Launcher;
use serde::{Deserialize, Serialize};

use super::{Host, HostOptions};
use crate::{Error, Result};

/// The sole argument of a program that is started as a host.
pub const AS_HOST: &str = "--as-host";

/// How long hosts get to end by themselves before they are killed.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub options: HostOptions,
    /// The master's `RUST_LOG`.
    pub log_filter: String,
}

/// The orders of this process, if a master started it. It then exits when the master does.
pub fn orders_for_this_process() -> Option<Result<Orders>> {
    std::env::args_os().skip(1).eq([AS_HOST]).then(|| {
        let line = io::stdin().lines().next().transpose()?.unwrap_or_default();
        let orders = serde_json::from_str(&line)
            .map_err(|_| Error::new(format!("only a master may pass {AS_HOST}")))?;
        thread::Builder::new().spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(0)
        })?;
        Ok(orders)
    })
}

/// The processes that stand for hosts. Dropping it ends them.
#[derive(Default)]
pub struct Launched {
    processes: Vec<(String, Child)>,
    /// Each keeps a process's standard input open.
    tethers: Vec<mpsc::Sender<()>>,
}

impl Launched {
    /// Starts this program again, as a host.
    pub fn child(&mut self, host: Host, mut options: HostOptions) -> Result<()> {
        (options.name, options.tags) = (host.name, host.tags);
        self.start(Command::new(std::env::current_exe()?).arg(AS_HOST), options, |_| {
            Ok(|_: &mut ChildStdin| Ok(()))
        })
    }

    /// Starts `command`, which runs a host. `prepare` gives what must be sent ahead of the orders.
    pub fn start<Ahead>(
        &mut self,
        command: &mut Command,
        mut options: HostOptions,
        prepare: impl FnOnce(&mut Child) -> io::Result<Ahead>,
    ) -> Result<()>
    where
        Ahead: FnOnce(&mut ChildStdin) -> io::Result<()> + Send + 'static,
    {
        let program = command.get_program().display().to_string();
        let started = command.stdin(Stdio::piped()).spawn();
        let child = started.map_err(|why| Error::new(format!("cannot start {program}: {why}")))?;
        self.processes.push((options.name.clone(), child));
        let (_, child) = self.processes.last_mut().expect("it was just added");
        let (mut input, send_ahead) = (child.stdin.take().expect("it is piped"), prepare(child)?);

        options.once = true;
        let orders = Orders { options, log_filter: std::env::var("RUST_LOG").unwrap_or_default() };
        let orders = serde_json::to_string(&orders).map_err(Error::new)?;
        let (tether, cut) = mpsc::channel();
        self.tethers.push(tether);
        // If this fails the process has ended, which `check` reports.
        thread::Builder::new().spawn(move || -> io::Result<()> {
            send_ahead(&mut input)?;
            writeln!(input, "{orders}")?;
            cut.iter().for_each(drop);
            Ok(())
        })?;
        Ok(())
    }
}

impl Launcher for Launched {
    fn check(&mut self) -> Result<()> {
        self.processes.iter_mut().try_for_each(|(name, process)| match process.try_wait()? {
            Some(status) => Err(Error::new(format!("host `{name}` ended before the job started ({status})"))
                .with_help(
                    "see its output above; a program that calls `App::start` calls `serve_if_host` first",
                )),
            None => Ok(()),
        })
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.tethers.clear();
        let start = Instant::now();
        for (_, process) in &mut self.processes {
            while matches!(process.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
                thread::sleep(Duration::from_millis(1));
            }
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
