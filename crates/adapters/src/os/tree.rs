//! Starting a worker so that everything it starts can be ended with it.

use std::{
    collections::HashSet,
    fs,
    io::{self, BufRead, BufReader},
    process::ExitStatus,
    time::{Duration, Instant},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// The variable that marks a lane's workers. What they start inherits it, even outside their group.
pub const TAG: &str = "LANEWAY_WORKER";

/// A process that is stuck in the kernel, or belongs to another user, must not hold a lane for ever.
const KILL_PATIENCE: Duration = Duration::from_secs(5);
/// How long a process on a busy machine may take to change its program.
const EXEC_PATIENCE: Duration = Duration::from_millis(200);
/// Linux gives a program's arguments and variables this much, unless its stack has been made larger.
const ENV_BYTES: usize = 2 << 20;

/// A process in a group, or on Windows a job object, of its own. Dropping it kills them all.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    killed: bool,
}

impl ProcessTree {
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        {
            use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};
            // A keeper has no console, so each worker would open one.
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject);
        }
        Ok(Self { child: command.spawn()?, killed: false })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    pub(crate) fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin().take(), self.child.stdout().take(), self.child.stderr().take())
    }

    /// Waits for the first process alone, since the others may never end.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.inner_mut().try_wait(), Ok(None))
    }

    /// Kills the group. It does so once only, because an empty group's id can be given out again.
    pub(crate) fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            // It fails when nothing is left to kill.
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A live process that a worker has started, or the worker itself.
pub(crate) struct WorkerProcess {
    pub pid: u32,
    pub parent: Option<u32>,
    pub session: Option<u32>,
    pub command: Vec<String>,
}

/// The processes that are `known` or whose [`TAG`] is `tag`, and their descendants.
///
/// It blocks, and reads the whole process table.
pub(crate) fn worker_processes(tag: &str, known: &HashSet<u32>) -> Vec<WorkerProcess> {
    let Some(mut system) = process_table() else { return Vec::new() };
    let known = known.iter().copied().map(Pid::from_u32).collect();
    let pids = Vec::from_iter(find(&mut system, tag, &known));
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);
    let member = |process: &Process| WorkerProcess {
        pid: process.pid().as_u32(),
        parent: process.parent().map(Pid::as_u32),
        session: process.session_id().map(Pid::as_u32),
        command: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
    };
    pids.iter().filter_map(|pid| system.process(*pid)).map(member).collect()
}

/// Whether it is certain, without reading the process table, that no process with `tag` runs which was started
/// after the process `first`. That was started `age` ago.
///
/// Linux counts its ids upwards, so after a short turn only a few can be in question.
pub(crate) fn surely_no_tag_since(tag: &str, first: u32, age: Duration) -> bool {
    // Within this time the ids cannot have gone all the way round.
    const SHORT: Duration = Duration::from_millis(500);
    const FEW: u32 = 256;
    if !cfg!(target_os = "linux") || age > SHORT {
        return false;
    }
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let last = load.split_whitespace().nth(4).and_then(|last| last.parse::<u32>().ok());
    let is_near = |last: &u32| last.checked_sub(first).is_some_and(|count| count <= FEW);
    let Some(last) = last.filter(is_near) else { return false };
    let entry = format!("{TAG}={tag}");
    !(first..=last).any(|pid| has_variable(pid, &entry))
}

/// Whether Linux shows the process `pid` to have `entry`, a name and a value, in its environment.
///
/// A process shows no variables while it changes its program, so this waits for that to be over.
fn has_variable(pid: u32, entry: &str) -> bool {
    let file = |name: &str| format!("/proc/{pid}/{name}");
    // The two fields before the last are the start and the end of its variables, which are set as the change ends.
    let is_empty = || {
        let stat = fs::read_to_string(file("stat")).unwrap_or_default();
        let [end, start] = [1, 2].map(|place| stat.rsplit(' ').nth(place));
        end == start && end != Some("0")
    };
    let (deadline, mut was_empty) = (Instant::now() + EXEC_PATIENCE, false);
    while let Ok(environ) = fs::File::open(file("environ")) {
        // They must be read in one call, since a change between two would cut them short.
        if let Ok(env @ [_, ..]) = BufReader::with_capacity(ENV_BYTES, environ).fill_buf() {
            return env.split(|byte| *byte == 0).any(|variable| variable == entry.as_bytes());
        }
        // The kernel's threads and processes that have ended have no program.
        if fs::read_link(file("exe")).is_err() || (was_empty && is_empty()) || Instant::now() > deadline {
            break;
        }
        was_empty = is_empty();
        std::thread::sleep(Duration::from_micros(200));
    }
    false
}

