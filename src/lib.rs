//! Laneway hands long tasks to coding agents (Claude Code, Codex, any agent CLI) and makes sure that they come
//! back: in a thread that remembers, through any crash, and without surprise bills.
//!
//! ```no_run
//! use laneway::{Runtime, Task};
//!
//! # async fn example() -> Result<(), laneway::Error> {
//! let runtime = Runtime::open("/var/lib/my-app/laneway").await?;
//! let job = runtime.run(Task::new("Write a haiku about queues.")).await?;
//! let again = runtime.run(Task { continues: Some(job.id), ..Task::new("Now make it rhyme.") }).await?;
//! println!("{}", again.result_text.unwrap_or_default());
//! runtime.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! Start at [`Runtime`]. To add a product in code, see [`driver`]; to keep the records elsewhere, [`store`].

mod builder;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod runtime;

pub use laneway_core::{
    Authority, Entry, Error, Event, Failure, FailureKind, JobId, LaneId, ProductId, Status, Timestamp,
    api::{ClosedWorktree, Pruned},
    base::{
        error::{ConfigError, SteerRefusal},
        id::BadId,
    },
    model::{
        attempt::{AttemptEnd, AttemptSummary, Ending, Progress},
        callback::{WorkerQuestion, WorkerReport},
        changes::{CapturedFiles, Change},
        check::{Evidence, Verdict},
        damage::{Damage, DamagedRecord, Losses, Repair},
        event::Usage,
        ladder::RouteRequest,
        quota::Consent,
        report::ReportKind,
        task::Task,
        turn::ModelOptions,
        worktree::WorktreeState,
    },
    ports::Cursor,
    rules::stats::DailyStats,
    view::{
        Filter, JobView as Job, LaneState, LaneView as Lane, QuotaView as Quota, WorktreeView as Worktree,
    },
};

pub use self::{builder::Builder, runtime::Runtime};

/// What a product of your own implements. See `examples/custom_driver.rs`.
pub mod driver {
    pub use async_trait::async_trait;
    pub use laneway_adapters::drivers::locate_program;
    pub use laneway_core::{
        model::{
            config::{Attach, Bin, OwnSandbox, Product, Sandbox, Traits},
            environment::Vars,
            quota::{Account, Credits, QuotaReading, Window},
            turn::{Exchange, Outcome, Turn},
        },
        ports::driver::{Abilities, Control, Driver, Launch, Link, McpServer, Query, Worker},
        view::{Model, ProductStatus},
    };
}

/// What a store of your own implements.
pub mod store {
    pub use async_trait::async_trait;
    pub use laneway_core::{
        StoreError,
        ports::{Direction, Store},
    };
}
