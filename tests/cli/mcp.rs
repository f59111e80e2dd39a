//! `laneway mcp`, with a client that knows nothing but JSON-RPC.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually, signal};

mod hosts;
mod sessions;
mod upgrade;

const DELEGATE: &str = "delegate_stand_in";
/// A task that runs until the project has a file `release`.
const LONG: &str = "$ until [ -e release ]; do sleep 0.02; done; answer=released";

struct Client {
    server: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
    unread: VecDeque<Value>,
    last_id: u64,
}

impl Client {
    fn start(sandbox: &Sandbox, options: &[&str], capabilities: Value) -> Self {
        Self::spawn(&mut sandbox.command(&[&["mcp"], options].concat()), capabilities)
    }

    fn spawn(command: &mut Command, capabilities: Value) -> Self {
        let mut client = Self::greet(command, capabilities);
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    /// A client whose server has not yet attached its session to the daemon.
    fn greet(command: &mut Command, capabilities: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, output)) = (BufReader::new(server.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client =
            Self { input: server.stdin.take(), server, output, unread: VecDeque::new(), last_id: 0 };
        let info = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info });
        client.request("initialize", hello);
        client
    }

    fn plain(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, &[], json!({}))
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.input.as_mut().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index).unwrap();
            }
            let message = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            self.unread.push_back(message.unwrap_or_else(|_| panic!("only these came: {:?}", self.unread)));
        }
    }

    /// The server's next request or notification with this method.
    fn expect(&mut self, method: &str) -> Value {
        self.receive(|message| message["method"] == method)
    }

    fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    fn begin_call(&mut self, name: &str, arguments: Value) -> u64 {
        self.begin(
            "tools/call",
            json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": "p" } }),
        )
    }

    /// All the text of a call's result.
    fn text(&mut self, id: u64) -> String {
        let response = self.response(id);
        let blocks = response["result"]["content"].as_array().unwrap_or_else(|| panic!("{response}"));
        blocks.iter().map(|block| block["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    fn call(&mut self, name: &str, arguments: Value) -> String {
        let id = self.begin_call(name, arguments);
        self.text(id)
    }

    fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    fn has_tool(&mut self, name: &str) -> bool {
        self.tools().iter().any(|tool| tool["name"] == name)
    }

    /// Makes calls until one brings a notice with this text.
    fn notice(&mut self, text: &str) -> String {
        let mut look = || self.call("worker_config", json!({ "action": "show" }));
        eventually(text, || Some(look()).filter(|reply| reply.contains(text)))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.input = None;
        assert!(std::thread::panicking() || self.server.wait().unwrap().success());
    }
}

fn long_call(client: &mut Client) -> u64 {
    let call = client.begin_call(DELEGATE, json!({ "task": LONG, "cwd": ".", "foreground": true }));
    client.receive(|message| message["params"]["message"] == "ext-1: working");
    call
}

#[test]
fn a_result_comes_once_as_the_reply_or_as_a_notice_on_a_later_one() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    let reply = client.call(DELEGATE, json!({ "task": "$ answer=first", "foreground": true }));
    assert!(reply.contains("```\nfirst\n```"), "{reply}");
    assert!(!client.call(DELEGATE, json!({ "task": LONG, "cwd": "." })).contains("[laneway]"));
    sandbox.write("project/release", "");
    let reply = client.notice("[laneway]");
    assert!(reply.contains("ext-2 in lane a is completed") && !reply.contains("ext-1 in"), "{reply}");
    assert!(!client.call("check_external_job", json!({ "job_id": "ext-2" })).contains("[laneway]"));
}

#[test]
fn bad_calls_are_errors_that_say_why() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    for (name, arguments, why) in [
        (DELEGATE, json!({ "task": 7 }), "bad arguments"),
        ("delegate_nobody", json!({}), "no tool"),
        ("supa_spawn", json!({ "brief": "x" }), "not opted in"),
    ] {
        let response = client.request("tools/call", json!({ "name": name, "arguments": arguments }));
        assert!(response["result"]["isError"] == true && response.to_string().contains(why), "{response}");
    }
    sandbox.write("home/config.json", "{ \"lanes\": 1 }");
    assert!(client.request("tools/list", json!({}))["error"].to_string().contains("needs fixing"));
    assert!(sandbox.stderr(&["mcp"], 2).contains("MCP host"));
    let from_root = sandbox.command(&["mcp"]).current_dir("/").output().unwrap();
    assert!(String::from_utf8_lossy(&from_root.stderr).contains("--workspace"));
}

#[test]
fn a_cancelled_call_leaves_its_job_running_and_the_model_is_told() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    let call = long_call(&mut client);
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    assert!(client.notice("still open").contains("ext-1 in lane a is running"));
    sandbox.write("project/release", "");
    assert!(client.notice("ext-1 in lane a is completed").contains("released"));
}

