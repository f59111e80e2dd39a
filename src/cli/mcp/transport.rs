//! The way to an MCP host, which tells the session's notices when a reply has been written.

use std::{sync::Arc, time::Duration};

use laneway_binding::host::ConfirmNotices;
use rmcp::{
    RoleServer,
    model::JsonRpcMessage,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::time::timeout;

use super::session::Session;

pub struct AckingTransport<T> {
    pub inner: T,
    pub session: Arc<Session>,
    /// Whether the host has closed the input. Replies are still written for a while, but no model reads them.
    pub has_quit: bool,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for AckingTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let request = match &message {
            JsonRpcMessage::Response(response) if !self.has_quit => Some(response.id.clone()),
            _ => None,
        };
        let (written, session) = (self.inner.send(message), Arc::clone(&self.session));
        async move {
            written.await?;
            if let Some(id) = request {
                session.notices.sent(&id);
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.inner.receive().await;
        self.has_quit = message.is_none();
        message
    }

    /// A host may quit as soon as it has a reply, before the lasting connection has confirmed what that carried.
    async fn close(&mut self) -> Result<(), T::Error> {
        let Session { caller, notices, .. } = &*self.session;
        let read = ConfirmNotices { session: caller.id.clone(), notices: notices.read_ids() };
        if !read.notices.is_empty() {
            let _ = timeout(Duration::from_secs(3), self.session.daemon().send_if_running(read, true)).await;
        }
        self.inner.close().await
    }
}
