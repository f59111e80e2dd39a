//! API lanes, on a server that sends exactly the bytes that a test gives it.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc::{Receiver, channel},
    thread,
};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The head and the body of each request.
type Requests = Receiver<(String, Value)>;

/// A sandbox with the product `local`, whose server answers each request's body with `respond`.
fn serve(mut api: Value, respond: impl Fn(&Value) -> String + Send + 'static) -> (Sandbox, Requests) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    api["baseUrl"] = format!("http://{}/v1/?version=1", listener.local_addr().unwrap()).into();
    api["model"] = "m".into();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let lines = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body = serde_json::from_reader((&mut stream).take(length.unwrap_or(0))).unwrap_or_default();
            let response = respond(&body);
            let _ = sender.send((head, body));
            // Small pieces split lines and characters.
            stream.get_ref().set_nodelay(true).unwrap();
            let _ = response.as_bytes().chunks(7).try_for_each(|piece| stream.get_ref().write_all(piece));
        }
    });
    let sandbox = Sandbox::empty();
    let config = json!({ "products": { "local": { "api": api } }, "limits": { "retrySeconds": 0.01 } });
    sandbox.write("home/config.json", config.to_string());
    (sandbox, requests)
}

fn response(status: u16, content_type: &str, body: impl ToString) -> String {
    format!(
        "HTTP/1.1 {status} X\r\ncontent-type: {content_type}\r\nconnection: close\r\n\r\n{}",
        body.to_string()
    )
}

fn stream(pieces: &[Value]) -> String {
    let events = pieces.iter().map(|piece| format!("data: {piece}\r\n\r\n: keep-alive\n\n"));
    response(200, "text/event-stream", events.collect::<String>())
}

fn delta(text: &str, finish_reason: Option<&str>) -> Value {
    json!({ "choices": [{ "delta": { "content": text }, "finish_reason": finish_reason }] })
}

fn says(text: &str) -> String {
    stream(&[delta(text, Some("stop"))])
}

fn refuses(status: u16, error: Value) -> String {
    response(status, "application/json", json!({ "error": error }))
}

#[test]
fn an_answer_is_put_together_however_the_server_sends_it() {
    let thinks =
        json!({ "model": "m-1", "choices": [{ "delta": { "reasoning_content": "hm", "content": null } }] });
    let counts = json!({ "choices": [], "usage": { "prompt_tokens": 9 } });
    let whole = json!({ "model": "m-1", "usage": counts["usage"], "choices": [{ "message": { "content": "泳道 ok" } }] });
    let streamed = stream(&[thinks, delta("泳道", None), delta(" ok", Some("stop")), counts]);
    for bytes in [streamed, response(200, "application/json", whole)] {
        let body = json!({ "temperature": 0, "stream_options": null });
        let (sandbox, requests) = serve(json!({ "body": body }), move |_| bytes.clone());
        let job = sandbox.json(&["run", "hello"]);
        let seen = [&job["resultText"], &job["actualModel"], &job["usage"]["inputTokens"], &job["authority"]];
        assert_eq!(json!(seen), json!(["泳道 ok", "m-1", 9, "read-only"]));
        let (head, body) = requests.recv().unwrap();
        assert!(
            head.starts_with("POST /v1/chat/completions?version=1 ") && !head.contains("authorization"),
            "{head}"
        );
        assert_eq!((&body["temperature"], body.get("stream_options")), (&json!(0), None));
    }
}

#[test]
fn a_stream_that_goes_wrong_is_no_answer() {
    let half = || delta("half", None);
    for (bytes, kind) in [
        (stream(&[half()]), "server"),
        (stream(&[half(), json!({ "error": { "code": 429, "message": "slow down" } })]), "rate-limit"),
        (stream(&[half(), delta("", Some("length"))]), "context"),
        (stream(&[half(), delta("", Some("model_length"))]), "context"),
        (stream(&[half(), delta("", Some("content_filter"))]), "refusal"),
        (stream(&[half(), delta("", Some("sensitive"))]), "refusal"),
        (stream(&[half(), delta("", Some("tool_calls"))]), "config"),
        (stream(&[half(), delta("", Some("insufficient_system_resource"))]), "server"),
    ] {
        let job = serve(json!({}), move |_| bytes.clone()).0.json(&["run", "hello"]);
        assert_eq!((&job["failureKind"], &job["resultText"]), (&json!(kind), &json!("half")), "{job:#}");
    }
}

#[test]
fn a_bad_key_and_an_empty_balance_need_a_person_whatever_their_status() {
    for (message, kind) in
        [("API key not valid.", "needs-login"), ("Your credit balance is too low.", "billing")]
    {
        let job =
            serve(json!({}), move |_| refuses(400, json!({ "message": message }))).0.json(&["run", "hello"]);
        assert_eq!([&job["status"], &job["failureKind"]], ["blocked", kind]);
    }
}

#[test]
fn a_long_retry_after_cools_its_tier_and_the_job_moves_on_at_once() {
    let in_a_day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24);
    for wait in ["86400".to_owned(), in_a_day.strftime("%a, %d %b %Y %T GMT").to_string()] {
        let (sandbox, requests) = serve(json!({}), move |body| match body["model"].as_str() {
            Some("busy") => format!("HTTP/1.1 429 X\r\nretry-after: {wait}\r\nconnection: close\r\n\r\n"),
            _ => says("ok"),
        });
        for model in ["idle", "busy"] {
            sandbox.text(&["ladder", "add", model, "--worker", "local", "--model", model]);
        }
        let job = sandbox.json(&["run", "--difficulty", "1", "hello"]);
        assert_eq!([&job["status"], &job["tier"]], ["completed", "idle"]);
        assert_eq!(requests.try_iter().count(), 2);
        let cooling = format!("cooling down until {}", in_a_day.strftime("%F"));
        assert!(job["warnings"].to_string().contains(&cooling), "{job:#}");
    }
}

