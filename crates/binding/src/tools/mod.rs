//! The tools that a model gets: their catalogue, and running a call.
//!
//! The comments on the fields of a tool's arguments are what the model reads, so every word costs tokens.

mod arguments;
mod catalogue;
mod children;
mod delegate;
mod inspect;
mod ladder;
mod lanes;
mod ledger;
mod mail;
pub mod mcp;
mod render;
mod session;
pub mod worker;

use laneway_actors::Supervisor;
use laneway_core::{Error, JobId, model::origin::Origin, rules::access::ReadScope};
use serde_json::Value;
use tokio::time::Instant;

use self::arguments::parse;
pub(crate) use self::{catalogue::Offer, render::job as render_job};
use crate::{
    host::{Defaults, Role, ToolCall, ToolReply},
    remote_host::RemoteHost,
};

/// One call, with all that a tool may use.
struct Call<'a> {
    supervisor: &'a Supervisor,
    host: &'a RemoteHost,
    origin: Origin,
    reader: ReadScope,
    session: &'a str,
    request_id: &'a str,
    messages: &'a [String],
    todos: &'a [String],
    defaults: Defaults,
    started: Instant,
}

/// Runs a call. Whatever goes wrong comes back as text that says what to do instead.
pub(crate) async fn run(
    supervisor: &Supervisor,
    host: &RemoteHost,
    origin: Origin,
    request: ToolCall,
) -> ToolReply {
    let ToolCall { name, args, ref request_id, ref caller, ref messages, ref todos, defaults } = request;
    let (session, started) = (&caller.session, Instant::now());
    let reader = match supervisor.reader(&origin) {
        Ok(reader) => reader,
        Err(error) => return ToolReply::refusal(error),
    };
    let call =
        Call { supervisor, host, origin, reader, session, request_id, messages, todos, defaults, started };
    call.run(&name, args).await.unwrap_or_else(ToolReply::refusal)
}

impl Call<'_> {
    /// The job that the model has named, if its session reads that one.
    async fn job_id(&self, name: &str) -> Result<JobId, Error> {
        self.supervisor.readable(&self.reader, name.parse()?).await
    }

    async fn run(&self, name: &str, args: Value) -> Result<ToolReply, Error> {
        let role = self.supervisor.role(&self.origin)?;
        if !catalogue::roles(name).contains(&Role::from(&role)) {
            return Err(role.refusal());
        }
        Ok(match name {
            "check_external_job" => self.check(parse(args)?).await?,
            "resume_external_job" => self.resume(parse(args)?).await?,
            "control_external_job" => self.control(parse(args)?).await?,
            "worker_config" => self.configure(parse(args)?).await?.into(),
            "supa_session" => self.switch(parse(args)?).await?.into(),
            "supa_status" => self.status().await?.into(),
            "supa_context" => self.context(parse(args)?).await?.into(),
            "supa_spawn" => self.spawn(parse(args)?).await?,
            "supa_stop" => self.stop(parse(args)?).await?.into(),
            "supa_authority" => self.authorize(parse(args)?).await?.into(),
            "supa_context_supply" => self.supply(parse(args)?).await?,
            "supa_inbox" => self.inbox(parse(args)?).await?,
            "supa_report" => self.report(parse(args)?).await?.into(),
            "supa_context_request" => self.request_context(parse(args)?).await?.into(),
            "supa_models" => self.ladder(parse(args)?).await?.into(),
            "supa_stats" => self.stats(&parse(args)?)?.into(),
            _ => {
                let config = self.supervisor.config()?;
                let product = config.products.iter().find(|product| product.tool == name);
                let product =
                    product.ok_or_else(|| Error::Usage(format!("there is no tool `{name}` any more")))?;
                self.delegate(product.id.clone(), parse(args)?).await?
            }
        })
    }
}

impl ToolReply {
    const REFUSAL: &str = "Not done: ";

    /// The reply to a call that went wrong.
    pub fn refusal(reason: impl std::fmt::Display) -> Self {
        format!("{}{reason}", Self::REFUSAL).into()
    }

    /// Whether it is one of those.
    pub fn is_refusal(&self) -> bool {
        self.text.starts_with(Self::REFUSAL)
    }
}

impl From<String> for ToolReply {
    fn from(text: String) -> Self {
        Self { text, job: None, covers: None }
    }
}