#[test]
fn a_call_and_the_session_survive_a_kill_of_the_daemon() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    let call = long_call(&mut client);
    signal(sandbox.daemon().unwrap(), "KILL");
    sandbox.write("project/release", "");
    assert!(client.text(call).contains("```\nreleased\n```"));
    // A job that ended before the reply would have its notice on that reply, and on no later one.
    std::fs::remove_file(sandbox.path("project/release")).unwrap();
    let reply = client.call(DELEGATE, json!({ "task": LONG, "cwd": "." }));
    assert!(reply.starts_with("ext-2 "), "{reply}");
    sandbox.write("project/release", "");
    let reply = client.notice("ext-2 in lane a is completed");
    assert!(!reply.contains("ext-1 in"), "{reply}");
}

#[test]
fn a_named_session_gets_the_notices_that_came_while_it_was_away() {
    let sandbox = Sandbox::new();
    let start = || Client::start(&sandbox, &["--session", "mine"], json!({}));
    start().call(DELEGATE, json!({ "task": LONG, "cwd": "." }));
    sandbox.write("project/release", "");
    sandbox.text(&["wait", "ext-1"]);
    assert!(start().notice("[laneway]").contains("released"));
}

#[test]
fn only_a_person_s_own_choice_is_consent() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &[], json!({ "elicitation": {} }));
    let elsewhere = json!({ "task": "$ answer=there", "cwd": sandbox.path("user"), "foreground": true });
    let chosen = |choice: &str| json!({ "action": "accept", "content": { "choice": choice } });
    for (number, (result, status)) in [
        (chosen("Allow this directory"), "completed"),
        (chosen("Cancel the job"), "canceled"),
        (json!({ "action": "accept", "content": {} }), "held"),
        (json!({ "action": "decline", "content": { "choice": "Allow this directory" } }), "held"),
    ]
    .into_iter()
    .enumerate()
    {
        let call = client.begin_call(DELEGATE, elsewhere.clone());
        let question = client.expect("elicitation/create");
        assert!(question["params"]["message"].as_str().unwrap().contains("outside its session's workspace"));
        client.send(json!({ "id": question["id"], "result": result }));
        let reply = client.text(call);
        assert_eq!(reply.contains("```\nthere\n```"), status == "completed", "{reply}");
        assert_eq!(sandbox.json(&["show", &format!("ext-{}", number + 1)])["status"], status);
    }

    // A question that is settled elsewhere is taken back.
    let call = client.begin_call(DELEGATE, elsewhere);
    let question = client.expect("elicitation/create");
    sandbox.text(&["approve", "ext-5"]);
    assert_eq!(client.expect("notifications/cancelled")["params"]["requestId"], question["id"]);
    assert!(client.text(call).contains("```\nthere\n```"));
}

#[test]
fn a_model_gets_no_more_than_its_session_has() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "workers": { "stand-in": { "authority": "full" } } }));
    let mut client = Client::plain(&sandbox);
    let reply =
        client.call(DELEGATE, json!({ "task": "x", "cwd": "..", "allow_quota": true, "foreground": true }));
    assert!(reply.contains("held") && reply.contains("laneway approve ext-1"), "{reply}");
    assert_eq!(sandbox.json(&["show", "ext-1"])["authority"], "workspace");

    let mut reader = Client::start(&sandbox, &["--authority", "read-only", "--workspace", ".."], json!({}));
    reader.call(DELEGATE, json!({ "task": "x", "cwd": "user" }));
    let job = sandbox.json(&["show", "ext-2"]);
    assert_eq!((&job["authority"], &job["needs"]), (&json!("read-only"), &json!([])));
    let refusal = reader.call("control_external_job", json!({ "action": "cancel", "job_id": "ext-1" }));
    assert!(refusal.contains("more than this session has"), "{refusal}");
}

#[test]
fn the_list_follows_the_role_the_config_and_the_scope() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    assert!(client.has_tool(DELEGATE) && !client.has_tool("supa_spawn"));
    client.call("supa_session", json!({ "action": "enable" }));
    client.expect("notifications/tools/list_changed");
    assert!(client.has_tool("supa_spawn") && !client.has_tool("supa_report"));

    // With no route, a child would be a subagent of the host.
    assert!(
        format!("{:?}", client.call("supa_spawn", json!({ "brief": "x" })))
            .contains("Not done: no difficulty")
    );
    assert_eq!(sandbox.json(&["jobs"]), json!([]));

    sandbox.configure(json!({ "scope": { "excludeWorkspaces": [sandbox.path("project")] } }));
    client.expect("notifications/tools/list_changed");
    assert_eq!(client.tools(), [] as [Value; 0]);
    assert!(
        format!("{:?}", client.call(DELEGATE, json!({ "task": "x" }))).contains("leaves this session out")
    );
}

