//! The tools that a model gets: their catalogue, and running a call.

mod arguments;
mod delegate;
mod inspect;
mod lanes;
mod render;

use std::sync::Arc;

use laneway_actors::Supervisor;
use laneway_core::{
    Error,
    authority::Session,
    config::{Lane, Product},
    environment::Vars,
    task::Origin,
    text::one_line,
};

use self::arguments::{Check, Configure, Control, Delegate, Resume, parse, schema};
pub(crate) use self::render::job as render_job;
use crate::{
    host::{Catalogue, Tool, ToolCall, ToolReply},
    remote_host::RemoteHost,
};

const CHECK: &str = "check_external_job";
const RESUME: &str = "resume_external_job";
const CONTROL: &str = "control_external_job";
const CONFIGURE: &str = "worker_config";

/// One call, with all that a tool may use.
struct Call<'a> {
    supervisor: &'a Supervisor,
    host: &'a RemoteHost,
    origin: Origin,
    session: &'a str,
    request_id: &'a str,
}

/// The tools of a host with `env`.
pub(crate) fn catalogue(supervisor: &Supervisor, env: &Vars) -> Result<Catalogue, Error> {
    let config = supervisor.config()?;
    let lanes = supervisor.offered_lanes(&config, env);
    let tool = |name: &str, description: &str, parameters| Tool {
        name: name.into(),
        description: description.into(),
        parameters,
    };
    let delegates = config.products.iter().filter(|product| product.enabled).filter_map(|product| {
        let own: Vec<_> = lanes.iter().copied().filter(|lane| lane.product == product.id).collect();
        (!own.is_empty()).then(|| tool(&product.tool, &describe(product, &own), schema::<Delegate>()))
    });
    let common = [
        tool(
            CHECK,
            "Read a delegated job: status, answer, artifacts and errors. Without job_id, list jobs, lanes and quota.",
            schema::<Check>(),
        ),
        tool(
            RESUME,
            "Follow up a job, whatever its status, as a new job in the same thread and directory.",
            schema::<Resume>(),
        ),
        tool(CONTROL, "Cancel a job, or steer its running turn with a message.", schema::<Control>()),
        tool(
            CONFIGURE,
            "Show the lanes, list each product's real models, or set, add or remove a lane.",
            schema::<Configure>(),
        ),
    ];
    Ok(Catalogue { tools: delegates.chain(common).collect(), scope: (&config.scope).into() })
}

fn describe(product: &Product, lanes: &[&Lane]) -> String {
    let lane = |lane: &&Lane| {
        let tuning = lane.tuning.describe().map(|tuning| format!(" ({tuning})")).unwrap_or_default();
        let role = lane.role.as_ref().map(|role| format!(": {}", one_line(role, 200)));
        format!("\n- {}{tuning}{}", lane.id, role.unwrap_or_default())
    };
    format!(
        "Hand a long, self-contained task to {}. It runs in the background and survives restarts; you get a \
         notice when it ends, so do not poll. The worker remembers its lane's earlier jobs, and nothing of this \
         conversation. Lanes (the first is the default):{}",
        product.label,
        lanes.iter().map(lane).collect::<String>(),
    )
}

/// Runs a call. Whatever goes wrong comes back as text that says what to do instead.
pub(crate) async fn run(
    supervisor: &Supervisor,
    host: &RemoteHost,
    env: &Arc<Vars>,
    request: ToolCall,
) -> ToolReply {
    let ToolCall { name, args, request_id, session, workspace, authority } = request;
    let origin = supervisor.model_origin(
        Session { id: session.clone(), authority, workspace: workspace.into(), ..Session::default() },
        Arc::clone(env),
    );
    let call = Call { supervisor, host, origin, session: &session, request_id: &request_id };
    let reply = async {
        match name.as_str() {
            CHECK => call.check(parse(args)?).await.map(ToolReply::from),
            RESUME => call.resume(parse(args)?).await,
            CONTROL => call.control(parse(args)?).await.map(ToolReply::from),
            CONFIGURE => call.configure(parse(args)?).await.map(ToolReply::from),
            _ => {
                let config = supervisor.config()?;
                let product = config.products.iter().find(|product| product.tool == name);
                let product =
                    product.ok_or_else(|| Error::Usage(format!("there is no tool `{name}` any more")))?;
                call.delegate(product.id.clone(), parse(args)?).await
            }
        }
    };
    reply.await.unwrap_or_else(|error| format!("Not done: {error}").into())
}

impl From<String> for ToolReply {
    fn from(text: String) -> Self {
        Self { text, job: None }
    }
}