#[test]
fn a_socks_proxy_carries_the_request() {
    let (mut sandbox, _requests) = serve(json!({}), |_| says("ok"));
    let mut config: Value = sandbox.read("home/config.json").parse().unwrap();
    let base = &mut config["products"]["local"]["api"]["baseUrl"];
    let server = base.as_str().unwrap().split('/').nth(2).unwrap().to_owned();
    *base = "http://model.invalid/v1".into();
    sandbox.write("home/config.json", config.to_string());

    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.env.insert("ALL_PROXY".into(), format!("socks5h://{}", proxy.local_addr().unwrap()));
    thread::spawn(move || {
        let (client, server) = (&proxy.accept().unwrap().0, &TcpStream::connect(server).unwrap());
        // It agrees to no login, and then to the connection.
        for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            assert!({ client }.read(&mut [0; 64]).unwrap() > 0);
            { client }.write_all(reply).unwrap();
        }
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut { client }, &mut { server }));
            let _ = io::copy(&mut { server }, &mut { client });
            client.shutdown(Shutdown::Both)
        })
    });
    assert_eq!(sandbox.json(&["run", "hello"])["resultText"], "ok");
}

#[test]
fn a_redirect_is_not_followed() {
    let (sandbox, requests) = serve(json!({}), |_| "HTTP/1.1 307 X\r\nlocation: /other\r\n\r\n".into());
    assert_eq!(sandbox.json(&["run", "hello"])["failureKind"], "config");
    assert_eq!(requests.try_iter().count(), 1);
}

#[test]
fn a_thread_is_trimmed_to_what_the_model_takes_and_the_job_says_so() {
    let (sandbox, requests) = serve(json!({}), |body| match body["messages"].to_string().len() {
        ..35_000 => says("ok"),
        _ => refuses(400, json!({ "message": "request exceeds the available context size" })),
    });
    let run = |name: &str, bytes| sandbox.json(&["run", &format!("task-{name} {}", "x".repeat(bytes))]);
    for name in ["a", "b", "c"] {
        assert_eq!(run(name, 10_000)["warnings"], json!([]));
    }
    let job = run("d", 10_000);
    assert!(job["resultText"] == "ok" && job["warnings"].to_string().contains("trimmed"), "{job:#}");
    let sent = requests.try_iter().last().unwrap().1.to_string();
    assert!(!sent.contains("task-a") && sent.contains("task-c") && sent.contains("task-d"));

    assert_eq!(run("huge", 40_000)["failureKind"], "context");
    assert_eq!(run("e", 10)["status"], "completed");
}

#[test]
fn a_follow_up_of_a_failed_job_carries_its_packet() {
    let (sandbox, requests) = serve(json!({}), |body| match body.to_string().contains("Go on") {
        true => says("done"),
        false => stream(&[delta("half", Some("length"))]),
    });
    assert_eq!(sandbox.json(&["run", "Count the herons."])["status"], "failed");
    assert_eq!(sandbox.json(&["resume", "ext-1", "Go on."])["resultText"], "done");
    assert!(requests.try_iter().last().unwrap().1.to_string().contains("herons"));
    sandbox.text(&["run", "And now?"]);
    assert!(requests.try_iter().last().unwrap().1.to_string().contains("herons"));

    sandbox.text(&["prune", "--jobs", "--older-than", "0"]);
    assert!(!sandbox.text(&["export"]).contains("herons"));
}

#[test]
fn a_key_reaches_its_server_and_nothing_else() {
    const KEY: &str = "hunter2";
    for api in [json!({ "keyEnv": "LOCAL_KEY" }), json!({ "keyFile": "~/key.txt" })] {
        let (mut sandbox, requests) =
            serve(api, |_| refuses(401, json!({ "message": format!("bad key {KEY}") })));
        let job = sandbox.json(&["run", "hello"]);
        assert!(
            job["status"] == "blocked" && job["lastError"].to_string().contains("no API key in"),
            "{job:#}"
        );

        sandbox.text(&["daemon", "stop"]);
        sandbox.env.insert("LOCAL_KEY".into(), KEY.into());
        sandbox.write("user/key.txt", format!("\u{feff}{KEY}\r\n"));
        let job = sandbox.json(&["run", "hello"]);
        assert!(
            job["status"] == "blocked" && job["lastError"].to_string().contains("bad key [key]"),
            "{job:#}"
        );
        assert!(
            requests.recv().unwrap().0.lines().any(|line| line == format!("authorization: Bearer {KEY}"))
        );
        let kept = [
            sandbox.text(&["export"]),
            sandbox.read("home/logs/ext-2.1.jsonl"),
            sandbox.read("home/daemon.log"),
        ];
        assert!(kept[1].contains("[key]") && !kept.concat().contains(KEY));
    }
}

#[test]
fn a_key_file_with_more_than_the_key_is_not_sent() {
    for contents in ["KEY=hunter2", "\"hunter2\"", "# mine\nhunter2", "h\0u\0"] {
        let (sandbox, requests) = serve(json!({ "keyFile": "key" }), |_| says("ok"));
        sandbox.write("home/key", contents);
        let error = sandbox.json(&["run", "hello"])["lastError"].to_string();
        assert!(error.contains("the key alone") && !error.contains("hunter2"), "{error}");
        assert_eq!(requests.try_iter().count(), 0);
    }
}
