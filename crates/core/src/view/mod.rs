//! What users see. These are the shapes that `--json` prints.

mod child;
mod job;
mod ladder;
mod lanes;
mod plan;
mod products;
mod worktree;

pub use self::{child::*, job::*, ladder::*, lanes::*, plan::*, products::*, worktree::*};
