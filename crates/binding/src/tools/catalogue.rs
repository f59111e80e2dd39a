//! Every tool, defined once: what a model is shown of it, which sessions get it, and what runs it.

use laneway_core::{
    Result,
    api::*,
    base::{id::fingerprint, text::one_line},
    model::{Config, Lane, Product},
    rules::{Callers, access},
};
use serde_json::Value;

use super::{
    Call,
    arguments::{parse, schema},
    children, jobs, ladder, lanes, ledger, reports, session, tasks,
};
use crate::host::{Catalogue, Tool, ToolReply};

/// How a DSH session hears of a job's end.
pub const NO_POLLING_ADVICE: &str = "A notice comes when it ends, so do not poll.";

/// Defines the tools that are not named after a product, each as: its name, the operation whose callers get it, the
/// method of [`Call`] that runs it, its arguments and its description.
macro_rules! tools {
    ($($name:literal for $operation:ty, $run:ident($arguments:ty), $description:literal;)*) => {
        fn common_tools() -> Vec<Tool> {
            vec![$(tool($name, $description, schema::<$arguments>(), <$operation>::CALLERS)),*]
        }

        impl Call<'_> {
            pub(super) async fn run_tool(&self, name: &str, args: Value) -> Result<ToolReply> {
                // A session that does not have a tool is told so, whatever is wrong with its arguments.
                let callers = match name { $($name => <$operation>::CALLERS,)* _ => Submit::CALLERS };
                self.supervisor.check_caller(self.origin, callers)?;
                match name {
                    $($name => Ok(self.$run(parse(args)?).await?.into()),)*
                    _ => self.delegate(name, args).await,
                }
            }
        }
    };
}

tools! {
    "check_external_job" for GetJob, inspect(jobs::InspectArgs),
        "Read a delegated job: status, answer, artifacts and errors. Without job_id, list jobs, lanes and quota.";
    "resume_external_job" for Submit, resume(tasks::ResumeArgs),
        "Follow up a job, whatever its status, as a new job in the same thread and directory.";
    "control_external_job" for Cancel, control(jobs::ControlArgs),
        "Cancel a job, or steer its running turn. Read its diff, or run its checks again. Apply its worktree to the checkout, rebase it onto that, or discard it. Undo a job that had none.";
    "worker_config" for SaveLane, configure(lanes::ConfigureArgs),
        "Show the lanes, list each product's real models, or set, add or remove a lane.";
    "supa_session" for GetSessionStatus, opt_in_or_out(session::OptInArgs),
        "Opt in to leading children on a ladder of models, with a shared ledger. Disabling stops no child.";
    "supa_status" for FindNotes, status(session::NoArgs),
        "Show this session's role, ledger, open todos and children.";
    "supa_context" for WriteNote, use_ledger(ledger::LedgerArgs),
        "The workspace's shared ledger. compact replaces the notes `ids` by `text`.";
    "supa_spawn" for SpawnChild, spawn(tasks::SpawnArgs),
        "Start a child in the background, on the weakest tier that covers its difficulty. It reports to your inbox.";
    "supa_stop" for StopChildren, stop(children::StopArgs),
        "Stop a child, or all. It can be continued. With no argument, list the children.";
    "supa_authority" for AuthorizeChild, authorize(children::AuthorizeArgs),
        "Set what a child may be granted, up to your own level.";
    "supa_context_supply" for SupplyContext, supply(children::SupplyContextArgs),
        "Send a child context. It wakes an idle one.";
    "supa_inbox" for DrainReports, inbox(reports::InboxArgs),
        "Your children's reports. drain takes them out; compact replaces `ids`, or those seen, by `text`.";
    "supa_report" for SendReport, report(reports::ReportArgs),
        "Put a report in your parent's inbox.";
    "supa_context_request" for SendReport, request_context(reports::ContextRequestArgs),
        "Ask your parent for context. It does not wait: the answer comes as a message.";
    "supa_models" for EditTier, ladder(ladder::LadderArgs),
        "See or edit the ladder, strongest tier first. route is a dry run, scan lists the CLIs' models, clear lifts \
         marks. pin and retry make paid test calls.";
    "supa_stats" for GetRouteTotals, stats(ladder::StatsArgs),
        "What each route has done.";
}

/// The catalogue of a host that is offered `lanes`.
pub(crate) fn catalogue(config: &Config, lanes: &[Lane]) -> Catalogue {
    let delegates = config.products.iter().filter(|product| product.enabled).filter_map(|product| {
        let own: Vec<_> = lanes.iter().filter(|lane| lane.product.local() == product.id).collect();
        let parameters = schema::<tasks::DelegateArgs>;
        (!own.is_empty())
            .then(|| tool(&product.tool, &describe(product, &own), parameters(), Submit::CALLERS))
    });
    Catalogue {
        tools: delegates.chain(common_tools()).collect(),
        scope: fingerprint([format!("{:?}", config.scope)]),
    }
}

pub(super) fn tool(name: &str, description: &str, parameters: Value, callers: Callers) -> Tool {
    let roles = access::roles(callers).collect();
    Tool { name: name.into(), description: description.into(), parameters, roles }
}

fn describe(product: &Product, lanes: &[&Lane]) -> String {
    let lane = |lane: &&Lane| {
        let tuning = lane.tuning.describe().map(|tuning| format!(" ({tuning})")).unwrap_or_default();
        let machine = lane.product.machine().map(|machine| format!(" on {machine}")).unwrap_or_default();
        let role = lane.role.as_ref().map(|role| format!(": {}", one_line(role, 200)));
        format!("\n- {}{machine}{tuning}{}", lane.id, role.unwrap_or_default())
    };
    format!(
        "Hand a long, self-contained task to {}, in the background. {NO_POLLING_ADVICE} \
         The worker knows its lane's earlier jobs, not this conversation. Lanes (default first):{}",
        product.label,
        lanes.iter().map(lane).collect::<String>(),
    )
}
