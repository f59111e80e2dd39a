//! `kill -9` in the middle of a job, whose worker finishes while nobody runs; then a restart.

use std::{fs, thread, time::Duration};

use super::{Row, Target, claw::Server};
use crate::{
    measure::count,
    rig::with_worker,
    sandbox::{Sandbox, eventually, signal},
};

const WORK: &str = ": >working; while [ -e working ]; do sleep 0.01; done; : >worked";
/// How long a side has, after the last restart, to come up with the results.
const GRACE: Duration = Duration::from_secs(3);

pub fn rows() -> Vec<Row> {
    let (trials, ours, theirs) = (count(20), with_worker(1, WORK), with_worker(1, WORK));
    let mut server = Server::start(&theirs);
    for n in 1..=trials {
        server.submit(&format!("job-{n}"));
        interrupt(&theirs, || server.kill());
        server = Server::start(&theirs);

        ours.detach("l0", "task");
        interrupt(&ours, || signal(ours.daemon().unwrap(), "KILL"));
        ours.text(&["daemon", "start"]);
    }
    thread::sleep(GRACE);
    // A job that was run again would still be working, so only the first worker's result can count.
    let collected = [
        (1..=trials).filter(|n| server.has_result(&format!("job-{n}"))).count(),
        (1..=trials).filter(|n| ours.json(&["show", &format!("ext-{n}")])["resultText"] == "ok").count(),
    ];
    let measure = "Results collected after kill -9, of 20";
    vec![Row::without_floor(measure, "jobs", collected.map(|jobs| jobs as f64), Target::All(trials as f64))]
}

fn interrupt(sandbox: &Sandbox, kill: impl FnOnce()) {
    let (working, worked) = (sandbox.path("project/working"), sandbox.path("project/worked"));
    eventually("the worker to start", || working.exists().then_some(()));
    kill();
    fs::remove_file(working).unwrap();
    eventually("the worker to finish", || fs::remove_file(&worked).ok());
}
