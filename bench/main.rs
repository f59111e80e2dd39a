//! Times Laneway beside its floors. `scripts/bench [jobs] [history] [floods] [agents] [ladder]` runs it, and
//! `docs/benchmarks.md` has the method and the figures. Linux only.

#![allow(clippy::unwrap_used, reason = "a failed step should end the run")]

#[path = "../tests/support/agents.rs"]
mod agents;
#[path = "../tests/support/host.rs"]
mod host;
#[path = "../tests/support/sandbox.rs"]
mod sandbox;

mod floods;
mod follow_ups;
mod jobs;
mod ladder;

use std::time::Instant;

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts: [(&str, fn()); 5] = [
        ("jobs", jobs::durable),
        ("history", jobs::history),
        ("floods", floods::all),
        ("agents", follow_ups::all),
        ("ladder", ladder::all),
    ];
    for (name, part) in parts {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            println!("\n{name}");
            part();
        }
    }
}

/// Something to time, under its name.
type Contender<'a> = (&'a str, &'a mut dyn FnMut());

/// Runs the contenders in turn, so that all see the same machine, and prints each beside the first.
fn race(rounds: usize, contenders: &mut [Contender]) {
    const WARM_UP: usize = 3;
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..WARM_UP + rounds {
        for ((_, run), times) in contenders.iter_mut().zip(&mut times) {
            times.push(milliseconds(run));
        }
    }
    let floor = percentile(&times[0][WARM_UP..], 50);
    for ((name, _), times) in contenders.iter().zip(&times) {
        let (median, slow) = (percentile(&times[WARM_UP..], 50), percentile(&times[WARM_UP..], 99));
        println!(
            "  {name:<44}{median:>8.2} ms  p99 {slow:>7.2}  {:>5.1}x  {:>+7.2} ms",
            median / floor,
            median - floor
        );
    }
}

fn milliseconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64() * 1000.0
}

fn percentile(times: &[f64], percent: usize) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) * percent / 100]
}

/// A figure from `/proc/<pid>/status`, such as `VmRSS`, in megabytes.
fn megabytes(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// An embedded runtime on a sandbox's home.
struct Embedded {
    tokio: tokio::runtime::Runtime,
    laneway: laneway::Runtime,
}

impl Embedded {
    fn open(sandbox: &sandbox::Sandbox) -> Self {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let builder = laneway::Runtime::builder(sandbox.path("home")).env(sandbox.env.clone());
        Self { laneway: tokio.block_on(builder.open()).unwrap(), tokio }
    }

    fn run(&self, lane: &str, text: &str) -> laneway::Job {
        self.tokio.block_on(completed(&self.laneway, lane, text))
    }

    fn close(self) {
        self.tokio.block_on(self.laneway.shutdown());
    }
}

async fn completed(runtime: &laneway::Runtime, lane: &str, text: &str) -> laneway::Job {
    let job =
        runtime.run(laneway::Task { lane: Some(lane.into()), ..laneway::Task::new(text) }).await.unwrap();
    assert_eq!(job.status, laneway::Status::Completed, "{job:?}");
    job
}
