//! `laneway mcp`.
