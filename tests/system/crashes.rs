//! Real processes with checkpoints, which are killed, frozen and stopped.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::fixtures::*;
use crate::processes::*;

pub static WORDS: LazyLock<String> =
    LazyLock::new(|| (0..3000_u32).map(|n| format!("w{} é{}\n", n * n % 101, n % 7)).collect());

const COUNT: &str = "run wordcount words.txt --running --split-size 500";

pub fn running_counts() -> Vec<String> {
    let mut counts = HashMap::<_, u32>::new();
    sorted(WORDS.split_whitespace().map(|word| {
        let count = counts.entry(word).and_modify(|count| *count += 1).or_insert(1);
        format!(r#"{{"word":"{word}","count":{count}}}"#)
    }))
}

/// A folder in which one job runs again and again.
pub struct Durable {
    folder: TempDir,
    pub store: String,
    pub environment: Vec<(&'static str, String)>,
}

impl Durable {
    pub fn new() -> Self {
        let job =
            Self { folder: tempfile::tempdir().unwrap(), store: "store".into(), environment: Vec::new() };
        job.put("words.txt", &*WORDS);
        job
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn plainly(&self, program: &str, line: &str) -> Process {
        Process::start(command(program, line).current_dir(&self.folder).envs(self.environment.clone()))
    }

    pub fn start(&self, line: &str) -> Process {
        self.plainly(
            "pondskater",
            &format!("{line} --checkpoints {} --checkpoint-every 30ms --output out", self.store),
        )
    }

    /// Starts the job, and gives it once it has committed something new.
    pub fn under_way(&self, line: &str) -> Process {
        let (before, mut job) = (self.rows().len(), self.start(line));
        self.await_more(before, &mut job);
        job
    }

    pub fn await_more(&self, before: usize, job: &mut Process) {
        wait_until("more is committed", || {
            let was_running = job.is_running();
            self.rows().len() > before || (assert!(was_running, "{}", job.messages()), false).1
        });
    }

    fn rows_in_order(&self) -> Vec<String> {
        let parts = self.path("out").read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        let parts = sorted(parts.filter(|path| path.extension().is_some_and(|end| end == "jsonl")));
        String::from_iter(parts.iter().map(|part| std::fs::read_to_string(part).unwrap()))
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn rows(&self) -> Vec<String> {
        sorted(self.rows_in_order())
    }

    #[track_caller]
    pub fn assert_counted_once(&self) {
        assert!(self.rows() == running_counts(), "{} rows", self.rows().len());
        let hidden = |entry: &std::fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        assert_eq!(
            self.path("out").read_dir().unwrap().flatten().filter(hidden).count(),
            0,
            "drafts are left"
        );
    }
}

#[test]
fn a_job_that_is_killed_on_two_workers_and_then_on_four_finishes_on_one() {
    let job = Durable::new();
    for place in ["--threads 2", "--processes 2 --threads 2"] {
        drop(job.under_way(&format!("{COUNT} --rate 500 {place}")));
    }
    job.start(&format!("{COUNT} --threads 1")).succeeds();
    job.assert_counted_once();
    job.start(&format!("{COUNT} --rate 1")).succeeds();
    job.assert_counted_once();
}

#[test]
fn a_signal_takes_a_last_checkpoint_and_is_no_success() {
    for (name, number, place) in [("TERM", 15, ""), ("INT", 2, "--processes 2")] {
        let job = Durable::new();
        let options = "--checkpoints store --checkpoint-every 1h --output out";
        let mut running = job.plainly("pondskater", &format!("{COUNT} --rate 500 {place} {options}"));
        let draft_size = || {
            job.path("out")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .flat_map(|draft| draft.metadata())
                .map(|draft| draft.len())
                .max()
        };
        wait_until("rows are drafted", || draft_size() > Some(0));
        signal(running.child.id(), name);
        assert_eq!(running.child.wait().unwrap().signal(), Some(number), "{}", running.messages());
        assert!((1..running_counts().len()).contains(&job.rows().len()));
        job.start(COUNT).succeeds();
        job.assert_counted_once();
    }
}

#[test]
fn a_child_host_that_is_killed_is_replaced() {
    let job = Durable::new();
    let mut master = job.under_way(&format!("{COUNT} --rate 1500 --processes 2"));
    let before = master.children();
    signal(before[0], "KILL");
    wait_until("it recovers", || master.messages().contains("resuming from"));
    job.await_more(job.rows().len(), &mut master);
    assert_eq!(master.children().iter().filter(|child| !before.contains(child)).count(), 1);
    master.succeeds();
    job.assert_counted_once();
}

#[test]
fn a_cluster_goes_on_with_the_hosts_that_remain_and_with_a_new_master() {
    let (job, address) = (Durable::new(), free_address());
    job.plainly("pondskater", "credentials key").succeeds();
    let host = || job.plainly("pondskater", &format!("host --master {address} --credentials key"));
    let line = |hosts| format!("master --listen {address} --credentials key --hosts {hosts} {}", &COUNT[4..]);
    let mut hosts = vec![host(), host(), host()];
    let mut master = job.under_way(&format!("{} --rate 500", line(3)));
    hosts.pop();
    wait_until("it recovers", || master.messages().contains("resuming from"));
    job.await_more(job.rows().len(), &mut master);
    drop(master);
    job.start(&line(2)).succeeds();
    job.assert_counted_once();
}

#[test]
fn a_host_that_is_waiting_takes_the_place_of_one_that_is_lost() {
    let (mut job, address) = (Durable::new(), free_address());
    job.environment.push(("RUST_LOG", "info".into()));
    job.plainly("pondskater", "credentials key").succeeds();
    let host =
        |name| job.plainly("pondskater", &format!("host --master {address} --credentials key --name {name}"));
    let (_stays, leaves) = (host("stays"), host("leaves"));
    let master = job.under_way(&format!(
        "master --listen {address} --credentials key --hosts 2 {} --rate 50",
        &COUNT[4..]
    ));
    let spare = host("spare");
    wait_until("it is hung up on", || spare.messages().contains("the job has ended"));
    drop(leaves);
    wait_until("it recovers", || master.messages().contains("resuming from"));
    assert!(master.messages().contains("host `spare` has joined"), "{}", master.messages());
}

#[test]
fn a_frozen_master_that_wakes_up_commits_nothing() {
    let job = Durable::new();
    let frozen = job.under_way(&format!("{COUNT} --rate 500"));
    signal(frozen.child.id(), "STOP");
    job.start(&format!("{COUNT} --rate 5000")).succeeds();
    signal(frozen.child.id(), "CONT");
    frozen.fails_with("error: ");
    job.assert_counted_once();
}

#[test]
fn a_failure_that_repeats_ends_the_job_with_its_cause() {
    let job = Durable::new();
    job.plainly(APP, "run poison --processes 2 --checkpoints store")
        .fails_with("5 attempts in a row have failed, the last when it lost host `host-");
}

#[test]
fn a_job_says_what_it_cannot_guarantee_and_does_not_recover_past_that() {
    let job = Durable::new();
    let mut master = job.plainly("pondskater", "run wordcount - --running --processes 2 --checkpoints store");
    master.ping();
    for notice in [
        "standard input cannot be read again",
        "standard output cannot commit, so it gets each row at least once",
    ] {
        assert!(master.messages().contains(notice), "{}", master.messages());
    }
    signal(master.children()[0], "KILL");
    master.fails_with("it does not recover by itself, since standard input cannot be read again");
}

#[test]
fn a_job_that_may_have_lost_input_resumes_only_when_told_to() {
    let job = Durable::new();
    let mut piped = job.start("run wordcount - --running");
    std::io::Write::write_all(piped.child.stdin.as_mut().unwrap(), b"ping\n").unwrap();
    job.await_more(0, &mut piped);
    drop(piped);
    job.start("run wordcount - --running")
        .fails_with("standard input cannot be read again from the checkpoint on");
    job.start("run wordcount - --running --accept-lost-input").succeeds();

    let (job, line) = (Durable::new(), "run wordcount words.txt --running --follow");
    drop(job.under_way(&format!("{line} --rate 500")));
    job.put("words.txt", "anew\n");
    job.start(line).fails_with("words.txt has been cut back");
    job.put("next.txt", "anew\n");
    std::fs::rename(job.path("next.txt"), job.path("words.txt")).unwrap();
    job.start(line).fails_with("a followed file has gone");
    job.under_way(&format!("{line} --accept-lost-input"));
}

#[test]
fn state_that_is_discarded_at_the_start_is_not_discarded_again_in_a_recovery() {
    let job = Durable::new();
    job.put("words.txt", "a\n".repeat(1000));
    drop(job.under_way(&format!("{COUNT} --rate 500")));
    let mut master = job.under_way(&format!("{COUNT} --rate 500 --processes 1 --discard-state counts"));
    let starts = || job.rows().iter().filter(|row| row.ends_with(":1}")).count();
    wait_until("it counts afresh", || starts() == 2);
    signal(master.children()[0], "KILL");
    wait_until("it ends", || !master.is_running());
    assert!(master.messages().contains("recovering"), "{}", master.messages());
    master.succeeds();
    assert_eq!((starts(), job.rows().len()), (2, 1000));
}

#[test]
fn a_run_that_is_taken_over_says_that_and_nothing_else() {
    let job = Durable::new();
    let line = format!("{COUNT} --rate 500 --checkpoints store --checkpoint-every 1h --output out");
    let mut earlier = job.plainly("pondskater", &line);
    let drafts = || job.path("out").read_dir().into_iter().flatten().flatten();
    wait_until("rows are drafted", || {
        drafts().flat_map(|draft| draft.metadata()).any(|draft| draft.len() > 0)
    });
    job.start(COUNT).succeeds();
    signal(earlier.child.id(), "TERM");
    wait_until("it ends", || !earlier.is_running());
    assert_eq!(
        earlier.messages(),
        "error: another run of this job has taken over the checkpoints in store\n"
    );
}

#[test]
fn a_manifest_that_is_listed_and_cannot_be_read_is_reported() {
    let job = Durable::new();
    std::fs::create_dir(job.path("store")).unwrap();
    std::os::unix::fs::symlink("nowhere", job.path("store/0000000007.checkpoint")).unwrap();
    job.start(COUNT).fails_with("checkpoint 7 in store");
}

#[test]
fn a_host_is_replaced_after_another_program_has_been_installed_over_the_masters() {
    let job = Durable::new();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("pondskater");
    std::fs::hard_link(path_of("pondskater"), &program).unwrap();
    let line =
        format!("{COUNT} --rate 3000 --processes 1 --checkpoints store --checkpoint-every 30ms --output out");
    let mut master = job.plainly(program.to_str().unwrap(), &line);
    job.await_more(0, &mut master);
    std::fs::remove_file(program).unwrap();
    signal(master.children()[0], "KILL");
    master.succeeds();
    job.assert_counted_once();
}

#[test]
fn every_kind_of_file_resumes_in_order_and_is_known_when_it_is_replaced() {
    let table = |mark: &str| String::from_iter((0..2000).map(|n| format!("{n};\"é{mark}\n{n}\"\n")));
    let files = |job: &Durable, mark| {
        let text = format!("A title\n\nn;text\n{}", table(mark));
        job.put("plain.csv", format!("\u{feff}{text}"));
        job.put("mac.csv", text.replace('\n', "\r"));
        job.put(
            "wide.csv",
            Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)),
        );
        for name in ["packed.jsonl.gz", "array.json", "columns.parquet"] {
            job.plainly("pondskater", &format!("run convert plain.csv --output {name}")).succeeds();
        }
    };
    let names = ["plain.csv", "mac.csv", "wide.csv", "packed.jsonl.gz", "array.json", "columns.parquet"];
    let job = Durable::new();
    files(&job, "a");
    let whole = job.plainly("pondskater", "run convert plain.csv").succeeds();
    for name in names {
        let line = format!("run convert {name} --split-size 700");
        drop(job.under_way(&format!("{line} --rate 1000")));
        drop(job.under_way(&format!("{line} --rate 1000")));
        // A copy, as on another machine, is compared and found the same.
        job.put(name, std::fs::read(job.path(name)).unwrap());
        job.start(&line).succeeds();
        assert!(job.rows_in_order().iter().eq(whole.lines()), "{name}");
        files(&job, "bb");
        job.start(&line).fails_with(&format!("{name} has changed since it was read"));
        files(&job, "a");
        ["out", "store"].into_iter().for_each(|folder| std::fs::remove_dir_all(job.path(folder)).unwrap());
    }
}

#[test]
fn a_job_that_failed_on_a_bad_record_goes_on_once_that_is_set_aside() {
    let job = Durable::new();
    let good = String::from_iter((0..300).map(|n| format!("{{\"n\":{n}}}\n")));
    job.put("rows.jsonl", format!("{good}oops\n{good}oops\n{good}"));
    job.start("run convert rows.jsonl --rate 1000").fails_with("line 301");
    assert!(!job.rows().is_empty());
    let setting_aside = job.under_way("run convert rows.jsonl --rate 500 --rejects bad.jsonl");
    wait_until("a reject is committed", || job.path("bad.jsonl").metadata().is_ok_and(|file| file.len() > 0));
    drop(setting_aside);
    job.start("run convert rows.jsonl --rejects bad.jsonl").succeeds();
    assert!(job.rows_in_order().iter().eq(good.repeat(3).lines()));
    assert_eq!(std::fs::read_to_string(job.path("bad.jsonl")).unwrap().lines().count(), 2);
    job.plainly("pondskater", "run wordcount . --checkpoints other")
        .fails_with("other is part of the input .");
}

#[test]
fn output_that_has_been_cut_short_or_would_be_left_in_a_spool_is_refused() {
    let job = Durable::new();
    job.put("rows.jsonl", String::from_iter((0..900).map(|n| format!("{{\"n\":{n}}}\noops\n"))));
    let start = |options: &str| {
        job.plainly("pondskater", &format!("run convert rows.jsonl --checkpoints store --checkpoint-every 30ms --output out.jsonl {options}"))
    };
    let mut running = start("--rejects bad.csv --rate 100");
    wait_until("rows are committed", || {
        job.path(".bad.csv.spool").metadata().is_ok_and(|file| file.len() > 999)
    });
    signal(running.child.id(), "TERM");
    wait_until("it stops", || !running.is_running());
    start("--rejects other.csv").fails_with("the rows so far are kept for bad.csv");

    let committed = std::fs::read(job.path("out.jsonl")).unwrap();
    job.put("out.jsonl", &committed[..committed.len() - 3]);
    start("--rejects bad.csv").fails_with("out.jsonl: it has been cut short");
    job.put("out.jsonl", committed);
    start("--rejects bad.csv").succeeds();
    let lines = |name| std::fs::read_to_string(job.path(name)).unwrap().lines().count();
    assert_eq!([lines("out.jsonl"), lines("bad.csv")], [900, 901]);
}

#[test]
fn a_file_that_is_renamed_is_not_read_again() {
    let job = Durable::new();
    let (first, rest) = WORDS.split_at(WORDS.find('\n').unwrap() + 1);
    std::fs::create_dir(job.path("in")).unwrap();
    job.put("in/a.txt", first);
    job.put("in/b.txt", rest);
    let mut running = job.start("run wordcount in --running --rate 500");
    job.await_more(10, &mut running);
    drop(running);
    for (from, to) in [("in/a.txt", "in/done.txt"), ("in/b.txt", "in/c.txt")] {
        std::fs::rename(job.path(from), job.path(to)).unwrap();
    }
    job.start("run wordcount in --running").succeeds();
    job.assert_counted_once();
}

#[test]
fn a_followed_file_resumes_across_a_rotation() {
    let job = Durable::new();
    let (first, rest) = WORDS.split_at(WORDS[..9000].rfind('\n').unwrap() + 1);
    std::fs::create_dir(job.path("logs")).unwrap();
    job.put("logs/app.log", first);
    drop(job.under_way("run wordcount logs --running --follow --rate 500"));
    std::fs::rename(job.path("logs/app.log"), job.path("logs/app.log.1")).unwrap();
    let (rest, last) = rest.split_at(rest.match_indices('\n').nth(1000).unwrap().0 + 1);
    job.put("logs/app.log", rest);
    job.put("logs/app.log.2.gz", gzip(first));
    job.put("logs/delivery.gz", gzip(last));
    let _running = job.start("run wordcount logs --running --follow");
    wait_until("all has come", || job.rows().len() >= running_counts().len());
    assert!(job.rows() == running_counts());
}

#[test]
fn another_jobs_checkpoints_are_refused_and_left_alone() {
    let job = Durable::new();
    let running = job.under_way(&format!("{COUNT} --rate 1500"));
    job.start("run convert words.txt")
        .fails_with("is another job's: its workflow was `wordcount`, and now is `convert`");
    job.start("run wordcount words.txt").fails_with("its --running was `true`, and now is not given");
    running.succeeds();
    job.assert_counted_once();
}

#[test]
fn a_full_disk_fails_the_job_and_spares_the_last_checkpoint() {
    let job = Durable::new();
    job.put("many.txt", String::from_iter((0..20_000).map(|n| format!("word-{n}\n"))));
    // Files over 32 KB cannot be written, and the state soon is larger.
    let line = "run wordcount many.txt --top 1 --checkpoints store --checkpoint-every 10ms";
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 64; exec \"$0\" \"$@\""]).arg(path_of("pondskater"));
    Process::start(limited.args(line.split(' ')).args(["--rate", "2000"]).current_dir(&job.folder))
        .fails_with("cannot write checkpoints in store: File too large");
    let mut resumed = job.plainly("pondskater", line);
    wait_until("it ends", || !resumed.is_running());
    assert!(resumed.messages().contains("resuming from"));
    assert_eq!(resumed.succeeds(), "{\"word\":\"word-0\",\"count\":1}\n");
}

