//! What users see. These are the shapes that `--json` prints.

mod child;
mod filter;
mod job;
mod ladder;
mod lanes;
mod plan;
mod products;
mod row;
mod state;
mod status;
mod worktree;

pub use self::{
    child::*, filter::*, job::*, ladder::*, lanes::*, plan::*, products::*, row::*, state::*, status::*,
    worktree::*,
};
