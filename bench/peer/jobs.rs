//! Durable jobs on a worker that answers at once.

use std::{
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use tokio::task::JoinSet;

use super::{
    Row, Target,
    claw::{Library, Server},
    medians,
};
use crate::{
    measure::{milliseconds, timed},
    rig::{Embedded, completed, instant},
    sandbox::Sandbox,
};

const LANES: usize = 16;

pub fn rows() -> Vec<Row> {
    vec![one_at_a_time(), many_at_once(), cold_start(), status()]
}

fn one_at_a_time() -> Row {
    let (ours, theirs) = (instant(1), instant(1));
    let (laneway, mut peer) = (Embedded::open(&ours), Library::on_stand_in(&theirs));
    let times = medians(
        500,
        Duration::ZERO,
        [&mut || bare_spawn(&ours), &mut || peer.jobs(1, 1), &mut || timed(|| laneway.run("l0", "task")).0],
    );
    Row::milliseconds("Durable job, library", times, Target::Less(4.0))
}

fn many_at_once() -> Row {
    const EACH: usize = 20;
    let (ours, theirs) = (instant(LANES), instant(1));
    let (embedded, mut peer) = (Embedded::open(&ours), Library::on_stand_in(&theirs));
    let bare_lane = || (0..EACH).map(|_| bare_spawn(&ours)).sum::<f64>();
    let bare = || thread::scope(|scope| (0..LANES).for_each(|_| drop(scope.spawn(bare_lane))));
    let lane = |n| {
        let runtime = embedded.laneway.clone();
        async move {
            for _ in 0..EACH {
                completed(&runtime, &format!("l{n}"), "task").await;
            }
        }
    };
    let laneway =
        || embedded.tokio.block_on(async { (0..LANES).map(lane).collect::<JoinSet<_>>().join_all().await });
    let times = medians(
        5,
        Duration::ZERO,
        [&mut || milliseconds(bare), &mut || peer.jobs(LANES, EACH), &mut || timed(laneway).0],
    );
    let rates = times.map(|took| (LANES * EACH) as f64 * 1000.0 / took);
    Row {
        unit: "a second",
        ..Row::milliseconds("Durable jobs, 16 lanes, library", rates, Target::More(10.0))
    }
}

fn cold_start() -> Row {
    let (ours, theirs) = (instant(1), instant(1));
    let peer = &mut || {
        let (took, server) = timed(|| Server::start(&theirs));
        took + milliseconds(|| server.first_turn("first"))
    };
    let laneway = &mut || {
        let took = milliseconds(|| assert_eq!(ours.text(&["run", "task"]), "ok\n"));
        ours.text(&["daemon", "stop"]);
        took
    };
    let times = medians(15, Duration::ZERO, [&mut || bare_spawn(&ours), peer, laneway]);
    Row::milliseconds("Cold start to a worker's first answer", times, Target::Less(4.0))
}

fn status() -> Row {
    let (ours, theirs) = (instant(1), instant(1));
    let server = Server::start(&theirs);
    server.run("job-1");
    ours.text(&["run", "task"]);
    let peer = &mut || {
        milliseconds(|| assert!(server.command(&["workflow", "show", "job-1"]).contains("completed")))
    };
    let laneway = &mut || milliseconds(|| assert!(ours.text(&["show", "ext-1"]).contains("completed")));
    let times = medians(20, Duration::ZERO, [&mut || bare_spawn(&ours), peer, laneway]);
    Row::milliseconds("A job's status, command line", times, Target::Less(20.0))
}

fn bare_spawn(sandbox: &Sandbox) -> f64 {
    let mut worker = Command::new(sandbox.path("bin/worker"));
    worker.env_clear().envs(&sandbox.env).stdin(Stdio::null());
    milliseconds(|| assert!(worker.output().unwrap().stdout.ends_with(b"}\n")))
}
