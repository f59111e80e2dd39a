//! The way to an MCP host, which tells the session's notices when a reply has been written.

use std::sync::Arc;

use laneway_binding::host::ConfirmNotices;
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
        let request =
            if let JsonRpcMessage::Response(reply) = &message { Some(reply.id.clone()) } else { None };
        let (written, session) = (self.inner.send(message), Arc::clone(&self.session));
        async move { written.await.map(|()| request.iter().for_each(|id| session.notices.sent(id))) }
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleServer>>> + Send {
        self.inner.receive()
    }

    /// A host may quit as soon as it has a reply, before the lasting connection has confirmed what that carried.
    async fn close(&mut self) -> Result<(), T::Error> {
        let (session, notices) = (self.session.caller.id.clone(), self.session.notices.read_ids());
        let _ = self.session.daemon().send_if_running(ConfirmNotices { session, notices }).await;
        self.inner.close().await
    }
}