#[test]
fn the_checkpoints_command_lists_them_and_shows_a_nodes_state() {
    let job = Durable::new();
    drop(job.under_way(&format!("{COUNT} --rate 500")));
    let listed = job.plainly("pondskater", "checkpoints store").succeeds();
    let newest: serde_json::Value = listed.lines().last().unwrap().parse().unwrap();
    assert_eq!((&newest["finished"], &newest["nodes"][1]["name"]), (&false.into(), &"counts".into()));
    let states = job.plainly("pondskater", "checkpoints store --node counts").succeeds();
    assert_eq!(newest["nodes"][1]["states"], states.lines().count());
    assert!(states.contains(r#""key":"w0","state":"#), "{states}");
    job.plainly("pondskater", "checkpoints store --node typo").fails_with("it has `words/cut`, `counts`");
    job.plainly("pondskater", "checkpoints nowhere").fails_with("there are no checkpoints in nowhere");
}

/// Each folder in `tests/checkpoints/format-*` is a job that a release left unfinished. Its file
/// `command` has the arguments, and its `whole` the sorted rows and late records of an undisturbed run.
#[test]
fn the_checkpoints_of_every_release_resume() {
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("checkpoints").read_dir().unwrap().flatten();
    let jobs = Vec::from_iter(formats.flat_map(|format| format.path().read_dir().unwrap().flatten()));
    assert!(!jobs.is_empty());
    for kept in jobs {
        let job = Durable::new();
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(kept.path().join("."))
                .arg(job.folder.path())
                .status()
                .unwrap()
                .success()
        );
        let read = |name| std::fs::read_to_string(job.path(name)).unwrap_or_default();
        let mut resumed = job.start(&format!("{} --threads 3", read("command")));
        wait_until("it ends", || !resumed.is_running());
        assert!(resumed.messages().contains("resuming from"), "{}", resumed.messages());
        resumed.succeeds();
        let rows = sorted(job.rows().into_iter().chain(read("late.jsonl").lines().map(String::from)));
        assert_eq!(rows, Vec::from_iter(read("whole").lines()), "{:?}", kept.path());
    }
}
