//! Keeps the machine awake while the daemon has work that goes on by itself.

use std::time::Duration;

use laneway_actors::Supervisor;
use laneway_adapters::os;
use laneway_core::model::Vars;
use tokio::{sync::watch, time};

/// How long after a commit the daemon looks at its jobs. A quick job is over by then, and many commits share one look.
const LOOK_DELAY: Duration = Duration::from_secs(3);
/// How often the daemon looks without a commit, since an edit of the config makes none.
const LOOK_INTERVAL: Duration = Duration::from_mins(1);

/// Takes and releases the machine as work comes and goes. It never resolves.
pub(super) async fn keep_awake_while_working(supervisor: &Supervisor, env: &Vars) {
    let mut changes = supervisor.changes();
    // The jobs that the daemon finds stored may go on without a commit.
    changes.mark_changed();
    loop {
        while !should_keep_awake_next(supervisor, &mut changes).await {}
        let work_ends = async { while should_keep_awake_next(supervisor, &mut changes).await {} };
        tokio::select! {
            () = work_ends => {}
            () = os::keep_awake(env) => {}
        }
    }
}

/// Waits for the time of the next look, and says whether the machine should then be awake.
async fn should_keep_awake_next(supervisor: &Supervisor, changes: &mut watch::Receiver<()>) -> bool {
    let _ = time::timeout(LOOK_INTERVAL, changes.changed()).await;
    time::sleep(LOOK_DELAY).await;
    changes.mark_unchanged();
    supervisor.should_keep_awake() == Ok(true)
}
