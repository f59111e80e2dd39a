//! What users see. These are the shapes that `--json` prints.

mod child;
mod job;
mod ladder;
mod lanes;
mod products;
mod worktree;

pub use self::{child::*, job::*, ladder::*, lanes::*, products::*, worktree::*};
