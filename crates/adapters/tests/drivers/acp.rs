//! What none of the real ACP agents does.

use std::path::Path;

use laneway_core::FailureKind;
use serde_json::json;

use crate::stand_in::script_lane;

/// It has `session/resume` and no `session/load`, and answers with the way in which its thread was opened.
const RESUMING: &str = r#"
while read -r line; do
  id=$(echo "$line" | sed 's/.*"id":\([^,]*\),.*/\1/')
  reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$1}"; }
  case $line in
    *'"initialize"'*)
      reply '"result":{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"resume":{}}}}' ;;
    *'"session/new"'*) opened=new; reply '"result":{"sessionId":"kept"}' ;;
    *'"session/resume"'*'"kept"'*) opened=resumed; reply '"result":{}' ;;
    *'"session/resume"'*) reply '"error":{"code":-32002,"message":"Resource not found"}' ;;
    *'"session/prompt"'*)
      text='{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$opened'"}}'
      echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"kept","update":'"$text"'}}'
      reply '"result":{"stopReason":"end_turn"}' ;;
    *) reply '"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
done
"#;

#[tokio::test]
async fn an_agent_that_can_only_resume_keeps_its_thread() {
    let agent = |file: &Path| json!({ "bin": { "names": ["sh"] }, "acp": { "args": [file] } });
    let (_root, mut lane) = script_lane(RESUMING, agent);
    assert_eq!(lane.run("one").await.answer(), "new");

    lane.retire().await;
    let second = lane.run("two").await;
    assert_eq!((second.answer(), second.report.thread.as_deref()), ("resumed", Some("kept")));

    lane.turn.thread = Some("gone".into());
    lane.run("three").await.assert_failed(FailureKind::ThreadLost, "not found");
}
