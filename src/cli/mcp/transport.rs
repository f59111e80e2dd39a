//! The way to an MCP host, which tells the session's notices when a reply has been written.

use std::sync::Arc;

use rmcp::{
    RoleServer,
    model::JsonRpcMessage,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};

use super::session::Session;

pub struct AckingTransport<T> {
    pub inner: T,
    pub session: Arc<Session>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for AckingTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let request = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            _ => None,
        };
        let (written, session) = (self.inner.send(message), Arc::clone(&self.session));
        async move {
            written.await?;
            if let Some(request) = request {
                session.notices.sent(&request);
            }
            Ok(())
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleServer>>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
