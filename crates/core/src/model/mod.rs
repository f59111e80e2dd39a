//! The values that a job is made of, and what each can tell by itself. Nothing here knows of a job.

pub mod attempt;
pub mod budget;
pub mod callback;
pub mod changes;
pub mod check;
pub mod child;
pub mod config;
pub mod damage;
pub mod environment;
pub mod event;
pub mod grants;
pub mod ladder;
pub mod landing;
pub mod ledger;
pub mod measures;
pub mod network;
pub mod notice;
pub mod origin;
pub mod person_notice;
pub mod plan_task;
pub mod project;
pub mod quota;
pub mod report;
pub mod review;
pub mod session;
pub mod stall;
pub mod status;
pub mod task;
pub mod turn;
pub mod workdir;
pub mod worktree;

pub use self::{
    attempt::*, budget::*, callback::*, changes::*, check::*, child::*, config::*, damage::*, environment::*,
    event::Usage, grants::*, ladder::routing::*, ladder::*, landing::*, ledger::*, measures::*, network::*,
    notice::*, origin::*, person_notice::*, plan_task::*, project::*, quota::*, report::*, review::*,
    session::*, stall::*, task::*, turn::*, workdir::*, worktree::*,
};
