//! Workers that print far too much: time should grow with the output, and memory should not.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::{
    measure::{megabytes, milliseconds, percentile},
    sandbox::Sandbox,
};

pub fn all() {
    let one_line = |field: &'static str| move |bytes| format!("{{\"{field}\": \"{}\"}}\n", "x".repeat(bytes));
    let lines = |bytes| format!("{{\"step\": \"{}\"}}\n", "x".repeat(987)).repeat(bytes / 1000);
    for size in [5, 50] {
        flood("one line that is not the answer", size, "jsonl", |bytes| {
            one_line("step")(bytes) + "{\"answer\": \"ok\"}"
        });
    }
    for size in [5, 50] {
        flood("one line that is the answer", size, "jsonl", one_line("answer"));
    }
    for size in [20, 200] {
        flood("lines of events", size, "jsonl", |bytes| lines(bytes) + "{\"answer\": \"ok\"}");
    }
    for size in [20, 200] {
        flood("an answer in plain text", size, "text", lines);
    }
}

fn flood(name: &str, size: usize, format: &str, output: impl Fn(usize) -> String) {
    let sandbox = Sandbox::empty();
    let recipe = |file| json!({ "bin": { "names": ["cat"] }, "stdin": true, "args": { "base": [file] }, "output": { "format": format, "text": "answer" } });
    sandbox.write(
        "home/config.json",
        json!({ "products": { "loud": recipe("flood"), "quiet": recipe("calm") } }).to_string(),
    );
    for (lane, file) in [("loud", "project/flood"), ("quiet", "project/calm")] {
        sandbox.write(file, "{\"answer\": \"ok\"}");
        sandbox.text(&["run", "--lane", lane, "warm up"]);
    }
    sandbox.write("project/flood", output(size * 1_000_000));
    let processes: Vec<_> = sandbox.processes().into_iter().map(|(pid, _)| pid).collect();
    let memory = |field| processes.iter().map(|pid| megabytes(*pid, field)).sum::<f64>();
    let before = memory("VmRSS");

    let mut statuses = Vec::new();
    let took = milliseconds(|| {
        let mut run = sandbox
            .command(&["run", "--lane", "loud", "flood"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while statuses.is_empty() || run.try_wait().unwrap().is_none() {
            statuses.push(milliseconds(|| {
                assert_eq!(sandbox.json(&["show", "ext-2"])["status"], Value::from("completed"))
            }));
        }
        assert!(run.wait().unwrap().success());
    });
    println!(
        "  {:<44}{took:>8.0} ms  memory {:>+5.1} MB  another lane's status {:.1} ms, at worst {:.1}",
        format!("{size} MB, {name}"),
        memory("VmHWM") - before,
        percentile(&statuses, 50),
        percentile(&statuses, 100),
    );
}
