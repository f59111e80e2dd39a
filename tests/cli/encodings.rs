//! Files and stdin as Windows saves them.

use serde_json::json;

use crate::{host::Host, sandbox::Sandbox};

const TEXT: &str = "请检查路径";
const GBK: &[u8] = b"\xc7\xeb\xbc\xec\xb2\xe9\xc2\xb7\xbe\xb6";

/// [`TEXT`] between two pieces of ASCII, in UTF-16 and in GBK.
fn saved(before: &str, after: &str) -> [Vec<u8>; 2] {
    let utf16 = format!("\u{feff}{before}{TEXT}{after}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    [utf16, [before.as_bytes(), GBK, after.as_bytes()].concat()]
}

#[test]
fn attachments_and_stdin_reach_the_worker_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("project/picture", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    for encoding in 0..2 {
        let [file, log, task] = ["file ", "log ", "task "].map(|name| saved(name, "\r\n")[encoding].clone());
        sandbox.write("project/notes", file);
        sandbox.write("project/log", log);
        let arguments = ["--json", "run", "-", "--file", "notes", "--file", "picture", "--log", "log"];
        let output = sandbox.output_with_stdin(&arguments, &task);
        let job: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let packet = std::fs::read_to_string(job["packetPath"].as_str().unwrap()).unwrap();
        for name in ["file", "log", "task"] {
            assert!(packet.contains(&format!("{name} {TEXT}")), "{packet}");
        }
        assert!(!packet.contains("PNG"), "{packet}");
    }
    let binary = sandbox.output_with_stdin(&["run", "-"], b"\x7fELF\0");
    assert!(String::from_utf8_lossy(&binary.stderr).contains("stdin is binary"), "{binary:?}");
}

#[test]
fn a_ledger_keeps_its_notes_through_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "supa": { "mode": "all", "ledgerDir": "notes" } }));
    sandbox.text(&["daemon", "start"]);
    let mut host =
        Host::attach(&sandbox.path("home"), "mine", &sandbox.path("project"), &sandbox.env).unwrap();
    for (request, ledger) in ["a", "b"].into_iter().zip(saved(r#"{"id":"n-1","text":""#, "\"}\r\n")) {
        sandbox.write(&format!("project/notes/{}", laneway_core::model::ledger::FILE), ledger);
        let mut context = |args| host.tool("supa_context", request, args).unwrap()["text"].to_string();
        assert!(context(json!({ "action": "search", "query": "note" })).contains(TEXT));
        assert!(context(json!({ "action": "write", "text": "新的笔记" })).contains("Written as"));
        let notes = context(json!({ "action": "search", "query": "note" }));
        assert!(notes.contains(TEXT) && notes.contains("新的笔记"), "{notes}");
        let compact = json!({ "action": "compact", "ids": ["n-1"], "text": "总结" });
        assert!(context(compact).contains("Written as"));
        assert!(context(json!({ "action": "search", "query": "note" })).contains("新的笔记"));
    }
}
