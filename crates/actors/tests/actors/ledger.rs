//! The ledger, beside people and git.

use std::{fs, path::PathBuf};

use laneway_core::{
    Authority, Error,
    api::{FindNotes, GetSessionSetup, WriteNote},
    model::{NoteDraft, NoteQuery},
    rules::restart,
};
use serde_json::{Value, json};

use crate::{family::Family, host::origin, rig::WithRequest};

/// As the ladder plugin writes it, with a crash in the last line.
const TORN: &str = r#"{"id":"n-a-0001","at":"2026-11-18T11:10:00.000Z","session":"x","kind":"decision","tags":["dates"],"text":"Store UTC.\nAlways."}
{"id":"n-a-0002","at":"2026-11-18T11:12:00.000Z","session":"x","kind":"finding","tags":[],"text":"闰年 RULE","mine":1}
{"id":"n-a-0003","at":"2026-11-18T11:2"#;

fn file(family: &Family) -> PathBuf {
    let path = family.rig.project().join(".dsh-supa/context.jsonl");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}

async fn write(family: &Family, text: &str, replaces: &[&str]) -> Result<String, Error> {
    let replaces = replaces.iter().map(|id| id.to_string()).collect();
    let draft = NoteDraft { kind: "note".into(), text: text.into(), replaces, ..NoteDraft::default() };
    family.call_once(text, WriteNote(draft)).await
}

async fn texts(family: &Family, query: NoteQuery) -> Vec<String> {
    family.call(FindNotes(query)).await.unwrap().notes.into_iter().map(|note| note.text).collect()
}

#[tokio::test]
async fn a_note_is_written_once_in_the_shared_format_after_a_torn_line() {
    let mut family = Family::new(json!({})).await;
    fs::write(file(&family), TORN).unwrap();
    let id = write(&family, "new {{x}}", &[]).await.unwrap();
    family.restart().await;
    assert_eq!(write(&family, "new {{x}}", &[]).await, Ok(id.clone()));

    let saved = fs::read_to_string(file(&family)).unwrap();
    let mut line: Value = serde_json::from_str(saved.strip_prefix(TORN).unwrap()).unwrap();
    assert!(line["at"].take().as_str().unwrap().ends_with('Z'));
    assert_eq!(
        line,
        json!({ "id": id, "at": null, "session": "s", "kind": "note", "tags": [], "text": "new {{x}}" })
    );
    assert_eq!(texts(&family, NoteQuery::Search("闰年 rule".into(), 10)).await, ["闰年 RULE"]);
    let digest = family.call(GetSessionSetup {}).await.unwrap().ledger_summary.unwrap();
    assert!(digest.contains("n-a-0001 [decision] #dates: Store UTC.\n- n-a-0002"), "{digest}");
}

#[tokio::test]
async fn changes_by_git_and_by_hand_are_seen_at_once() {
    let family = Family::new(json!({})).await;
    write(&family, "ours", &[]).await.unwrap();
    let ours = fs::read_to_string(file(&family)).unwrap();
    let merged =
        format!("\u{feff}{{\"text\": \"by hand\"}}\n<<<<<<< HEAD\n{ours}=======\n{ours}>>>>>>> theirs\n");
    fs::write(file(&family), merged.replace('\n', "\r\n")).unwrap();
    assert_eq!(texts(&family, NoteQuery::Last(10)).await, ["by hand", "ours"]);
    fs::remove_file(file(&family)).unwrap();
    assert_eq!(texts(&family, NoteQuery::Last(10)).await, [""; 0]);
}

#[tokio::test]
async fn compacting_keeps_every_other_line_as_it_is_or_changes_nothing() {
    let family = Family::new(json!({})).await;
    fs::write(file(&family), TORN).unwrap();
    assert!(
        write(&family, "merged", &["n-a-0001", "n-gone"]).await.unwrap_err().to_string().contains("n-gone")
    );
    assert_eq!(fs::read_to_string(file(&family)).unwrap(), TORN);

    let by_hand = b"{\"text\": \"caf\xe9\"}\r\n".as_slice();
    fs::write(file(&family), [by_hand, TORN.as_bytes()].concat()).unwrap();
    write(&family, "merged", &["n-a-0001"]).await.unwrap();
    let kept = [by_hand, TORN.split_once('\n').unwrap().1.as_bytes(), b"\n"].concat();
    assert!(fs::read(file(&family)).unwrap().starts_with(&kept));
    assert_eq!(
        texts(&family, NoteQuery::Named(vec!["compacted".into(), "dates".into()], 10)).await,
        ["merged"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn neither_a_link_nor_a_read_only_session_gets_a_write() {
    let family = Family::new(json!({})).await;
    let reader = origin(&family.rig, "s", Authority::ReadOnly);
    let draft = NoteDraft { text: "x".into(), ..NoteDraft::default() };
    assert!(matches!(
        family.rig.supervisor.call(&reader.with_request("1"), WriteNote(draft)).await,
        Err(Error::Forbidden(_))
    ));

    let config = fs::read(family.rig.home.config()).unwrap();
    std::os::unix::fs::symlink("../../config.json", file(&family)).unwrap();
    assert!(matches!(write(&family, "x", &[]).await, Err(Error::Io { .. })));
    assert_eq!(fs::read(family.rig.home.config()).unwrap(), config);
}

#[tokio::test]
async fn a_ledger_that_panics_recovers_and_one_that_keeps_panicking_costs_no_turn() {
    let family = Family::new(json!({})).await;
    write(&family, "before", &[]).await.unwrap();
    family.rig.ledgers.panic_after_appending(1);
    write(&family, "during", &[]).await.unwrap();
    assert_eq!(texts(&family, NoteQuery::Last(10)).await, ["before", "during"]);

    family.rig.ledgers.panic_after_appending(restart::MAX_CRASHES);
    for index in 1..restart::MAX_CRASHES {
        write(&family, &index.to_string(), &[]).await.unwrap();
    }
    assert!(matches!(write(&family, "too many", &[]).await, Err(Error::Degraded { .. })));
    assert_eq!(family.call(GetSessionSetup {}).await.unwrap().ledger_summary, None);
    assert_eq!(family.spawn(1).await.job.status, laneway_core::Status::Running);
}
