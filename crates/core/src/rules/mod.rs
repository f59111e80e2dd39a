//! Decisions that take more than one job, or come before there is one.

pub mod access;
pub mod admission;
pub mod after;
pub mod attach;
pub mod awake;
pub(crate) mod causes;
pub mod children;
pub mod groups;
pub mod inbox;
pub mod notices;
pub mod parent_wake_delay;
pub mod person_notices;
pub mod plan;
pub mod plan_notices;
pub mod queue;
pub mod restart;
pub mod role;
pub mod scope;
pub mod stats;
pub(crate) mod status;
pub mod target;
pub mod thread;

pub use self::{
    access::{Access, CallerKind, Callers, JobAccess},
    admission::{Admission, AdmissionInputs},
    attach::{AttachLock, AttachableProduct, TerminalCommand},
    parent_wake_delay::WakeDelay,
    queue::{ChangedJob, NextStart, Queue},
    restart::{CrashResponse, Crashes},
    role::SessionRights,
    scope::ReadScope,
    stats::DailyStats,
    target::Target,
    thread::Thread,
};
