//! The tools as a model is shown them, and which sessions get each.

use std::sync::Arc;

use laneway_actors::Supervisor;
use laneway_core::{
    Error,
    base::text::one_line,
    model::{
        config::{Config, Lane, Product},
        environment::Vars,
    },
};
use serde_json::Value;

use super::{
    arguments::{Check, Configure, Control, Delegate, Resume, schema},
    children, ladder, ledger, mail, session,
};
use crate::host::{
    Catalogue,
    Role::{self, Child, Off, Outside, Parent},
    Tool,
};

/// Who can hand work to a lane.
const DELEGATORS: &[Role] = &[Outside, Off, Parent];

/// How a DSH session hears of a job's end.
pub(super) const WOKEN: &str = "A notice comes when it ends, so do not poll.";

/// A tool's name, who gets it, its parameters and its description.
type Entry = (&'static str, &'static [Role], fn() -> Value, &'static str);

/// Every tool but those that are named after a product.
#[rustfmt::skip]
const TOOLS: [Entry; 16] = [
    ("check_external_job", DELEGATORS, schema::<Check>,
        "Read a delegated job: status, answer, artifacts and errors. Without job_id, list jobs, lanes and quota."),
    ("resume_external_job", DELEGATORS, schema::<Resume>,
        "Follow up a job, whatever its status, as a new job in the same thread and directory."),
    ("control_external_job", DELEGATORS, schema::<Control>,
        "Cancel a job, or steer its running turn. Read its diff, or run its checks again. Apply its worktree to the checkout, rebase it onto that, or discard it. Undo a job that had none."),
    ("worker_config", DELEGATORS, schema::<Configure>,
        "Show the lanes, list each product's real models, or set, add or remove a lane."),
    ("supa_session", &[Off, Parent, Child], schema::<session::Switch>,
        "Opt in to leading children on a ladder of models, with a shared ledger. Disabling stops no child."),
    ("supa_status", &[Parent, Child], schema::<session::Nothing>,
        "Show this session's role, ledger, open todos and children."),
    ("supa_context", &[Parent, Child], schema::<ledger::Context>,
        "The workspace's shared ledger. compact replaces the notes `ids` by `text`."),
    ("supa_spawn", &[Parent], schema::<children::Spawn>,
        "Start a child in the background, on the weakest tier that covers its difficulty. It reports to your inbox."),
    ("supa_stop", &[Parent], schema::<children::Stop>,
        "Stop a child, or all. It can be continued. With no argument, list the children."),
    ("supa_authority", &[Parent], schema::<children::Authorize>,
        "Set what a child may be granted, up to your own level."),
    ("supa_context_supply", &[Parent], schema::<children::Supply>,
        "Send a child context. It wakes an idle one."),
    ("supa_inbox", &[Parent], schema::<mail::Inbox>,
        "Your children's reports. drain takes them out; compact replaces `ids`, or those seen, by `text`."),
    ("supa_report", &[Child], schema::<mail::Report>,
        "Put a report in your parent's inbox."),
    ("supa_context_request", &[Child], schema::<mail::Request>,
        "Ask your parent for context. It does not wait: the answer comes as a message."),
    ("supa_models", &[Parent], schema::<ladder::Models>,
        "See or edit the ladder, strongest tier first. route is a dry run, scan lists the CLIs' models, clear lifts \
         marks. pin and retry make paid test calls."),
    ("supa_stats", &[Parent], schema::<ladder::Stats>,
        "What each route has done."),
];

/// What a host's catalogue is made from.
pub(crate) struct Offer {
    config: Arc<Config>,
    lanes: Vec<Lane>,
}

impl Offer {
    /// What a host with `env` is offered. The search for programs has a thread of its own, since a directory on
    /// `PATH` can be slow to answer.
    pub async fn find(supervisor: &Supervisor, env: &Arc<Vars>) -> Result<Self, Error> {
        let (config, supervisor, env) = (supervisor.config()?, supervisor.clone(), Arc::clone(env));
        let find = move || {
            let lanes = supervisor.offered_lanes(&config, &env).into_iter().cloned().collect();
            Self { config, lanes }
        };
        tokio::task::spawn_blocking(find).await.map_err(|_| Error::Stopped)
    }

    /// Whether it was found under this very config.
    pub fn is_from(&self, config: &Arc<Config>) -> bool {
        Arc::ptr_eq(&self.config, config)
    }

    /// Whether `other` is sure to have the same catalogue.
    pub fn is_like(&self, other: &Self) -> bool {
        self.is_from(&other.config) && self.lanes == other.lanes
    }

    pub fn catalogue(&self) -> Catalogue {
        let tool = |name: &str, description: &str, parameters| Tool {
            name: name.into(),
            description: description.into(),
            parameters,
            roles: roles(name).to_vec(),
        };
        let delegates = self.config.products.iter().filter(|product| product.enabled).filter_map(|product| {
            let own: Vec<_> = self.lanes.iter().filter(|lane| lane.product.local() == product.id).collect();
            (!own.is_empty()).then(|| tool(&product.tool, &describe(product, &own), schema::<Delegate>()))
        });
        let common = TOOLS.map(|(name, _, schema, description)| tool(name, description, schema()));
        Catalogue { tools: delegates.chain(common).collect(), scope: (&self.config.scope).into() }
    }
}

/// The sessions that can call a tool.
pub(super) fn roles(tool: &str) -> &'static [Role] {
    TOOLS.iter().find(|(name, ..)| *name == tool).map_or(DELEGATORS, |(_, roles, ..)| roles)
}

fn describe(product: &Product, lanes: &[&Lane]) -> String {
    let lane = |lane: &&Lane| {
        let tuning = lane.tuning.describe().map(|tuning| format!(" ({tuning})")).unwrap_or_default();
        let machine = lane.product.machine().map(|machine| format!(" on {machine}")).unwrap_or_default();
        let role = lane.role.as_ref().map(|role| format!(": {}", one_line(role, 200)));
        format!("\n- {}{machine}{tuning}{}", lane.id, role.unwrap_or_default())
    };
    format!(
        "Hand a long, self-contained task to {}, in the background. {WOKEN} \
         The worker knows its lane's earlier jobs, not this conversation. Lanes (default first):{}",
        product.label,
        lanes.iter().map(lane).collect::<String>(),
    )
}
