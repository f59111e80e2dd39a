//! The config's `notify`, with real commands and a real server.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::mpsc::channel,
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, eventually, signal},
    worktrees::project,
};

/// The notices that a command has appended to `notices` in the home, once there are `count`.
fn notices(sandbox: &Sandbox, count: usize) -> Vec<Value> {
    eventually("the notices", || {
        let text = sandbox.read("home/notices");
        let notices: Vec<Value> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        (notices.len() >= count).then_some(notices)
    })
}

#[test]
fn a_command_gets_the_notice_as_data_with_the_desktop_and_no_secret() {
    let mut sandbox = Sandbox::new();
    for (name, value) in [("DISPLAY", ":7"), ("MY_TOKEN", "hush"), ("DATABASE_URL", "hush")] {
        sandbox.env.insert(name.into(), value.into());
    }
    sandbox.configure(json!({ "notify": { "command": "env >vars; cat >>notices" } }));
    sandbox.detach("a", "Say it\n$ answer='$(mkdir made) `mkdir made` \\u001b[2J'");
    let mut notice = notices(&sandbox, 1).remove(0);
    assert!(notice["id"].take().as_str().unwrap().starts_with("ext-1.") && notice["at"].take().is_u64());
    assert!(notice["summary"].take().as_str().unwrap().starts_with("ext-1 in lane a is completed: Say it $"));
    let expected = json!({
        "id": null, "kind": "job-ended", "at": null, "job": "ext-1", "others": [], "plan": null, "status": "completed",
        "summary": null, "text": "The worker's answer: $(mkdir made) `mkdir made` [2J", "command": "laneway show ext-1",
        "counts": null, "failed": [],
    });
    assert_eq!(notice, expected);
    let vars = sandbox.read("home/vars");
    assert!(vars.contains("DISPLAY=:7\n") && !vars.contains("hush"), "{vars}");
    assert!(!sandbox.path("home/made").exists());
}

#[test]
fn work_that_cannot_land_is_told_of_once_and_then_its_end() {
    let sandbox = project();
    sandbox.configure(json!({ "notify": { "command": "cat >>notices" } }));
    let task = "Add one\n$ mkfifo $THREADS/go; cat $THREADS/go >one";
    sandbox.text(&["run", "--detach", "--onto", "night", task]);
    eventually("the worker", || sandbox.path("threads/go").exists().then_some(()));
    sandbox.git(&["switch", "--quiet", "--create", "night"]);
    std::fs::write(sandbox.path("threads/go"), "1").unwrap();
    let notice = notices(&sandbox, 1).remove(0);
    assert_eq!([&notice["kind"], &notice["command"]], ["needs-person", "laneway wait ext-1"]);
    assert!(notice["text"].as_str().unwrap().contains("`night` is checked out"), "{notice}");

    assert_eq!(sandbox.json(&["wait", "ext-1"])["status"], "blocked");
    sandbox.git(&["switch", "--quiet", "main"]);
    assert_eq!(sandbox.json(&["wait", "ext-1"])["status"], "completed");
    assert_eq!(notices(&sandbox, 2)[1]["kind"], "job-ended");
}

#[test]
fn a_notice_that_a_killed_daemon_was_delivering_comes_again() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "notify": { "command": "cat >>notices; mkfifo go && cat go; exit 0" } }));
    sandbox.detach("a", "x");
    eventually("the command to hang", || sandbox.path("home/go").exists().then_some(()));
    assert_eq!(sandbox.text(&["run", "x"]), "ok\n");
    signal(sandbox.daemon().unwrap(), "KILL");
    sandbox.text(&["daemon", "start"]);
    let notices = notices(&sandbox, 2);
    assert_eq!((notices.len(), &notices[0]), (2, &notices[1]));
}

#[test]
fn an_idle_daemon_stays_for_a_delivery_and_ends_a_command_that_hangs() {
    let sandbox = Sandbox::new();
    // The first try lasts longer than an idle daemon would stay.
    let notify = json!({ "command": "mkfifo never && cat never; cat >>notices", "timeoutSeconds": 4 });
    sandbox.configure(json!({ "notify": notify, "limits": { "warmMinutes": 0, "retrySeconds": 0.01 } }));
    sandbox.detach("a", "x");
    eventually("every process to end", || sandbox.processes().is_empty().then_some(()));
    assert_eq!(sandbox.read("home/notices").lines().count(), 1);
    assert!(sandbox.read("home/daemon.log").contains("it took longer than 4s"));
}

#[test]
fn a_command_that_keeps_failing_is_given_up_and_doctor_says_why() {
    let sandbox = Sandbox::new();
    let notify = json!({ "command": "echo no bus for hush >&2; exit 3" });
    sandbox.configure(json!({ "notify": notify, "limits": { "retrySeconds": 0 } }));
    sandbox.detach("a", "x");
    eventually("the last try", || {
        (sandbox.json(&["doctor"])["notifyFailures"]["givenUp"] == 1).then_some(())
    });
    let (doctor, log) = (sandbox.text(&["doctor"]), sandbox.read("home/daemon.log"));
    assert!(doctor.contains("notify: delivery is failing (tries: 7, notices given up: 1)"), "{doctor}");
    assert!(doctor.contains("exit status: 3: no bus for hush"), "{doctor}");
    assert!(log.contains("gave up delivering the notice ext-1.") && !log.contains("hush"), "{log}");
}

#[test]
fn a_url_is_posted_to_until_it_accepts_and_stays_out_of_the_log() {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/hook/hush?token=hush", listener.local_addr().unwrap());
    thread::spawn(move || {
        let answers = ["", "HTTP/1.1 307 X\r\nlocation: /other\r\n\r\n", "HTTP/1.1 204 X\r\n\r\n"];
        for (answer, stream) in answers.into_iter().zip(listener.incoming().flatten()) {
            let mut stream = BufReader::new(stream);
            let lines = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body: Value = serde_json::from_reader((&mut stream).take(length.unwrap())).unwrap();
            stream.get_ref().write_all(answer.as_bytes()).unwrap();
            sender.send((head, body)).unwrap();
        }
    });
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "notify": { "url": url } }));
    sandbox.detach("a", "$ answer=finished");
    let [first, second, third] = [(); 3].map(|()| requests.recv_timeout(Duration::from_mins(1)).unwrap());
    assert!(first == second && first == third, "{first:?} {second:?} {third:?}");
    let (head, body) = first;
    assert!(head.starts_with("POST /hook/hush?token=hush ") && head.contains("application/json"), "{head}");
    assert!(!head.contains("finished") && body["text"] == "The worker's answer: finished", "{head} {body}");
    let log = sandbox.read("home/daemon.log");
    assert!(log.contains("the connection failed") && log.contains("answered 307"), "{log}");
    assert!(!log.contains("hush"), "{log}");
}

#[test]
fn a_mistake_in_notify_does_not_repeat_its_value() {
    let sandbox = Sandbox::new();
    for (notify, rule) in [
        (json!("https://example.invalid/hush"), "either `command` or `url`"),
        (json!({}), "either `command` or `url`"),
        (json!({ "command": "hush", "url": "https://example.invalid/hush" }), "either `command` or `url`"),
        (json!({ "command": ["hush"] }), "must be a string"),
        (json!({ "command": " " }), "not empty"),
        (json!({ "url": "file:///hush" }), "starts with `https://`"),
    ] {
        sandbox.configure(json!({ "notify": notify }));
        let output = sandbox.output(&["run", "x"]);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && said.contains(rule) && !said.contains("hush"), "{said}");
    }
}
