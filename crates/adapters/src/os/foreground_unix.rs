//! Running a program that takes over this process's terminal, on Linux and macOS.

use std::{io, os::unix::process::ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    process::Command,
    signal::unix::{SignalKind, signal},
};

/// Runs `command` to its end, and gives its exit code as a shell would. No signal ends this process first.
pub async fn run(mut command: Command) -> io::Result<i32> {
    // The terminal sends these to the program too, and what they mean is the program's to say.
    let _keys = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    let (mut hangup, mut terminate) = (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?);
    #[cfg(target_os = "linux")]
    end_with_this_process(&mut command);
    let mut child = command.spawn()?;
    loop {
        let signal = tokio::select! {
            status = child.wait() => {
                let status = status?;
                return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1));
            }
            _ = hangup.recv() => Signal::HUP,
            _ = terminate.recv() => Signal::TERM,
        };
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process(pid, signal);
        }
    }
}

/// Passes on the one signal that cannot be caught.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only the child can ask for it, so it happens between fork and exec")]
fn end_with_this_process(command: &mut Command) {
    let ask = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one system call. It neither allocates nor locks.
    unsafe { command.pre_exec(ask) };
}
