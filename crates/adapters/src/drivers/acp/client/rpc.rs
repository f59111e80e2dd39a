//! JSON-RPC on a worker's pipe.

use agent_client_protocol::{JsonRpcMessage, JsonRpcRequest, v1::schema::Error};
use laneway_core::{Failure, FailureKind};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use crate::drivers::warm::JsonPipe;

/// A line from the agent.
pub enum Incoming<'a> {
    Request { id: Value, method: String, params: &'a str },
    Notification { method: String, params: &'a str },
    Reply { id: Value, result: Result<&'a str, Error> },
}

impl<'a> Incoming<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            id: Option<Value>,
            method: Option<String>,
            #[serde(borrow, alias = "result")]
            params: Option<&'a RawValue>,
            error: Option<Value>,
        }
        let Envelope { id, method, params, error } = serde_json::from_str(line).ok()?;
        let params = params.map_or("{}", RawValue::get);
        // A malformed error must still end its request.
        let error =
            error.map(|it| Error::deserialize(&it).unwrap_or_else(|_| Error::internal_error().data(it)));
        Some(match (id, method) {
            (Some(id), Some(method)) => Self::Request { id, method, params },
            (None, Some(method)) => Self::Notification { method, params },
            (id, None) => Self::Reply { id: id?, result: error.map_or(Ok(params), Err) },
        })
    }
}

pub fn request(id: impl Serialize, method: &str, params: impl Serialize) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": to_value(params) })
}

pub fn notification(message: &(impl JsonRpcMessage + Serialize)) -> Value {
    json!({ "jsonrpc": "2.0", "method": message.method(), "params": to_value(message) })
}

pub fn reply(id: &Value, result: impl Serialize) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": to_value(result) })
}

pub fn no_such_method(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": Error::method_not_found() })
}

/// A path that is not Unicode cannot be written, and the agent then refuses the message.
fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// Makes a request outside a turn. The outer error is the process's end; the inner one is the agent's refusal.
pub async fn call<T: DeserializeOwned>(
    pipe: &mut JsonPipe,
    message: impl JsonRpcRequest + Serialize,
) -> Result<Result<T, Error>, Failure> {
    let method = message.method().to_owned();
    // Its method's name serves as its id. What comes before the reply is a thread's history, or of no use.
    pipe.send(&request(&method, &method, message));
    loop {
        let line = pipe.expect(|line| Some(line.to_owned())).await?;
        match Incoming::parse(&line) {
            Some(Incoming::Request { id, .. }) => pipe.send(&no_such_method(&id)),
            Some(Incoming::Reply { id, result: Err(refusal) }) if id == method => return Ok(Err(refusal)),
            Some(Incoming::Reply { id, result: Ok(result) }) if id == method => {
                return serde_json::from_str(result).map(Ok).map_err(|it| unreadable_reply(&method, &it));
            }
            _ => {}
        }
    }
}

pub fn unreadable_reply(method: &str, error: &serde_json::Error) -> Failure {
    Failure::new(FailureKind::Error, format!("the agent's reply to `{method}` breaks the protocol: {error}"))
}
