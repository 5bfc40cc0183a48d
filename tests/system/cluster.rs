//! Real processes on loopback: starting in each way, being turned away, and failing.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use pondskater::cluster::HostOptions;
use tempfile::TempDir;

use crate::fixtures::*;
use crate::processes::*;

const RUNNING: &str = "wordcount - --running --threads 1";

/// A master's address and credentials.
struct Site {
    program: &'static str,
    address: String,
    folder: TempDir,
}

impl Site {
    fn new(program: &'static str) -> Self {
        let site = Self { program, address: free_address(), folder: tempfile::tempdir().unwrap() };
        start(program, &format!("credentials {}", site.credentials())).succeeds();
        site
    }

    fn credentials(&self) -> String {
        self.folder.path().join("cluster.pem").display().to_string()
    }

    fn master_command(&self, line: &str) -> Command {
        command(
            self.program,
            &format!("master --listen {} --credentials {} {line}", self.address, self.credentials()),
        )
    }

    fn host_command(&self, line: &str) -> Command {
        command(
            self.program,
            &format!("host --master {} --credentials {} {line}", self.address, self.credentials()),
        )
    }

    fn master(&self, line: &str) -> Process {
        Process::start(&mut self.master_command(line))
    }

    fn host(&self, line: &str) -> Process {
        Process::start(&mut self.host_command(line))
    }
}

