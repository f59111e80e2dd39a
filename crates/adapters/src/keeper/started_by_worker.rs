//! Whether this process was started by one of Laneway's workers.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::os::tree::TAG;

/// No real chain of parents is longer, and one of reused ids could be a circle.
const GENERATIONS: usize = 64;

/// Whether this process has a worker's tag. Its ancestors are asked too,
/// since Codex gives its MCP servers almost none of its environment.
pub fn is_inside_worker() -> bool {
    let (mut system, mut next) = (System::new().ok(), sysinfo::get_current_pid().ok());
    let environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always).without_tasks();
    let tagged = std::iter::from_fn(|| {
        let (system, pid) = (system.as_mut()?, next?);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, environment);
        let process = system.process(pid)?;
        next = process.parent();
        Some(process.environ().iter().any(|var| var.to_string_lossy().split('=').next() == Some(TAG)))
    });
    tagged.take(GENERATIONS).any(|is_tagged| is_tagged)
}
