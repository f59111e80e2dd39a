//! What several actors use. It lives outside them, so it survives their restarts.
//!
//! No actor gets all of it: each names its parts with `needs!`.

mod budgets;
mod checkout_claims;
mod commit_signal;
mod config;
mod directory_resolver;
mod hosts;
mod ids;
mod limits;
mod plan_news;
mod plan_runs;
mod products;
mod secrets;
mod wakeups;
mod watchers;

use std::sync::Arc;

use laneway_core::{
    StoreResult,
    model::Vars,
    ports::{Clock, Files, Keepers, Ledgers, Logs, Notifier, Store, Workdirs},
    records::Records,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::{
    budgets::*, checkout_claims::*, commit_signal::*, config::*, directory_resolver::*, hosts::*, ids::*,
    limits::*, plan_news::*, plan_runs::*, products::*, secrets::*, wakeups::*, watchers::*,
};
use crate::{
    Ports, checkout::CheckoutHandle, config_editor::ConfigEditorHandle, inbox::InboxHandle, lane::LaneHandle,
    ledger::LedgerHandle, merge_queue::MergeQueueHandle, outbox::OutboxHandle,
    shared_records::SharedRecordsHandle, tier_health::TierHealthHandle, tree::registry::RegistryHandle,
    upkeep::UpkeepHandle,
};

pub(crate) struct Shared {
    pub clock: Arc<dyn Clock>,
    pub store: Arc<dyn Store>,
    pub files: Arc<dyn Files>,
    pub keepers: Arc<dyn Keepers>,
    pub ledger_files: Arc<dyn Ledgers>,
    pub logs: Arc<dyn Logs>,
    pub workdirs: Arc<dyn Workdirs>,
    pub notifier: Arc<dyn Notifier>,

    pub records: Records,
    pub changes: watch::Sender<()>,
    pub budgets: Arc<Budgets>,
    pub config: Arc<CurrentConfig>,
    pub directories: DirectoryResolver,
    pub hosts: Arc<Hosts>,
    pub ids: Arc<Ids>,
    pub products: Arc<ProductStates>,
    pub secrets: Arc<Secrets>,
    pub wakeups: Arc<Wakeups>,
    pub watchers: Arc<JobWatchers>,
    pub plan_runs: Arc<PlanRuns>,
    /// Who has, or waits for, a worker of each product.
    pub worker_limits: Arc<ConcurrencyLimits>,
    /// Which children of each parent run, or wait to.
    pub child_limits: Arc<ConcurrencyLimits>,
    pub checkout_claims: CheckoutClaims,
    /// The environment that the tree was started in.
    pub start_env: Arc<Vars>,
    pub stopped: CancellationToken,

    pub lanes: LaneHandle,
    pub inboxes: InboxHandle,
    pub outbox: OutboxHandle,
    pub ledgers: LedgerHandle,
    pub tier_health: TierHealthHandle,
    pub shared_records: SharedRecordsHandle,
    pub checkouts: CheckoutHandle,
    pub merge_queues: MergeQueueHandle,
    pub config_editor: ConfigEditorHandle,
    pub upkeep: UpkeepHandle,
}

impl Shared {
    pub fn new(ports: Ports, env: &Vars) -> StoreResult<Self> {
        let Ports { store, settings, keepers, products, files, ledgers, logs, workdirs, notifier, clock } =
            ports;
        let (changes, stopped) = (watch::Sender::default(), CancellationToken::new());
        let records = Records::new(Arc::new(NotifyingStore(Arc::clone(&store), changes.clone())));
        let ids = Arc::new(Ids::new(records.clone())?);
        let (hosts, wakeups, secrets) = (Arc::default(), Arc::default(), Secrets::default());
        secrets.note_client_env(env);
        Ok(Self {
            lanes: LaneHandle::new(&stopped, records.clone(), Arc::clone(&ids), Arc::clone(&wakeups)),
            inboxes: InboxHandle { address: RegistryHandle::new(&stopped), hosts: Arc::clone(&hosts) },
            outbox: OutboxHandle { address: RegistryHandle::new(&stopped), waker: Arc::default() },
            ledgers: LedgerHandle(RegistryHandle::new(&stopped)),
            tier_health: TierHealthHandle(RegistryHandle::new(&stopped)),
            shared_records: SharedRecordsHandle(RegistryHandle::new(&stopped)),
            checkouts: CheckoutHandle { address: RegistryHandle::new(&stopped), in_use: Arc::default() },
            merge_queues: MergeQueueHandle(RegistryHandle::new(&stopped)),
            budgets: Budgets::new(records.clone()).into(),
            config_editor: ConfigEditorHandle(RegistryHandle::new(&stopped)),
            upkeep: UpkeepHandle(RegistryHandle::new(&stopped)),
            config: CurrentConfig::new(settings).into(),
            directories: DirectoryResolver { files: Arc::clone(&files), workdirs: Arc::clone(&workdirs) },
            products: ProductStates::new(products, records.clone(), Arc::clone(&clock)).into(),
            secrets: secrets.into(),
            watchers: JobWatchers::new(RecentPlanNews::new(Arc::clone(&clock))).into(),
            plan_runs: Arc::default(),
            worker_limits: Arc::default(),
            child_limits: Arc::default(),
            checkout_claims: CheckoutClaims::default(),
            start_env: env.clone().into(),
            ledger_files: ledgers,
            clock,
            store,
            files,
            keepers,
            logs,
            workdirs,
            notifier,
            records,
            changes,
            hosts,
            ids,
            wakeups,
            stopped,
        })
    }
}