#[test]
fn a_node_keeps_to_its_tag_and_metadata_crosses_hosts() {
    for tls in ["", "--tls"] {
        let tags = "--processes 3 --threads 1 --host-tags gpu --host-tags ssd --host-tags ssd,gpu";
        let rows = start(APP, &format!("run stamp gpu {tags} {tls}")).succeeds();
        assert_eq!(
            sorted(rows.lines()),
            [r#"[0,"host-3"]"#, r#"[1,"host-1"]"#, r#"[2,"host-3"]"#, r#"[3,"host-1"]"#]
        );
    }
}

#[test]
fn a_placement_that_cannot_be_met_fails_before_the_start() {
    let message = "node `stamp`: it needs a host with the tag `gpu`, and there is none among `host-1` (ssd)";
    start(APP, "run stamp gpu --processes 1 --host-tags ssd").fails_with(message);
}

#[test]
fn the_graph_shows_where_workers_run() {
    insta::assert_snapshot!(
        start(APP, "graph stamp gpu --processes 2 --threads 3 --host-tags gpu").succeeds()
    );
}

#[test]
fn a_failure_on_a_host_names_its_node_and_host() {
    start(APP, "run panic --processes 2 --threads 1").fails_with("node `check` on host `host-1`: panic");
    start(APP, "run sparse --processes 1")
        .fails_with("Sparse` does not survive being sent between workers: its field `note`");
}

#[test]
fn a_callback_that_outlasts_the_silence_limit_is_not_a_lost_host() {
    assert_eq!(start(APP, "run busy 8 --processes 2 --threads 1").succeeds(), "1\n1\n");
}

#[test]
fn a_dead_or_frozen_host_is_named_and_no_process_is_left() {
    for how in ["KILL", "STOP"] {
        let mut job = start("pondskater", &format!("run {RUNNING} --processes 2"));
        job.ping();
        let hosts = job.children();
        signal(hosts[1], how);
        job.fails_with("lost host `host-2`");
        assert!(hosts.into_iter().all(has_ended));
    }
}

#[test]
fn hosts_hold_no_secret_in_their_command_line_and_do_not_outlive_their_master() {
    for how in ["INT", "KILL"] {
        let mut job = start("pondskater", &format!("run {RUNNING} --processes 2"));
        job.ping();
        let hosts = job.children();
        let command_line = std::fs::read_to_string(format!("/proc/{}/cmdline", hosts[0])).unwrap();
        assert_eq!(Vec::from_iter(command_line.split_terminator('\0').skip(1)), ["--as-host"]);
        signal(job.child.id(), how);
        wait_until("the hosts end", || hosts.iter().copied().all(has_ended));
    }
}

#[test]
fn hosts_started_by_hand_serve_one_master_after_another_even_a_killed_one() {
    let site = Site::new("pondskater");
    let _early = site.host("--name a");
    let mut first = site.master(&format!("--hosts a,b {RUNNING}"));
    let _late = site.host("--name b");
    first.ping();
    drop(first);
    for _ in 0..2 {
        let mut next = site.master(&format!("--hosts 2 {RUNNING}"));
        next.ping();
        assert_eq!(next.succeeds(), "{\"word\":\"ping\",\"count\":1}\n");
    }
}

#[test]
fn a_missing_host_is_named_after_the_wait() {
    let site = Site::new("pondskater");
    let mut hosts = [site.host("--name a"), site.host("--name c"), site.host("--name other")];
    site.master(&format!("--hosts a,b,c --wait 5s {RUNNING}"))
        .fails_with("only 2 of 3 hosts joined within 5s; missing: `b`; host `other` was not taken");
    assert!(hosts.iter_mut().all(Process::is_running));
}

#[test]
fn a_port_that_is_taken_is_named() {
    let site = Site::new("pondskater");
    let _taken = TcpListener::bind(&site.address).unwrap();
    site.master(&format!("--hosts 1 {RUNNING}")).fails_with(&format!("cannot listen on {}", site.address));
}

#[test]
fn a_host_with_another_binary_is_turned_away_and_the_master_takes_the_next() {
    let mut site = Site::new("pondskater");
    let mut master = site.master(&format!("--hosts 1 {RUNNING}"));
    site.program = APP;
    site.host("").fails_with("turned this host away: its binary differs");
    site.program = "pondskater";
    let _right = site.host("");
    master.ping();
}

#[test]
fn a_host_with_another_plan_fails_the_job() {
    let site = Site::new(APP);
    let _host = Process::start(site.host_command("--name odd").env("MOOD", "wild"));
    site.master("--hosts 1 moody")
        .fails_with("host `odd`: its plan differs from the master's, first at node `calm`");
}

#[test]
fn a_host_that_would_read_another_file_fails_the_job() {
    let (site, elsewhere) = (Site::new(APP), tempfile::tempdir().unwrap());
    let _host = Process::start(site.host_command("--name far --threads 1").current_dir(&elsewhere));
    let run = |differing: &str, arguments: &str| {
        for (folder, is_host) in [(&site.folder, false), (&elsewhere, true)] {
            std::fs::create_dir_all(folder.path().join("folder")).unwrap();
            for name in ["argument.txt", "other.txt", "listed.txt", "folder/inner.txt"] {
                std::fs::write(
                    folder.path().join(name),
                    if is_host && name == differing { "abd" } else { "abc" },
                )
                .unwrap();
            }
        }
        if let Some(missing) = differing.strip_prefix("no ") {
            std::fs::remove_file(elsewhere.path().join(missing)).unwrap();
        }
        Process::start(
            site.master_command(&format!("--hosts 1 length {arguments}")).current_dir(&site.folder),
        )
    };
    run("argument.txt", "").fails_with("host `far`: its argument.txt differs from that of the master");
    run("other.txt", "-rother.txt").fails_with("its other.txt differs");
    run("folder/inner.txt", "-f folder").fails_with("its folder differs");
    run("listed.txt", "").fails_with("its listed.txt differs");
    run("no listed.txt", "").fails_with("it lacks listed.txt, which the master has");
    assert_eq!(run("other.txt", "-f folder").succeeds(), "3\n");

    // An output is the master's alone.
    run("other.txt", "-w other.txt").succeeds();
    let read = |folder: &TempDir| std::fs::read_to_string(folder.path().join("other.txt")).unwrap();
    assert_eq!([read(&site.folder), read(&elsewhere)], ["3\n", "abd"]);
}

#[test]
fn other_credentials_neither_join_a_master_nor_give_a_host_work() {
    let (ours, mut theirs) = (Site::new("pondskater"), Site::new("pondskater"));
    theirs.address.clone_from(&ours.address);
    let mut host = theirs.host("");
    ours.master(&format!("--hosts 1 --wait 3s {RUNNING}"))
        .fails_with("a caller from 127.0.0.1 did not have the credentials");
    assert!(
        host.is_running() && host.messages().contains("does not have this host's credentials"),
        "{}",
        host.messages()
    );
    assert!(!host.messages().contains("PRIVATE KEY"));
}

#[test]
fn credentials_are_private_and_never_overwritten() {
    let site = Site::new("pondskater");
    assert_eq!(std::fs::metadata(site.credentials()).unwrap().permissions().mode() & 0o777, 0o600);
    start("pondskater", &format!("credentials {}", site.credentials())).fails_with("exists");
    std::fs::write(site.credentials(), "hello").unwrap();
    site.host("").fails_with("they are damaged");
}

#[test]
fn garbage_and_silence_are_dropped_and_do_not_disturb_the_job() {
    let (site, host_address) = (Site::new("pondskater"), free_address());
    let mut master = site.master(&format!("--hosts 1 {RUNNING}"));
    let pester = |address: &str| {
        wait_until("it listens", || TcpStream::connect(address).is_ok());
        let said: [&[u8]; 3] = [b"", b"GET / HTTP/1.0\r\n\r\n", &[0xFF; 10_000]];
        let connect = |n: usize| {
            let mut connection = TcpStream::connect(address).unwrap();
            let _ = connection.write_all(said[n.saturating_sub(150) % 3]);
            connection
        };
        Vec::from_iter((0..170).map(connect))
    };
    let mut crowd = pester(&site.address);
    let _host = site.host(&format!("--listen {host_address}"));
    master.ping();
    crowd.extend(pester(&host_address));
    master.ping();
    for mut connection in crowd {
        connection.set_read_timeout(Some(DEADLINE)).unwrap();
        let closed = connection.read_to_end(&mut Vec::new());
        assert!(
            closed.is_ok() || closed.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionReset)
        );
    }
    master.ping();
    assert_eq!(master.succeeds().lines().count(), 3);
}

#[test]
fn a_host_with_a_bad_address_says_so_at_once() {
    let credentials = pondskater::cluster::Credentials::generate().unwrap();
    let served = std::thread::spawn(|| {
        pondskater::App::new("none").serve(&HostOptions::new("127.0.0.1", credentials))
    });
    wait_until("it gives up", || (std::thread::sleep(Duration::from_millis(10)), served.is_finished()).1);
    assert!(
        served.join().unwrap().unwrap_err().to_string().starts_with("cannot reach the master at 127.0.0.1")
    );
}

#[test]
fn a_program_starts_its_own_hosts_and_collects_their_results() {
    let job = |processes: Option<&str>| {
        let mut command = command("examples/yardstick", "keyed-count 10000 7");
        Process::start(command.envs(processes.map(|count| ("PROCESSES", count)))).succeeds()
    };
    assert!(job(None).starts_with("rows=10000 "));
    assert_eq!(job(Some("2")), job(None));
}
