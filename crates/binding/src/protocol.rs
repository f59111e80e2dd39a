//! The daemon's socket protocol: one JSON value on each line.
//!
//! A client sends `{"id", "method", "params", "requestId", "from"}` and gets `{"id", "result"}` or `{"id", "error"}`,
//! in any order. Its first request is `hello`. A method is one of [core's operations](laneway_core::api), one of those
//! here, a [host's](crate::host) or a page's. Every request is safe to send again after a lost connection.

use std::path::PathBuf;

use laneway_core::{Error, ErrorKind, api::Operation, base::Session, model::Vars};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

/// Raised when a message changes in a way that an older peer would misread. [`Hello`], [`Status`] and [`Stop`] never
/// change, so that any version can look at a daemon and replace it.
pub const PROTOCOL: u32 = 2;

/// Defines the methods that are not operations, each as: its name on the wire, its parameters and its result.
macro_rules! methods {
    ($($(#[$meta:meta])* $method:literal $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? } -> $output:ty;)*) => {
        $(
            #[derive(Debug, serde::Serialize, serde::Deserialize)]
            #[cfg_attr(test, derive(ts_rs::TS))]
            #[serde(rename_all = "camelCase")]
            #[allow(missing_docs, reason = "the method's comment covers its fields")]
            $(#[$meta])*
            pub struct $name { $($(#[$field_meta])* pub $field: $type),* }

            impl $crate::protocol::Method for $name {
                const METHOD: &str = $method;
                type Output = $output;
            }
        )*

        #[cfg(test)]
        pub(crate) fn declare(declarations: &mut $crate::typescript::Declarations) {
            $(declarations.method::<$name>();)*
        }
    };
}

methods! {
    /// Gives the client's directory and environment, which its jobs start from. Jobs that need a person then look
    /// again whether they can start, unless it says `wake_no_jobs`, as before a cancellation.
    "hello" Hello { cwd: PathBuf, #[cfg_attr(test, ts(type = "object"))] env: Vars, #[serde(default, rename = "quiet")] wake_no_jobs: bool } -> ();
    /// Describes the daemon.
    "status" Status {} -> DaemonStatus;
    /// Stops the daemon. There is no answer: the connection closes once it has stopped.
    "stop" Stop {} -> ();
}

/// Something that a client can ask. The value is the parameters.
pub trait Method: Serialize + DeserializeOwned {
    /// The method's name on the wire.
    const METHOD: &str;
    /// The method's result.
    type Output: Serialize + DeserializeOwned;
}

impl<O: Operation> Method for O {
    const METHOD: &str = O::NAME;
    type Output = O::Output;
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub id: u64,
    pub method: String,
    /// Left out by a method that has no parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Value>,
    #[serde(flatten)]
    pub envelope: Envelope,
}

/// What a request says besides its method and parameters.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    /// Makes the request safe to repeat: with the same id, it has its effect once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// On whose behalf a host asks. With no sender, the request is a person's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<OnBehalfOf>,
}

/// On whose behalf a host makes a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum OnBehalfOf {
    /// A model's session, as it is at the time of the request.
    Session(Session),
    /// The host's web page. With no place, it is in the host's own directory.
    Page(Option<LadderContext>),
}

/// Which ladder a page means, and who would run its subagents.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LadderContext {
    /// A workspace. With none, the page means the common ladder.
    pub directory: Option<PathBuf>,
    /// The session that the page has open.
    pub session: Option<String>,
}

/// The answer to a request. A line without an `id` is a [command](crate::host::Command) instead.
#[derive(Serialize, Deserialize)]
pub(crate) struct Response {
    pub id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
}

/// A running daemon.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct DaemonStatus {
    /// The daemon's process.
    pub pid: u32,
    /// The daemon's version.
    pub version: String,
    /// How many clients are connected, the one that asks included.
    pub clients: usize,
    /// How many jobs are unfinished.
    pub open_jobs: usize,
}

/// Why a request was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[error("{message}")]
pub struct Refusal {
    /// The cause and the fix.
    pub message: String,
    /// The sort of error.
    pub kind: ErrorKind,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { message: error.to_string(), kind: error.kind() }
    }
}
