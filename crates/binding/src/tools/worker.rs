//! The tools that a worker gets: a child's, under the same names and with the same arguments.

use laneway_core::{
    Error, Result,
    model::{Callback, ReportKind, WorkerReport},
};
use serde_json::Value;

use super::{
    arguments::{parse, schema},
    catalogue::tool,
    ledger::LedgerArgs,
    reports::{ContextRequestArgs, ReportArgs},
};
use crate::host::Tool;

/// The tools, as a worker's model is shown them.
pub fn tools() -> Vec<Tool> {
    let report = "Send the job's owner news that cannot wait for your final answer.";
    let request =
        "Ask the job's owner what you can neither find out nor safely assume. It waits for the answer.";
    let context = "The workspace's shared notes: decisions, findings, assumptions.";
    vec![
        tool("supa_report", report, schema::<ReportArgs>(), &[]),
        tool("supa_context_request", request, schema::<ContextRequestArgs>(), &[]),
        tool("supa_context", context, schema::<LedgerArgs>(), &[]),
    ]
}

/// What a worker's call of a tool asks for.
pub fn callback(name: &str, args: Value) -> Result<Callback> {
    let (kind, text) = match name {
        "supa_report" => parse::<ReportArgs>(args)?.into_report(),
        "supa_context_request" => ReportArgs::from(parse::<ContextRequestArgs>(args)?).into_report(),
        "supa_context" => return parse::<LedgerArgs>(args)?.into_ledger_request().map(Callback::Ledger),
        _ => return Err(Error::Usage(format!("a worker has no tool `{name}`"))),
    };
    Ok(match kind {
        ReportKind::Question => Callback::Question(text),
        kind => Callback::Report(WorkerReport { kind, text }),
    })
}
