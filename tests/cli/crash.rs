//! Kills the daemon at random moments while eight lanes work.
//!
//! `LANEWAY_KILLS` and `LANEWAY_SEED` set how often, and when.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    host::Host,
    sandbox::{Sandbox, eventually, signal},
};

const LANES: usize = 8;
/// Enough to keep every lane busy, with a job queued behind the one that runs.
const OPEN_JOBS: usize = 2 * LANES;

/// What a host remembers through its lost connections.
#[derive(Default)]
struct Session {
    /// The jobs that were acknowledged, in order.
    jobs: Vec<String>,
    /// The ids of the notices that it took, in order, with their jobs.
    notices: Vec<(String, String)>,
}

#[test]
fn no_job_is_lost_or_repeated_however_often_the_daemon_is_killed() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (kills, seed) = (setting("LANEWAY_KILLS", 40), setting("LANEWAY_SEED", 1));
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "lanes": (0..LANES).map(|n| json!({ "id": format!("l{n}"), "worker": "stand-in" })).collect::<Vec<_>>() }));

    let (mut session, is_calm) = (Session::default(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            kill_daemons(&sandbox, kills, seed);
            is_calm.store(true, Ordering::SeqCst);
        });
        while let Err(error) = session.work(&sandbox, &is_calm) {
            assert_ne!(error.kind(), io::ErrorKind::WouldBlock, "a daemon went silent");
        }
    });
    println!("{kills} kills, seed {seed}: {} jobs", session.jobs.len());

    let jobs = sandbox.json(&["jobs", "--limit", "1000000"]);
    let jobs: BTreeMap<_, _> =
        jobs.as_array().unwrap().iter().map(|job| (job["id"].as_str().unwrap(), job)).collect();
    assert!(session.jobs.len() > OPEN_JOBS, "the lanes hardly worked");
    assert_eq!(jobs.len(), session.jobs.len());
    assert!(!sandbox.path("home/store/damaged").exists(), "a kill was taken for damage");
    for lane in 0..LANES {
        let own: Vec<_> = session.jobs.iter().enumerate().filter(|(n, _)| n % LANES == lane).collect();
        for (n, id) in &own {
            let job = jobs[id.as_str()];
            assert_eq!(
                [&job["status"], &job["resultText"], &job["attempts"]],
                [&json!("completed"), &json!(n.to_string()), &json!(1)]
            );
        }
        let effects: String = own.iter().map(|(n, _)| format!("{n}\n")).collect();
        assert_eq!(sandbox.read(&format!("project/effects-{lane}")), effects, "once each, and in order");
        let threads: BTreeSet<_> =
            own.iter().map(|(_, id)| jobs[id.as_str()]["sessionId"].as_str().unwrap()).collect();
        assert_eq!(threads.len(), 1, "lane {lane} kept its thread");
    }
    let mut noticed: Vec<_> = session.notices.iter().map(|(_, job)| job.as_str()).collect();
    noticed.sort_unstable();
    assert_eq!(noticed, jobs.keys().copied().collect::<Vec<_>>());

    sandbox.text(&["daemon", "stop"]);
    eventually("every process to end", || sandbox.processes().is_empty().then_some(()));
}

/// The pauses are the point here: they put each kill at another moment, start-up included.
fn kill_daemons(sandbox: &Sandbox, kills: u64, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let daemon = || sandbox.processes().into_iter().find(|(_, command)| command.contains(" daemon run"));
    let has_worked = || std::fs::read_dir(sandbox.path("home/logs")).unwrap().count() > 2 * OPEN_JOBS;
    // On a busy machine a daemon gets little done in its life, so more are killed there, each later than the last.
    for kill in (0..kills + 20).take_while(|kill| *kill < kills || !has_worked()) {
        let (pid, _) = eventually("a daemon", daemon);
        thread::sleep(Duration::from_micros(random.u64(..250_000 * (1 + kill.saturating_sub(kills)))));
        signal(pid, "KILL");
        eventually("its death", || daemon().is_none_or(|(other, _)| other != pid).then_some(()));
    }
}

impl Session {
    /// Keeps the lanes fed for as long as the killing lasts, and takes notices until none is owed.
    fn work(&mut self, sandbox: &Sandbox, is_calm: &AtomicBool) -> io::Result<()> {
        let complaint = String::from_utf8(sandbox.output(&["daemon", "start"]).stderr).unwrap();
        assert!(!complaint.contains("store"), "{complaint}");
        let mut host =
            Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env)?;
        loop {
            // A submission whose answer was lost is sent again under the same id, calm or not.
            let is_unsure = host.call("jobs", json!({ "limit": 1 }))?[0]["id"].as_str()
                != self.jobs.last().map(String::as_str);
            if is_unsure
                || (self.jobs.len() < self.notices.len() + OPEN_JOBS && !is_calm.load(Ordering::SeqCst))
            {
                self.submit(&mut host)?;
            } else if self.notices.len() < self.jobs.len() {
                let notice = host.command("deliver")?;
                self.take(&notice);
                host.answer(&notice, Some(true))?;
            } else {
                return Ok(());
            }
        }
    }

    fn submit(&mut self, host: &mut Host) -> io::Result<()> {
        let n = self.jobs.len();
        let task = format!("$ sleep 0.0{}; echo {n} >>effects-{}; answer={n}", n % 7, n % LANES);
        let lane = format!("l{}", n % LANES);
        let submitted = host.tool(
            "delegate_stand_in",
            &n.to_string(),
            json!({ "task": task, "lane": lane, "cwd": "." }),
        )?;
        let text = submitted["text"].as_str().unwrap();
        let id =
            text.split_whitespace().find(|word| word.starts_with("ext-")).unwrap_or_else(|| panic!("{text}"));
        self.jobs.push(id.to_owned());
        Ok(())
    }

    /// Only a notice whose acknowledgement died with the daemon comes again, and then under its own id.
    fn take(&mut self, notice: &Value) {
        let (id, job) = (notice["id"].as_str().unwrap(), notice["job"].as_str().unwrap());
        if self.notices.last().is_none_or(|(last, _)| last != id) {
            self.notices.push((id.to_owned(), job.to_owned()));
        }
    }
}
