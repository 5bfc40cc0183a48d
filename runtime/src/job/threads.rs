//! A job's threads. Each has an actix arbiter, on which an actor drives each task.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use actix::prelude::*;
use futures_util::future::{Either, select};
use tokio::sync::mpsc;

use super::Supervisor;
use crate::execution::task;
use crate::plan::{Task, Thread};

/// Starts the threads. They are the job's own, because an actix system cannot start inside tokio.
pub(super) fn spawn(tasks: Vec<Task>, supervisor: &Arc<Supervisor>) -> std::io::Result<()> {
    let mut threads = BTreeMap::<String, Vec<Task>>::new();
    for (number, task) in tasks.into_iter().enumerate() {
        let name = match task.thread {
            Thread::Core(core) => format!("pondskater-{core}"),
            Thread::Own => format!("{}-{number}", task.name().escape_default()),
        };
        threads.entry(name).or_default().push(task);
    }
    supervisor.status.lock().running_threads = threads.len();
    for (name, tasks) in threads {
        let (supervisor, subscriber) = (supervisor.clone(), tracing::dispatcher::get_default(Clone::clone));
        std::thread::Builder::new().name(name).spawn(move || {
            let run = || tracing::dispatcher::with_default(&subscriber, || run(tasks, &supervisor));
            if let Err(error) = task::catching(run) {
                supervisor.stop(Some(error));
            }
            supervisor.status.lock().running_threads -= 1;
            supervisor.changed.notify_all();
        })?;
    }
    Ok(())
}

fn run(tasks: Vec<Task>, supervisor: &Arc<Supervisor>) {
    System::new().block_on(async {
        let (alive, mut all_ended) = mpsc::channel(1);
        for task in tasks {
            Driver { task: Some(task), supervisor: supervisor.clone(), _alive: alive.clone() }.start();
        }
        drop(alive);
        all_ended.recv().await;
    });
}

/// The actor that drives one task. Tokens travel in channels, so it only needs to be woken.
struct Driver {
    task: Option<Task>,
    supervisor: Arc<Supervisor>,
    _alive: mpsc::Sender<()>,
}

impl Actor for Driver {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let Some(task) = self.task.take() else { return };
        let supervisor = self.supervisor.clone();
        let until_stopped = async move {
            if let Either::Right((Err(error), _)) =
                select(pin!(supervisor.stopping.cancelled()), pin!(task.run())).await
            {
                tracing::debug!("failed: {error}");
                supervisor.stop(Some(error));
            }
        };
        context.spawn(until_stopped.into_actor(self).map(|(), _, context| context.stop()));
    }
}
