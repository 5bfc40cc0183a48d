//! The command line that every application gets.

mod options;
mod progress;
mod registry;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use tracing_subscriber::filter::{EnvFilter, LevelFilter};

use self::options::RunOptions;
use self::registry::Registered;
use crate::graph::Workflow;
use crate::operations::sinks::{StandardOutput, is_closed_output};
use crate::{Error, Result};

/// An application: workflows by name, behind the commands `run`, `list` and `graph`.
///
/// ```no_run
/// use pondskater::prelude::*;
///
/// fn main() -> std::process::ExitCode {
///     pondskater::App::new("squares")
///         .workflow("small", "Lists the squares below 100", |()| {
///             Ok(workflow! { source(0..10_u32) ~> map(|n| n * n) ~> results() })
///         })
///         .main()
/// }
/// ```
#[must_use]
pub struct App {
    name: &'static str,
    version: Option<&'static str>,
    workflows: Vec<Registered>,
}

impl App {
    /// An application with no workflows yet.
    pub fn new(name: &'static str) -> Self {
        Self { name, version: None, workflows: Vec::new() }
    }

    /// What `--version` prints.
    pub fn version(self, version: &'static str) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Registers a function from command-line arguments to a workflow.
    ///
    /// # Panics
    /// If the name is taken.
    pub fn workflow<A: Args>(
        mut self,
        name: &'static str,
        about: &'static str,
        build: impl Fn(A) -> Result<Workflow> + 'static,
    ) -> Self {
        assert!(self.workflows.iter().all(|known| known.name != name), "two workflows are named `{name}`");
        self.workflows.push(Registered::new(name, about, build));
        self
    }

    /// Does what the command line asks. The status is 0 if it did, 1 on a failure, 2 for a wrong call.
    pub fn main(self) -> ExitCode {
        let matches = self.command().get_matches();
        // An application that has set up its own logging keeps it.
        let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into());
        let _ = tracing_subscriber::fmt()
            .with_env_filter(filter.from_env_lossy())
            .with_writer(io::stderr)
            .try_init();
        match self.execute(&matches) {
            Err(error) if !is_closed_output(&error) => {
                let _ = writeln!(io::stderr(), "error: {error}");
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        }
    }

    fn command(&self) -> Command {
        let with_workflows = |name, about| {
            Command::new(name)
                .about(about)
                .subcommands(self.workflows.iter().map(Registered::command))
                .subcommand_value_name("WORKFLOW")
                .subcommand_help_heading("Workflows")
                .disable_help_subcommand(true)
                .subcommand_required(true)
                .arg_required_else_help(true)
        };
        Command::new(self.name)
            .version(self.version)
            .subcommand(with_workflows("run", "Runs a workflow"))
            .subcommand(Command::new("list").about("Lists the workflows"))
            .subcommand(with_workflows("graph", "Prints a workflow's graph in the DOT language"))
            .subcommand_required(true)
            .arg_required_else_help(true)
    }

    fn execute(&self, matches: &ArgMatches) -> Result<()> {
        let (command, matches) = matches.subcommand().expect("a command is required");
        let Some((name, arguments)) = matches.subcommand() else { return self.list() };
        let registered = self.workflows.iter().find(|known| known.name == name).expect("it was parsed");
        let workflow = registered.build(arguments)?;
        if command == "graph" {
            return Ok(StandardOutput.write_all(workflow.into_dot()?.as_bytes())?);
        }
        let job =
            workflow.start_with(RunOptions::from_arg_matches(arguments).map_err(Error::new)?.settings())?;
        progress::show_until_it_ends(&job);
        job.wait()
    }

    fn list(&self) -> Result<()> {
        let width = self.workflows.iter().map(|known| known.name.len()).max().unwrap_or(0);
        let line = |known: &Registered| writeln!(StandardOutput, "{:width$}  {}", known.name, known.about);
        Ok(self.workflows.iter().try_for_each(line)?)
    }
}
