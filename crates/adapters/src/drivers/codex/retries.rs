//! How long Codex may go on retrying a request.

use super::failure::TurnError;

/// Retry notices in a row after which the turn is given up. Codex would go on, for ever if the network is
/// down, and Laneway retries too.
const RETRIES: u32 = 3;
/// Codex falls back from WebSockets to HTTP only after five notices, and must get that far.
const WEBSOCKET_RETRIES: u32 = 10;

/// One thread's retry notices in a row, by transport.
#[derive(Default)]
pub struct Retries {
    http: u32,
    websocket: u32,
}

impl Retries {
    /// Counts a notice, and says whether Codex may go on.
    pub fn count_and_allow(&mut self, error: &TurnError) -> bool {
        // A server's error does not name the transport, but only on a WebSocket is the first retry not announced.
        if error.is_about_websockets() || (self.http == 0 && error.is_repeated_outage()) {
            self.websocket += 1;
        } else {
            self.http += 1;
        }
        self.http < RETRIES && self.websocket < WEBSOCKET_RETRIES
    }
}
