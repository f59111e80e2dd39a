//! The text that workers and sessions are sent.

pub mod brief;
pub mod earlier_jobs;
pub mod notice;
pub mod pack;
pub mod packet;
pub mod person_notice;
pub mod plan_notice;
pub mod reports;
pub mod retry;
pub mod review;
pub mod session;

pub use self::{
    brief::Brief,
    earlier_jobs::EarlierJob,
    pack::{ChildRequest, ContextPack},
    packet::{Attachments, Excerpt, ExcerptPart},
};
