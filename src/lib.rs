//! Laneway hands long tasks to coding agents (Claude Code, Codex, any agent CLI) and makes sure that they come
//! back: in a thread that remembers, through any crash, and without surprise bills.
//!
//! ```no_run
//! use laneway::{Runtime, Task};
//!
//! # async fn example() -> Result<(), laneway::Error> {
//! let runtime = Runtime::open("/var/lib/my-app/laneway").await?;
//! let job = runtime.run(Task::new("Write a haiku about queues.")).await?;
//! let again = runtime.run(Task::new("Now make it rhyme.").continues(job.id)).await?;
//! println!("{}", again.result_text.unwrap_or_default());
//! runtime.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! Start at [`Runtime`], and match on a job's [`JobOutcome`]. A [`Parent`] leads routed children. To add a product in
//! code, see [`driver`]; to keep the records elsewhere, [`store`].

mod builder;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod config;
mod parent;
mod runtime;

pub use laneway_core::view::{JobOutcome, JobView as Job};
pub use laneway_core::{Error, ErrorKind, Event, Failure, FailureKind, JobId, Result, Status};
pub use laneway_core::{
    base::error,
    model::{Task, Verdict},
    ports::Cursor,
};

pub use self::{builder::Builder, parent::Parent, runtime::JobHandle, runtime::Runtime};

/// The parts of a [`Task`], a [`Job`] and a job's log.
pub mod job {
    pub use laneway_core::model::{Budget, Limit, Review, ReviewVerdict};
    pub use laneway_core::model::{CapturedFiles, InPlaceChange, attempt::*};
    pub use laneway_core::model::{CheckName, Evidence};
    pub use laneway_core::model::{Consent, ModelOptions, Usage, WorktreeState};
    pub use laneway_core::model::{WorkerQuestion, WorkerReport};
    pub use laneway_core::view::{
        BudgetView, JobRow, JobState, JobsProgress, Listing, Need, StatusView, TotalSpending,
    };
    pub use laneway_core::view::{Filter, WorktreeView as Worktree};
    pub use laneway_core::{AttemptId, Authority, Entry, Timestamp, api::ClosedWorktree, ports::LogPage};
}

/// A file of tasks, as [`Runtime::submit_plan`] gives it.
pub mod plan {
    pub use laneway_core::model::PlanTask;
    pub use laneway_core::view::{PlanAction, PlanEvent, PlanTaskView, PlanView as Plan};
}

/// Where jobs run: lanes, their products, and the ladder's tiers and routes.
pub mod lanes {
    pub use laneway_core::model::{ProbeResult, Tier, TierCondition};
    pub use laneway_core::model::{Route, RouteChoice, RouteRequest, RouteTarget};
    pub use laneway_core::model::{TierChange, TierEdit};
    pub use laneway_core::view::{LaneState, LaneView as Lane, ModelList, QuotaView as Quota};
    pub use laneway_core::view::{Probe, RouteStats, TierView};
    pub use laneway_core::{LaneId, ProductId, base::BadId, rules::DailyStats};
}

/// What a [`Parent`] gives and gets: children, their reports and the ledger's notes.
pub mod children {
    pub use laneway_core::model::{Child, ChildReport, ReportKind};
    pub use laneway_core::model::{FoundNotes, Note, NoteDraft, NoteLayout, NoteQuery};
    pub use laneway_core::{api::SpawnedChild, prompt::ChildRequest, view::ChildView};
}

/// Every operation, for [`Runtime::call`] and [`Parent::call`], with the types that only operations have.
pub mod op {
    pub use laneway_actors::Handler;
    pub use laneway_core::model::{Approval, SessionRole, SessionSetup};
    pub use laneway_core::rules::{Access, CallerKind, Callers, JobAccess};
    pub use laneway_core::{api::*, base::Session, rules::TerminalCommand};
}

/// What a product of your own implements. See `examples/custom_driver.rs`.
pub mod driver {
    pub use async_trait::async_trait;
    pub use laneway_adapters::drivers::locate_program;
    pub use laneway_core::model::{Account, Credits, ModelBilling, QuotaReading, Window};
    pub use laneway_core::model::{
        Attach, Measures, OwnSandbox, Product, ProgramSearch, Protocol, Sandbox, Traits,
    };
    pub use laneway_core::model::{Exchange, Outcome, Turn};
    pub use laneway_core::model::{NetworkHost, TurnOptions, Vars};
    pub use laneway_core::ports::driver::*;
    pub use laneway_core::view::{Model, ProductStatus};
}

/// What a store of your own implements, what can be wrong with a store, and its export.
pub mod store {
    pub use async_trait::async_trait;
    pub use laneway_core::model::{Damage, DamagedRecord, Losses, Repair};
    pub use laneway_core::records::archive::{ExportPage, Imported};
    pub use laneway_core::{StoreError, ports::Direction, ports::Store};
}
