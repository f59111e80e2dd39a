//! Homes that hold many jobs. Both sides are asked as running servers: the peer by HTTP, and Laneway by its socket.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Row, Target,
    claw::{self, Server},
    medians,
};
use crate::{
    measure::{count, milliseconds, timed},
    rig::{attach, fill, instant},
    sandbox::Sandbox,
};

pub fn rows() -> Vec<Row> {
    let [ours, larger, theirs] = [1; 3].map(instant);
    fill(&ours, count(10_000));
    fill(&larger, count(100_000));
    claw::fill(&theirs, count(10_000));

    let server = Server::start(&theirs);
    let peer = &mut || list(|| server.post("/workflow/list", &json!({ "limit": 25 }))["runs"].take());
    let beside_peer = medians(20, Duration::ZERO, [peer, &mut newest(&ours)]);
    drop(server);
    let [smaller, laneway] = medians(200, Duration::ZERO, [&mut newest(&ours), &mut newest(&larger)]);
    let measure = "Newest 25 of 100,000 jobs".into();
    vec![
        Row::without_floor("Newest 25 of 10,000 jobs", "ms", beside_peer, Target::Less(100.0)),
        Row { measure, unit: "ms", floor: None, peer: None, laneway, target: Target::Flat(smaller) },
        restart(&ours, &theirs),
    ]
}

fn newest(sandbox: &Sandbox) -> impl FnMut() -> f64 {
    let mut host = attach(sandbox, "reader");
    move || list(|| host.call("jobs", json!({ "limit": 25 })).unwrap())
}

fn list(ask: impl FnOnce() -> Value) -> f64 {
    let (took, jobs) = timed(ask);
    assert_eq!(jobs.as_array().unwrap().len(), 25);
    took
}

/// From no process to an old job's result.
fn restart(ours: &Sandbox, theirs: &Sandbox) -> Row {
    let peer = &mut || {
        let (took, server) = timed(|| Server::start(theirs));
        took + milliseconds(|| assert!(server.has_result("job-2")))
    };
    let laneway = &mut || {
        ours.text(&["daemon", "stop"]);
        milliseconds(|| assert_eq!(ours.json(&["show", "ext-2"])["resultText"], "ok"))
    };
    let times = medians(10, Duration::ZERO, [peer, laneway]);
    Row::without_floor("Restart with 10,000 jobs", "ms", times, Target::Less(2.0))
}
