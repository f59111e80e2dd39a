//! What Codex asks of us: permissions, which it gets only for its `out`, and answers, which come from the job's owner.

use std::collections::BTreeSet;

use laneway_core::Event;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::message::{Envelope, Params, parse};
use crate::drivers::{excerpt, warm::TurnIo};

/// One question of an `item/tool/requestUserInput`.
#[derive(Deserialize)]
pub struct Question {
    id: String,
    question: String,
    options: Option<Vec<Suggestion>>,
}

#[derive(Deserialize)]
struct Suggestion {
    label: String,
    #[serde(default)]
    description: String,
}

/// An `item/tool/requestUserInput` that waits for its reply.
pub struct InputRequest {
    pub id: Value,
    pub questions: Vec<Question>,
}

impl InputRequest {
    /// All its questions as one, for the job's owner.
    pub fn text(&self) -> String {
        let one = |Question { question, options, .. }: &Question| {
            let options = options.iter().flatten().map(|it| format!("\n- {}: {}", it.label, it.description));
            options.fold(question.clone(), |text, option| text + &option)
        };
        self.questions.iter().map(one).collect::<Vec<_>>().join("\n\n")
    }

    /// The owner answers in one text, so each question gets all of it.
    pub fn reply(self, answer: &str) -> Value {
        let answers: Map<_, _> =
            self.questions.into_iter().map(|it| (it.id, json!({ "answers": [answer] }))).collect();
        json!({ "id": self.id, "result": { "answers": answers } })
    }
}

/// Says yes to one of the `allowed_edits`, once, and no to any other request for what the sandbox does not allow. A
/// declined command or edit is reported when its item ends.
pub fn decide(request: &Envelope<'_>, allowed_edits: &mut BTreeSet<String>, io: &mut TurnIo) {
    let (method, id) = (request.method.as_deref().unwrap_or_default(), &request.id);
    let params: Params<'_> = parse(request.params).unwrap_or_default();
    let deny = |tool: &str, target: Option<&str>| {
        io.emit(Event::Denied { tool: tool.into(), target: excerpt(target.unwrap_or_default()) });
    };
    let is_edit = method == "item/fileChange/requestApproval";
    let is_allowed = is_edit && params.item_id.as_ref().is_some_and(|it| allowed_edits.remove(it));
    let result = match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
            json!({ "decision": if is_allowed { "accept" } else { "decline" } })
        }
        "item/permissions/requestApproval" => {
            deny("permissions", params.permissions.map(|it| it.get()));
            json!({ "permissions": {}, "scope": "turn" })
        }
        "mcpServer/elicitation/request" => {
            deny("mcp", params.server_name.as_deref());
            json!({ "action": "decline" })
        }
        _ => {
            let error = json!({ "code": -32601, "message": "nobody is here to answer" });
            return io.send(json!({ "id": id, "error": error }));
        }
    };
    io.send(json!({ "id": id, "result": result }));
}
