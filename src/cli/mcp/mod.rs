//! `laneway mcp`: the tools, for an MCP host.

use super::Outcome;

#[derive(clap::Args)]
pub(super) struct Options {}

pub(super) async fn serve(_: Options) -> Outcome {
    Err(laneway_core::Error::Usage("the MCP server is not written yet".into()).into())
}
