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
mod task_builder;
pub mod turn;
pub mod workdir;
pub mod worktree;
