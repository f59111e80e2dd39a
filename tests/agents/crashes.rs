//! SIGKILL in the middle of a real turn.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    rig::{LONG_COMMAND, Product, Rig, answer, assert_has, assert_mentions, files, names},
    sandbox::{eventually, signal},
};

for_both!(
    a_new_daemon_finds_the_running_turn,
    a_turn_that_ended_without_a_daemon_is_collected,
    a_killed_worker_is_resumed,
    a_killed_daemon_and_worker_are_resumed,
    a_killed_daemon_keeper_and_worker_are_resumed,
    a_killed_keeper_is_resumed,
);

#[derive(Clone, Copy)]
enum Victim {
    Daemon,
    Keeper,
    Worker,
}

/// A session's job, in whose first turn something was killed.
struct Crash {
    rig: Rig,
    id: String,
    before: Value,
}

impl Crash {
    fn new(product: Product, victims: &[Victim]) -> Self {
        let rig = Rig::new(product);
        let task = json!({ "task": format!("WORD=kiwi {LONG_COMMAND} @@say finished") });
        let id = rig.delegate(&mut rig.host(), "call", task);
        let before = rig.wait_for_command(&id);
        let pid = |victim: &Victim| match victim {
            Victim::Daemon => rig.daemon().unwrap(),
            Victim::Keeper => rig.keepers()[0],
            Victim::Worker => before["pid"].as_u64().unwrap().try_into().unwrap(),
        };
        let pids: Vec<_> = victims.iter().map(pid).collect();
        // None may live to see another die.
        for name in ["STOP", "KILL"] {
            pids.iter().for_each(|pid| signal(*pid, name));
        }
        eventually("them to die", || {
            rig.processes().iter().all(|(pid, _)| !pids.contains(pid)).then_some(())
        });
        Self { rig, id, before }
    }

    /// Checks that the job completes with nothing lost, repeated or left behind.
    fn assert_recovered(self, attempts: u32) {
        let Self { rig, id, before } = self;
        let job = rig.wait(&id);
        assert_has(
            &job,
            json!({ "status": "completed", "attempts": attempts, "sessionId": before["sessionId"] }),
        );
        assert_eq!(rig.read("project/effects"), "done\n");
        assert!(!rig.runs_command(), "{:#?}", rig.processes());
        if attempts == 1 {
            assert_has(&job, json!({ "resultText": "finished", "pid": before["pid"], "warnings": [] }));
        } else {
            assert_mentions(rig.last_request(), "Your last turn on ext-1 was interrupted");
            assert_mentions(&job["warnings"], "resumed after an interruption");
        }

        let mut host = rig.host();
        let notice = host.command("deliver").unwrap();
        assert_eq!(notice["job"], id);
        assert_mentions(&notice["text"], answer(&job));
        host.answer(&notice, Some(true)).unwrap();

        // Notices come in order, so a repeat of the first would come before this job's.
        let next = rig.delegate(&mut host, "next", json!({ "task": "@@recall WORD" }));
        assert_eq!(host.command("deliver").unwrap()["job"], next);
        assert_has(&rig.wait(&next), json!({ "resultText": "WORD=kiwi", "rebriefed": false }));
        rig.stop();
        assert_eq!(rig.host().command("deliver").unwrap()["job"], next, "only the unanswered notice is kept");
        rig.stop();

        let mut left = names(&rig.path("project"));
        left.retain(|name| name != "release");
        assert_eq!(left, ["effects"]);
    }
}

fn a_new_daemon_finds_the_running_turn(product: Product) {
    let crash = Crash::new(product, &[Victim::Daemon]);
    crash.rig.wait_for_command(&crash.id);
    crash.rig.release();
    crash.assert_recovered(1);
}

fn a_turn_that_ended_without_a_daemon_is_collected(product: Product) {
    let crash = Crash::new(product, &[Victim::Daemon]);
    let rig = &crash.rig;
    rig.release();
    let has_ended = |log: &PathBuf| fs::read_to_string(log).unwrap().contains(r#""type":"end""#);
    eventually("the turn to end", || files(&rig.path("home/logs")).into_iter().find(has_ended));
    assert_eq!(rig.daemon(), None);
    crash.assert_recovered(1);
}

fn a_killed_worker_is_resumed(product: Product) {
    Crash::new(product, &[Victim::Worker]).assert_recovered(2);
}

fn a_killed_keeper_is_resumed(product: Product) {
    Crash::new(product, &[Victim::Keeper]).assert_recovered(2);
}

fn a_killed_daemon_and_worker_are_resumed(product: Product) {
    Crash::new(product, &[Victim::Daemon, Victim::Worker]).assert_recovered(2);
}

fn a_killed_daemon_keeper_and_worker_are_resumed(product: Product) {
    Crash::new(product, &[Victim::Daemon, Victim::Keeper, Victim::Worker]).assert_recovered(2);
}
