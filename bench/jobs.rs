//! Durable jobs on a worker that answers at once.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use laneway::Filter;
use serde_json::json;

use crate::{Embedded, completed, megabytes, milliseconds, race, sandbox::Sandbox};

const STAND_IN: &str = r#"echo '{"thread": "t"}'; echo '{"step": 1}'; echo '{"answer": "ok"}'"#;
const LANES: usize = 16;

fn instant() -> Sandbox {
    let sandbox = Sandbox::empty();
    let config = json!({
        "lanes": (0..LANES).map(|n| json!({ "id": format!("l{n}"), "worker": "instant" })).collect::<Vec<_>>(),
        "products": { "instant": {
            "bin": { "names": ["sh"] },
            "stdin": true,
            "args": { "base": ["-c", STAND_IN], "resume": ["{session}"] },
            "output": { "format": "jsonl", "session": "thread", "text": "answer" },
        } },
    });
    sandbox.write("home/config.json", config.to_string());
    sandbox
}

fn bare_spawn(sandbox: &Sandbox) {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", STAND_IN]).env_clear().envs(&sandbox.env);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // It does not read its prompt.
    let _ = child.stdin.take().unwrap().write_all(b"task");
    assert!(child.wait_with_output().unwrap().stdout.ends_with(b"}\n"));
}

/// Runs `jobs` over all lanes at once, and gives the rate a second.
fn throughput(embedded: &Embedded, jobs: usize) -> f64 {
    let work = async {
        let lane = |n| {
            let runtime = embedded.laneway.clone();
            async move {
                for _ in 0..jobs / LANES {
                    completed(&runtime, &format!("l{n}"), "task").await;
                }
            }
        };
        (0..LANES).map(lane).collect::<tokio::task::JoinSet<_>>().join_all().await;
    };
    jobs as f64 * 1000.0 / milliseconds(|| embedded.tokio.block_on(work))
}

pub fn durable() {
    let (library, cli) = (instant(), instant());
    let embedded = Embedded::open(&library);
    race(
        500,
        &mut [
            ("bare spawn", &mut || bare_spawn(&library)),
            ("durable job, library", &mut || drop(embedded.run("l0", "task"))),
            ("durable job, CLI", &mut || assert_eq!(cli.text(&["run", "task"]), "ok\n")),
            ("`laneway --version`, for comparison", &mut || drop(cli.text(&["--version"]))),
            ("`laneway show`", &mut || drop(cli.text(&["show", "ext-1"]))),
        ],
    );
    let large = "a line of a large task\n".repeat(190_000);
    race(
        20,
        &mut [
            ("4 MiB task, library", &mut || drop(embedded.run("l0", &large))),
            ("4 MiB task, CLI", &mut || {
                assert!(cli.output_with_stdin(&["run", "-"], large.as_bytes()).status.success())
            }),
        ],
    );
    println!("  {:<44}{:>8.0} a second", "durable jobs, 16 lanes, library", throughput(&embedded, 4000));
    embedded.close();

    let cold = instant();
    let cold_start = || {
        cold.text(&["daemon", "stop"]);
        milliseconds(|| drop(cold.text(&["run", "task"])))
    };
    let times: Vec<_> = std::iter::repeat_with(cold_start).take(21).collect();
    println!("  {:<44}{:>8.2} ms", "no daemon to first answer, CLI", crate::percentile(&times, 50));
    let (daemon, keeper) =
        (megabytes(cold.daemon().unwrap(), "VmRSS"), megabytes(cold.keepers()[0], "VmRSS"));
    println!("  idle memory: daemon {daemon:.1} MB, keeper {keeper:.1} MB");
}

pub fn history() {
    let sandbox = instant();
    let embedded = Embedded::open(&sandbox);
    throughput(&embedded, 10_000);
    let newest = &mut || assert_eq!(embedded.laneway.jobs(&Filter::default()).unwrap().len(), 25);
    race(200, &mut [("newest 25 of 10,000 jobs, library", newest)]);
    race(200, &mut [("durable job after 10,000, library", &mut || drop(embedded.run("l0", "task")))]);
    embedded.close();

    race(50, &mut [("newest 25 of 10,000 jobs, CLI", &mut || drop(sandbox.text(&["jobs"])))]);
    let restart = &mut || drop((sandbox.text(&["daemon", "stop"]), sandbox.text(&["daemon", "start"])));
    race(10, &mut [("daemon stop and start with 10,000 jobs", restart)]);
}