/// Kills every process whose [`TAG`] is `tag`, and their descendants, and returns once they are gone.
///
/// It blocks, and reads the whole process table, so it is not for the path of a normal turn.
pub fn kill_tagged_blocking(tag: &str) {
    let deadline = Instant::now() + KILL_PATIENCE;
    let Some(mut system) = process_table() else { return };
    let mut doomed = HashSet::new();
    loop {
        // A dying process has no environment left, so the last round's are remembered.
        doomed = find(&mut system, tag, &doomed);
        if doomed.is_empty() {
            return;
        }
        if Instant::now() > deadline {
            return tracing::warn!(?doomed, "some of a worker's processes could not be killed");
        }
        for process in doomed.iter().filter_map(|pid| system.process(*pid)) {
            process.kill();
        }
        // They are not our children, so there is no event to wait for.
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Does a [`kill_tagged_blocking`] on another thread.
pub(crate) async fn kill_tagged(tag: String) {
    let _ = crate::disk::blocking(move || kill_tagged_blocking(&tag)).await;
}

fn process_table() -> Option<System> {
    let warn = |error: &_| tracing::warn!(%error, "cannot list processes, so a worker's may be left");
    System::new().inspect_err(warn).ok()
}

/// Reads the table anew, for the live processes that are `known` or have `tag`, and their descendants.
fn find(system: &mut System, tag: &str, known: &HashSet<Pid>) -> HashSet<Pid> {
    let entry = format!("{TAG}={tag}");
    let has_tag = |process: &Process| match process.environ() {
        [] => has_variable(process.pid().as_u32(), &entry),
        env => env.iter().any(|variable| *variable == *entry),
    };
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    let own = Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let is_alive = |process: &&Process| {
        process.pid() != own && !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
    };
    let alive: Vec<_> = system.processes().values().filter(is_alive).collect();
    let tagged = alive.iter().filter(|it| known.contains(&it.pid()) || has_tag(it));
    with_descendants(tagged.map(|process| process.pid()).collect(), &alive)
}

fn with_descendants(mut family: HashSet<Pid>, processes: &[&Process]) -> HashSet<Pid> {
    // Windows keeps naming a dead parent, whose id a younger process may have by now.
    let is_parent = |parent: Pid, child: &Process| {
        processes.iter().any(|it| it.pid() == parent && it.start_time() <= child.start_time())
    };
    loop {
        let size = family.len();
        for process in processes {
            if process.parent().is_some_and(|parent| family.contains(&parent) && is_parent(parent, process)) {
                family.insert(process.pid());
            }
        }
        if family.len() == size {
            return family;
        }
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_found_while_it_changes_its_program() {
        let tag = format!("changing-{}", std::process::id());
        let script = r#"[ "$1" = 0 ] && exec sleep 60; exec sh -c "$0" "$0" $(($1 - 1))"#;
        let mut command = std::process::Command::new("sh");
        let mut child = command.args(["-c", script, script, "100"]).env(TAG, &tag).spawn().unwrap();
        let (pid, entry) = (child.id(), format!("{TAG}={tag}"));
        let is_changing = || !fs::read(format!("/proc/{pid}/cmdline")).unwrap().starts_with(b"sleep");
        let misses = (0..).take_while(|_| is_changing()).filter(|_| !has_variable(pid, &entry)).count();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(misses, 0);
    }
}
