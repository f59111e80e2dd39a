//! What a lane remembers from job to job, and what it is told when it forgets.

use std::fs;

use serde_json::json;

use crate::rig::{Product, Rig, answer, assert_has, assert_mentions, files, id};

for_both!(
    a_thread_remembers_warm_and_after_a_stop,
    a_compacted_thread_is_rebriefed_once,
    a_deleted_thread_is_replaced_and_rebriefed,
);

fn a_thread_remembers_warm_and_after_a_stop(product: Product) {
    let rig = Rig::new(product);
    let first = rig.run("WORD=kiwi");
    let remembered =
        json!({ "resultText": "WORD=kiwi", "sessionId": first["sessionId"], "rebriefed": false });
    let warm = rig.run("@@recall WORD");
    assert_has(&warm, remembered.clone());
    assert_eq!(warm["pid"].as_u64().unwrap(), first["pid"]);

    rig.stop();
    assert_has(&rig.run("@@recall WORD"), remembered.clone());

    let fresh = rig.run_with(&["--new-session"], "@@recall WORD");
    assert_eq!(answer(&fresh), "WORD unknown");
    assert_has(&rig.json(&["resume", id(&first), "@@recall WORD"]), remembered);
    // That follow-up has not taken the lane back to the old thread.
    assert_has(
        &rig.run("@@recall WORD"),
        json!({ "resultText": "WORD unknown", "sessionId": fresh["sessionId"] }),
    );
}

fn a_compacted_thread_is_rebriefed_once(product: Product) {
    let rig = Rig::new(product);
    let first = rig.run("Paint the shed.");
    answer(&rig.run("@@usage 990000"));
    let compacting = rig.run("hello");
    assert_mentions(rig.text(&["logs", id(&compacting)]), "was compacted");

    // The re-brief quotes the directive above, and the first one counts.
    let next = rig.run("@@usage 100");
    assert_has(&next, json!({ "status": "completed", "rebriefed": true, "sessionId": first["sessionId"] }));
    assert_mentions(rig.last_request(), "- Task: Paint the shed.");
    assert_mentions(rig.text(&["show", id(&next)]), "re-briefed");
    assert_has(&rig.run("hello"), json!({ "status": "completed", "rebriefed": false }));
}

fn a_deleted_thread_is_replaced_and_rebriefed(product: Product) {
    let rig = Rig::new(product);
    let first = rig.run("WORD=kiwi");
    rig.stop();
    let transcript = format!("{}.jsonl", first["sessionId"].as_str().unwrap());
    let transcript =
        files(&rig.agents.home).into_iter().find(|it| it.to_string_lossy().ends_with(&transcript));
    fs::remove_file(transcript.unwrap()).unwrap();

    let next = rig.run("@@recall WORD");
    assert_has(&next, json!({ "status": "completed", "resultText": "WORD=kiwi", "rebriefed": true }));
    assert_ne!(next["sessionId"], first["sessionId"]);
    assert_mentions(&next["warnings"], "the thread was gone");
    assert_has(&rig.run("hello"), json!({ "sessionId": next["sessionId"], "rebriefed": false }));
}
