//! Codex reaches the scripted model in the way that the run asks for, and the script means the same on both.

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{CODEX, Rig, answer, assert_has, assert_mentions},
};

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_uses_the_transport_that_was_asked_for() {
    let asked = std::env::var("LANEWAY_TEST_TRANSPORT").unwrap_or("websocket".into());
    for login in [Login::Plan, Login::Key] {
        let rig = Rig::with_login(CODEX, login);
        rig.write(
            "home/config.json",
            json!({ "workers": { CODEX: { "passEnv": ["MOCK_KEY"] } } }).to_string(),
        );
        answer(&rig.run("WORD=kiwi @@shell true"));
        assert_eq!(answer(&rig.run("@@recall WORD")), "WORD=kiwi");

        let requests = rig.agents.model_requests();
        let requests: Vec<Value> = requests.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(requests.iter().map(|request| &request["transport"]).collect::<Vec<_>>(), [&asked; 3]);
        // On a WebSocket the command's result is sent alone, and the server supplies what came before.
        assert_eq!(requests[1]["incremental"] == true, asked == "websocket");
        assert_mentions(&requests[1]["body"], "WORD=kiwi");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_is_given_the_replies_that_a_script_spells_out() {
    let rig = Rig::new(CODEX);
    assert_eq!(answer(&rig.run(r#"@@msgs [["commentary", "aside"], ["final_answer", "said"]]"#)), "said");

    let message = json!({
        "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "streamed" }],
    });
    let events = json!([
        { "type": "response.output_item.done", "item": message },
        { "type": "response.completed", "response": { "id": "given" } },
    ]);
    assert_eq!(answer(&rig.run(&format!("@@sse {events}"))), "streamed");

    let read = rig.run("@@hdr X-primary-used-percent 42 @@hdr X-primary-window-minutes 60");
    let hourly = read["quota"]["windows"].as_array().unwrap().iter().find(|it| it["minutes"] == 60);
    assert_eq!(hourly.unwrap()["usedPercent"], 42.0);

    let refused =
        rig.run(r#"@@raw 400 {"error": {"type": "invalid_request_error", "message": "spelled out"}}"#);
    assert_has(&refused, json!({ "status": "failed" }));
    assert_mentions(&refused["lastError"], "spelled out");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_gets_as_far_as_http_when_its_websockets_fail() {
    let rig = Rig::new(CODEX);
    // Codex makes six tries on WebSockets before it turns to HTTP.
    assert_has(&rig.run("@@fail 500 6"), json!({ "status": "completed", "attempts": 1 }));
    assert_has(&serde_json::from_str(&rig.last_request()).unwrap(), json!({ "transport": "http" }));
}
