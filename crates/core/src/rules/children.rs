//! What a parent may ask for its children.

use crate::{Authority, Job, model::child::Child};

impl Child {
    /// Lowers its level for as long as it works on `job`, if a tier keeps that read-only.
    pub fn bound_by(&mut self, job: &Job) {
        if job.is_kept_read_only() {
            self.level = Authority::ReadOnly;
        }
    }
}
