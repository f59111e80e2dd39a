//! 100,000 jobs through one daemon: its memory, descriptors and processes should stay level.

use std::{fs, thread};

use serde_json::json;

use crate::{
    measure::{count, figure, megabytes, milliseconds, percentile},
    rig::{attach, instant, run_on},
    sandbox::Sandbox,
};

const LANES: usize = 16;
const STRETCHES: usize = 25;
/// The jobs of one lane in one stretch.
const EACH: usize = 250;

/// What is watched, and by what share it may rise. Allocators and thread pools wander a little.
const GAUGES: [(&str, f64); 6] = [
    ("daemon MB", 0.1),
    ("keepers MB", 0.1),
    ("descriptors", 0.05),
    ("threads", 0.25),
    ("processes", 0.0),
    ("ms a job", 0.5),
];

pub fn run() {
    let sandbox = instant(LANES);
    sandbox.text(&["daemon", "start"]);
    let daemon = sandbox.daemon().unwrap();
    println!("{:>13}{}", "jobs", GAUGES.map(|(name, _)| format!("{name:>13}")).concat());
    let jobs = LANES * count(EACH);
    let stretch = |n| {
        let sandbox = &sandbox;
        let took = milliseconds(|| {
            thread::scope(|scope| (0..LANES).for_each(|lane| drop(scope.spawn(move || work(sandbox, lane)))));
        });
        let reading = read(sandbox, daemon, took / jobs as f64);
        println!("{:>13}{}", n * jobs, reading.map(|value| format!("{:>13}", figure(value))).concat());
        reading
    };
    let readings: Vec<_> = (1..=STRETCHES).map(stretch).collect();
    assert_eq!(sandbox.daemon(), Some(daemon), "the daemon was replaced");

    println!("\nThe last fifth against the second, by which caches have filled:");
    let fifths: Vec<_> = readings.chunks(STRETCHES / 5).collect();
    for (gauge, (name, slack)) in GAUGES.into_iter().enumerate() {
        let [early, late] = [fifths[1], fifths[4]]
            .map(|fifth| percentile(&fifth.iter().map(|reading| reading[gauge]).collect::<Vec<_>>(), 50));
        let verdict = if late <= early * (1.0 + slack) { "level" } else { "GROWS" };
        println!("{name:>13}: {} to {}, {verdict}", figure(early), figure(late));
    }
}

/// One lane's stretch, on a new connection. Most jobs are plain, and a few take each of the other ways.
fn work(sandbox: &Sandbox, lane: usize) {
    let lane = format!("l{lane}");
    let mut host = attach(sandbox, &lane);
    for n in 0..count(EACH) {
        let mut task = json!({ "text": "task", "lane": lane, "newSession": n % 100 == 0, "repairs": 0 });
        match n % 100 {
            1 => assert_eq!(sandbox.text(&["run", "--lane", &lane, "task"]), "ok\n"),
            2 => {
                task["checks"] = json!(["exit 1"]);
                assert_eq!(run_on(&mut host, task)["verdict"], "refuted");
            }
            3 => {
                task["checks"] = json!(["sleep 60"]);
                let job = json!({ "job": host.call("submit", task).unwrap()["id"] });
                host.call("cancel", job.clone()).unwrap();
                assert_eq!(host.call("wait", job).unwrap()["status"], "canceled");
            }
            _ => assert_eq!(run_on(&mut host, task)["status"], "completed"),
        }
    }
}

/// Memory is what a process has to itself, without the binary's pages. Children that were never reaped count as
/// processes.
fn read(sandbox: &Sandbox, daemon: u32, per_job: f64) -> [f64; GAUGES.len()] {
    let live: Vec<_> = sandbox.processes().into_iter().map(|(pid, _)| pid).collect();
    let entries = |name| {
        let of = |pid| fs::read_dir(format!("/proc/{pid}/{name}")).into_iter().flatten().flatten();
        live.iter().flat_map(of).map(|entry| entry.path()).collect::<Vec<_>>()
    };
    let threads = entries("task");
    let children: String =
        threads.iter().flat_map(|thread| fs::read_to_string(thread.join("children"))).collect();
    let unreaped = children.split_whitespace().filter(|pid| !live.contains(&pid.parse().unwrap())).count();
    [
        megabytes(daemon, "RssAnon"),
        sandbox.keepers().into_iter().map(|pid| megabytes(pid, "RssAnon")).sum(),
        entries("fd").len() as f64,
        threads.len() as f64,
        (live.len() + unreaped) as f64,
        per_job,
    ]
}
