//! Reports, the ledger and idle children, through the daemon's socket as a host would use them.

use std::{fmt::Write as _, thread};

use serde_json::json;

use crate::{
    host::Host,
    measure::{megabytes, milliseconds, race},
    rig::attach,
    sandbox::Sandbox,
};

const CHILDREN: usize = 64;
const REPORTS: usize = 500;

pub fn all() {
    reports();
    ledger();
    idle_children();
}

/// A parent that has opted in, with one tier on a worker that answers at once.
fn parent() -> (Sandbox, Host) {
    let sandbox = Sandbox::empty();
    let recipe = json!({ "bin": { "names": ["sh"] }, "stdin": true, "args": { "base": ["-c", "echo ok"] }, "output": { "format": "text" } });
    let supa = json!({ "mode": "root", "ladder": [{ "worker": "instant" }] });
    sandbox.write("home/config.json", json!({ "products": { "instant": recipe }, "supa": supa }).to_string());
    sandbox.text(&["daemon", "start"]);
    let host = attach(&sandbox, "parent");
    (sandbox, host)
}

fn call(host: &mut Host, tool: &str, request: impl ToString, args: serde_json::Value) -> String {
    let text = host.tool(tool, &request.to_string(), args).unwrap()["text"].as_str().unwrap().to_owned();
    assert!(!text.starts_with("Not done"), "{text}");
    text
}

/// Spawns children and waits until they are idle. Gives their ids.
fn spawn(sandbox: &Sandbox, host: &mut Host, count: usize) -> Vec<String> {
    (0..count).for_each(|n| drop(call(host, "supa_spawn", n, json!({ "brief": "task", "difficulty": 1 }))));
    let ended = |n| host.call("wait", json!({ "job": format!("ext-{n}") })).unwrap();
    let children: Vec<_> =
        (1..=count).map(ended).map(|job| job["lane"].as_str().unwrap().to_owned()).collect();
    assert_eq!(sandbox.json(&["stats"])[0]["statuses"]["completed"], count);
    children
}

fn reports() {
    let (sandbox, mut host) = parent();
    let children = spawn(&sandbox, &mut host, CHILDREN);
    let hosts: Vec<_> = children.iter().map(|child| attach(&sandbox, &format!("{child}-1-1"))).collect();
    let report = |mut child: Host| {
        let args = json!({ "text": "Parsed the first file, and went on to the second." });
        (0..REPORTS).for_each(|n| drop(call(&mut child, "supa_report", n, args.clone())));
    };
    let took = milliseconds(|| {
        thread::scope(|scope| hosts.into_iter().for_each(|child| drop(scope.spawn(move || report(child)))))
    });
    println!(
        "  {:<44}{:>8.0} a second",
        "durable reports, 64 children",
        (CHILDREN * REPORTS) as f64 * 1000.0 / took
    );

    let mut drains = 0..;
    let drain = &mut || {
        drop(call(&mut host, "supa_inbox", format!("d{:?}", drains.next()), json!({ "action": "drain" })))
    };
    race(50, &mut [("drain 200 of 32,000 reports", drain)]);
}

fn ledger() {
    let (sandbox, host) = parent();
    let mut notes = String::new();
    for n in 0..100_000 {
        let text = format!(
            "Finding {n}: the parser keeps dates in UTC, and converts them only for display in the page."
        );
        let note = json!({ "id": format!("n-{n}"), "at": "2027-01-01T00:00:00.000Z", "session": "s", "kind": "finding", "tags": ["dates"], "text": text });
        writeln!(notes, "{note}").unwrap();
    }
    std::fs::create_dir(sandbox.path("project/.dsh-supa")).unwrap();
    sandbox.write("project/.dsh-supa/context.jsonl", notes);

    let (host, requests) = (std::cell::RefCell::new(host), std::cell::Cell::new(0));
    let context =
        |args| drop(call(&mut host.borrow_mut(), "supa_context", requests.replace(requests.get() + 1), args));
    println!(
        "  {:<44}{:>8.2} ms",
        "first use of a ledger of 100,000 notes",
        milliseconds(|| context(json!({ "action": "digest" })))
    );
    race(
        50,
        &mut [
            ("its digest", &mut || context(json!({ "action": "digest" }))),
            ("a search that reads all of it", &mut || {
                context(json!({ "action": "search", "query": "FINDING 7:" }))
            }),
            ("a durable note", &mut || {
                context(json!({ "action": "write", "text": format!("note {}", requests.get()) }))
            }),
        ],
    );
}

fn idle_children() {
    let (sandbox, mut host) = parent();
    let daemon = sandbox.daemon().unwrap();
    let before = megabytes(daemon, "VmRSS");
    let took = milliseconds(|| drop(spawn(&sandbox, &mut host, 1000)));
    let keepers = crate::sandbox::eventually("the surplus keepers to end", || {
        Some(sandbox.keepers()).filter(|keepers| keepers.len() <= 16)
    });
    println!(
        "  1,000 idle children, run in {:.1} s: daemon {:.1} MB ({before:.1} before), {} warm keepers {:.1} MB of their own",
        took / 1000.0,
        megabytes(daemon, "VmRSS"),
        keepers.len(),
        keepers.iter().map(|pid| megabytes(*pid, "RssAnon")).sum::<f64>(),
    );
}
