//! `laneway mcp`, with a real client.
