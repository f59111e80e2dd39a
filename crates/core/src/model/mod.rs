//! The values that a job is made of, and what each can tell by itself. Nothing here knows of a job.

pub mod attempt;
pub mod callback;
pub mod changes;
pub mod check;
pub mod child;
pub mod config;
pub mod damage;
pub mod environment;
pub mod event;
pub mod grants;
pub mod guards;
pub mod ladder;
pub mod ledger;
pub mod network;
pub mod notice;
pub mod origin;
pub mod project;
pub mod quota;
pub mod report;
pub mod session;
pub mod stall;
pub mod status;
pub mod task;
pub mod turn;
pub mod workdir;
pub mod worktree;

pub use self::{
    attempt::{AttemptEnd, AttemptSummary, Ending, Progress},
    callback::{Callback, Callbacks, Response, WorkerQuestion, WorkerReport},
    changes::{CapturedFiles, Change, RecordedDiff},
    check::{Check, CheckName, CheckPlan, Evidence, Verdict},
    child::Child,
    config::{
        Attach, AutoOptIn, Bin, CheckSettings, ChildrenConfig, Config, InlineLimits, Lane, LaneChange,
        LaneEdit, Limits, OwnSandbox, PackLimits, Product, Protocol, Sandbox, Scope, ScopeMode, TierChange,
        TierEdit, Traits,
    },
    damage::{Damage, DamagedRecord, Losses, Repair},
    environment::{CheckEnv, Environment, Vars},
    event::Usage,
    grants::Grants,
    guards::Guards,
    ladder::{
        Condition, Health, HealthUpdate, Ladder, ProbeResult, Route, RouteChoice, RouteRequest, RouteTarget,
        Tier, TierFacts,
        routing::{FormerTier, Routing, RoutingRules},
    },
    ledger::{FoundNotes, Ledger, LedgerRequest, Note, NoteDraft, NoteLayout, NoteQuery},
    network::NetworkHost,
    notice::{ConsentQuestion, Notice},
    origin::Origin,
    project::{Project, Repo, Trust},
    quota::{Account, Consent, Credits, ModelBilling, QuotaDecision, QuotaReading, SpendingPolicy, Window},
    report::{ChildReport, Receipts, ReportKind},
    session::{Approval, Nudge, NudgeRule, SessionRecord, SessionRole, SessionSetup},
    stall::{Stall, StallRecheckTrigger},
    task::{Task, TurnOptions},
    turn::{Exchange, ModelOptions, Outcome, Turn},
    workdir::{WorkdirResults, WorkdirSpec},
    worktree::{Isolation, Rebased, Snapshot, Worktree, WorktreeState},
};
