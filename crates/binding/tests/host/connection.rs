//! Lines and requests, whatever they are about.

use std::{ops::Range, sync::Arc};

use laneway_core::{
    Entry, Error, JobId, Timestamp,
    base::limits::FRAME_BYTES,
    ports::{Cursor, LogKind, LogPage, Logs},
};
use serde_json::{Value, json};

use crate::rig::Rig;

#[tokio::test]
async fn a_malformed_line_is_answered_and_the_connection_goes_on() {
    let mut rig = Rig::start().await;
    let too_long = vec![b'x'; FRAME_BYTES + 1];
    let cases: [(&[u8], u64, &str); 7] = [
        (b"", 0, "not a request"),
        (b"{", 0, "not a request"),
        (b"\xff\xfe", 0, "not UTF-8"),
        (&too_long, 0, "over the limit"),
        (br#"{"id": 90, "method": "host.dance"}"#, 90, "unknown variant `host.dance`"),
        (br#"{"id": 91, "method": "host.attach", "params": {}}"#, 91, "missing field `session`"),
        (br#"{"id": 92, "method": "host.ended", "params": {"job": "ext-7"}}"#, 92, "ext-7"),
    ];
    for (line, id, cause) in cases {
        rig.write(line).await;
        let answer = rig.answer(id).await;
        assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(rig.request("rebrief", json!({ "session": "mine" })).await, Value::Null);
}

/// Logs that panic when they are read.
struct BuggyLogs;

impl Logs for BuggyLogs {
    fn read(&self, _: JobId, _: u32, _: &mut Cursor) -> Result<Vec<Entry>, Error> {
        panic!("scripted panic")
    }

    fn read_back(&self, _: JobId, _: Range<Cursor>) -> Result<LogPage, Error> {
        panic!("scripted panic")
    }

    fn trim(&self, _: Timestamp, _: &dyn Fn(JobId, LogKind) -> bool) -> Result<usize, Error> {
        Ok(0)
    }
}

#[tokio::test]
async fn a_request_that_panics_is_answered_and_the_connection_goes_on() {
    let mut rig = Rig::with_ports(|ports| ports.logs = Arc::new(BuggyLogs)).await;
    rig.check("delegate_sh", json!({ "task": "Once.", "foreground": true }), &[]).await;
    let id = rig.send("log", json!({ "job": "ext-1", "cursor": Cursor::default(), "follow": false })).await;
    let answer = rig.answer(id).await;
    assert!(answer["error"]["message"].as_str().unwrap().contains("panicked"), "{answer}");
    assert_eq!(rig.request("job", json!({ "job": "ext-1" })).await["status"], "completed");
}

#[tokio::test]
async fn a_call_that_is_sent_again_starts_no_second_job() {
    let mut rig = Rig::start().await;
    let call = rig.call("delegate_sh", json!({ "task": "Once.", "foreground": true }));
    let first = rig.result(call.clone()).await;
    assert_eq!(rig.result(call).await, first);
    rig.check("check_external_job", json!({}), &["In all: 1 completed."]).await;
}

#[tokio::test]
async fn the_job_of_an_abandoned_call_goes_on_and_is_announced() {
    let mut rig = Rig::start().await;
    let call = rig.call("delegate_sh", json!({ "task": rig.gated(), "foreground": true }));
    let request = rig.post(call).await;
    // The wait in the foreground does not hold back the notice of another job.
    rig.check("delegate_sh", json!({ "task": "Quick.", "lane": "two" }), &[]).await;
    assert!(rig.notice().await.ends_with("in lane two is completed"));

    rig.request("host.abandon", json!({ "request": request })).await;
    rig.release();
    assert!(rig.notice().await.ends_with("in lane one is completed"));
}
