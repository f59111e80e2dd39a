//! Memory at rest, over all of a side's processes.
//!
//! A sum of RSS counts a page once for each process that maps it, so it counts Laneway's binary again for each
//! keeper. A sum of PSS counts it once. Both are given.

use std::{thread, time::Duration};

use serde_json::json;

use super::{Row, Target, claw::Server};
use crate::{
    measure::{count, megabytes},
    rig::{attach, instant, run_on},
};

/// Node gives memory back after about eight idle seconds.
const SETTLE_SECONDS: usize = 12;

pub fn rows() -> Vec<Row> {
    [("Idle memory", 1, 5.0), ("Memory with 1,000 idle lanes", count(1000), 3.0)]
        .into_iter()
        .flat_map(idle)
        .collect()
}

/// After one job in each of `lanes`.
fn idle((measure, lanes, wanted): (&str, usize, f64)) -> [Row; 2] {
    let (ours, theirs) = (instant(lanes), instant(1));
    let server = Server::start(&theirs);
    ours.text(&["daemon", "start"]);
    let mut host = attach(&ours, "user");
    for lane in (0..lanes).map(|n| format!("l{n}")) {
        server.first_turn(&lane);
        assert_eq!(run_on(&mut host, json!({ "text": "task", "lane": lane }))["status"], "completed");
    }
    thread::sleep(Duration::from_secs(count(SETTLE_SECONDS) as u64));
    [("RSS", "VmRSS"), ("PSS", "Pss")].map(|(name, field)| {
        let sizes =
            [&theirs, &ours].map(|side| side.processes().iter().map(|(pid, _)| megabytes(*pid, field)).sum());
        Row::without_floor(&format!("{measure}, {name}"), "MB", sizes, Target::Less(wanted))
    })
}
