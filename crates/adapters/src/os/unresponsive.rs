//! Tells a process that will never answer from one that is only slow, and ends it.

use std::{io, time::Duration};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tokio::time::{sleep, timeout};

/// Polls are counted instead of time, so that a laptop's sleep counts as one at most.
const POLL: Duration = Duration::from_secs(1);
/// How many polls a process gets that is busy, or waits for the disk.
const POLLS: u32 = 300;
/// A process that is stuck in the kernel does not die at once.
const DYING_TIME: Duration = Duration::from_secs(5);

/// A server that has had its time to answer.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("process {pid} is frozen")]
pub struct Unresponsive {
    /// The server's process.
    pub pid: u32,
}

impl Unresponsive {
    /// The frozen server that `error` is about, if it is about one.
    pub fn from_io_error(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }

    /// Kills the server.
    pub async fn end(self) -> io::Result<()> {
        if kill(self.pid).await {
            return Ok(());
        }
        let advice = "look for a disk that hangs";
        Err(io::Error::other(format!("{self}, and even `kill -9` does not end it; {advice}")))
    }
}

/// Resolves once the process `pid` has had its time to answer. Race it against that answer.
pub async fn until_deemed_frozen(pid: u32) {
    let mut polls_left = POLLS;
    while polls_left > 0 {
        sleep(POLL).await;
        polls_left = polls_left.saturating_sub(poll_weight(with_process(pid, Process::status)));
    }
}

/// Kills the process `pid`, and says whether it is gone.
async fn kill(pid: u32) -> bool {
    with_process(pid, Process::kill);
    let is_dead = |status| matches!(status, ProcessStatus::Zombie | ProcessStatus::Dead);
    let death = async {
        while !with_process(pid, Process::status).is_none_or(is_dead) {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(DYING_TIME, death).await.is_ok()
}

/// How many polls it counts for to find a silent process in this state. A slow machine neither stops a process nor
/// leaves it idle while it has a request.
fn poll_weight(status: Option<ProcessStatus>) -> u32 {
    match status {
        Some(ProcessStatus::Stop) => POLLS / 3,
        Some(ProcessStatus::Sleep | ProcessStatus::Tracing) => POLLS / 60,
        _ => 1,
    }
}

fn with_process<T>(pid: u32, at: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    system.process(pid).map(at)
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::process::Command;

    use super::*;

    #[tokio::test]
    async fn only_a_stopped_process_is_given_up_quickly() {
        let mut children = ["kill -STOP $$", "exec sleep 60"]
            .map(|script| Command::new("sh").args(["-c", script]).spawn().unwrap());
        let [stopped, idle] = children.each_ref().map(|child| child.id());
        tokio::select! {
            biased;
            () = until_deemed_frozen(idle) => panic!("an idle process got no more time than a stopped one"),
            () = until_deemed_frozen(std::process::id()) => panic!("a busy process got no more time than a stopped one"),
            () = until_deemed_frozen(stopped) => {}
        }
        for child in &mut children {
            assert!(kill(child.id()).await);
            assert!(!child.wait().unwrap().success());
        }
    }
}