#[test]
fn no_child_is_routed_to_a_subagent_before_the_session_is_attached() {
    let sandbox = Sandbox::new();
    let mut client = Client::greet(&mut sandbox.command(&["mcp"]), json!({}));
    client.call("supa_session", json!({ "action": "enable" }));
    let reply = client.call("supa_spawn", json!({ "brief": "x" }));
    assert!(reply.contains("Not done: no difficulty"), "{reply}");
}

#[test]
fn neither_a_worker_nor_its_bridge_has_the_host_s_tools() {
    let mut sandbox = Sandbox::new();
    let mut bridge = Client::start(&sandbox, &["--job"], json!({}));
    let names: Vec<_> = bridge.tools().into_iter().map(|mut tool| tool["name"].take()).collect();
    assert_eq!(names, ["supa_report", "supa_context_request", "supa_context"]);
    assert!(bridge.call(DELEGATE, json!({ "task": "x" })).contains("a worker has no tool"));
    assert!(bridge.call("supa_report", json!({ "text": "x" })).contains("only the worker of a job"));

    sandbox.env.insert("LANEWAY_WORKER".into(), "a lane's tag".into());
    let call = json!({ "name": DELEGATE, "arguments": { "task": "x" } });
    assert!(Client::plain(&sandbox).request("tools/call", call).get("error").is_some());
    assert_eq!(sandbox.daemon(), None);
}

#[test]
fn the_whole_catalogue_with_three_products_is_under_15_000_bytes() {
    let sandbox = Sandbox::new();
    let lanes = ["claude", "gpt", "stand-in"].map(|id| json!({ "id": id, "worker": id }));
    sandbox.configure(json!({ "lanes": lanes }));
    sandbox.text(&["daemon", "start"]);
    // No one session is shown all of it, so it is taken from the daemon.
    let host = crate::host::Host::attach(&sandbox.path("home"), "s", &sandbox.path("project"), &sandbox.env);
    let catalogue = host.unwrap().call("host.catalogue", Value::Null).unwrap();
    let as_listed = |tool: &Value| json!({ "name": tool["name"], "description": tool["description"], "inputSchema": tool["parameters"] });
    let tools: Vec<_> = catalogue["tools"].as_array().unwrap().iter().map(as_listed).collect();
    assert_eq!(
        tools.iter().filter(|tool| tool["name"].as_str().unwrap().starts_with("delegate_")).count(),
        3
    );
    let bytes = json!({ "tools": tools }).to_string().len();
    println!("the catalogue has {bytes} bytes");
    assert!(bytes < 15_000, "it has {bytes} bytes");

    // An MCP host gets annotations too.
    let mut client = Client::plain(&sandbox);
    client.call("supa_session", json!({ "action": "enable" }));
    let listed = client.tools();
    assert_eq!(listed.len(), tools.len() - 2, "all but a child's");
    let bytes = json!({ "tools": listed }).to_string().len();
    println!("an MCP host's has {bytes} bytes");
    assert!(bytes < 16_000, "an MCP host's has {bytes} bytes");
}

#[test]
fn a_model_checks_rebases_and_undoes() {
    let sandbox = crate::worktrees::project();
    let mut client = Client::plain(&sandbox);
    let task =
        json!({ "task": "$ echo mine >poem", "worktree": true, "checks": ["tset"], "foreground": true });
    assert!(client.call(DELEGATE, task).contains("`tset` is missing"));
    client.call(DELEGATE, json!({ "task": "$ echo theirs >poem", "cwd": ".", "foreground": true }));
    let mut control = |mut args: Value, id: &str| {
        args["job_id"] = id.into();
        client.call("control_external_job", args)
    };
    let checked = control(json!({ "action": "check", "checks": ["true"] }), "ext-1");
    assert!(checked.contains("ext-1 is completed, verified"), "{checked}");
    // A check that can run is not replaced on a model's word.
    for check in ["[ -d poem ]", "[ -f poem ]"] {
        control(json!({ "action": "check", "checks": [check] }), "ext-1");
    }
    assert_eq!(sandbox.json(&["show", "ext-1"])["verdict"], "refuted");
    assert!(control(json!({ "action": "rebase" }), "ext-1").contains("ext-3 resolves them"));
    assert!(control(json!({ "action": "diff" }), "ext-2").contains("+theirs"));
    assert!(control(json!({ "action": "undo" }), "ext-2").contains("is taken back"));
    assert!(sandbox.read("project/poem").starts_with("one\n"));
}
