//! Telling the commands that a worker has left running from its own servers and helpers.

use std::{collections::HashSet, path::Path, time::Duration};

use laneway_core::{model::Vars, ports::driver::Link};

use super::Process;
use crate::{
    drivers::excerpt,
    os::tree::{self, WorkerProcess},
};

/// How long a process gets to exit by itself, before it counts as left over.
const EXIT_TIME: Duration = Duration::from_millis(200);
/// How many are named on one job.
const MAX_NAMED: usize = 5;
const SHELLS: [&str; 8] = ["bash", "cmd", "dash", "fish", "powershell", "pwsh", "sh", "zsh"];

/// What tells one worker's left-over processes from the rest.
pub struct LeftoverProcesses {
    tag: Option<String>,
    /// The worker, and all that it had started before its first prompt.
    own: HashSet<u32>,
}

impl LeftoverProcesses {
    /// For the worker `pid`, which has had no prompt yet, and will stay after its turns.
    pub async fn before_first_prompt(pid: u32, env: &Vars) -> Self {
        let mut leftovers = Self { own: [pid].into(), tag: env.get(tree::TAG).map(str::to_owned) };
        leftovers.own.extend(leftovers.worker_processes().await.iter().map(|member| member.pid));
        leftovers
    }

    /// Names in warnings the commands that still run, and says whether any do. The caller must end them.
    pub async fn report(&self, link: &dyn Link) -> bool {
        if commands(&self.worker_processes().await, &self.own).is_empty() {
            return false;
        }
        tokio::time::sleep(EXIT_TIME).await;
        let commands = commands(&self.worker_processes().await, &self.own);
        warn_of_stopped(&commands, link);
        !commands.is_empty()
    }

    /// Names and kills what a `worker` that has exited left running.
    pub async fn stop(worker: &Process, link: &dyn Link) {
        let Some(tag) = worker.tag.clone() else { return };
        if tree::surely_no_tag_since(&tag, worker.pid, worker.started.elapsed()) {
            return;
        }
        if (Self { tag: Some(tag.clone()), own: HashSet::new() }).report(link).await {
            tree::kill_tagged(tag).await;
        }
    }

    async fn worker_processes(&self) -> Vec<WorkerProcess> {
        let Some(tag) = self.tag.clone() else { return Vec::new() };
        let own = self.own.clone();
        tokio::task::spawn_blocking(move || tree::worker_processes(&tag, &own)).await.unwrap_or_default()
    }
}

/// Tells the job's owner what was stopped at the job's end.
pub fn warn_of_stopped(names: &[String], link: &dyn Link) {
    let more = (names.len() > MAX_NAMED).then(|| format!("{} more", names.len() - MAX_NAMED));
    for name in names.iter().take(MAX_NAMED).chain(&more) {
        link.warn(format!("stopped what the worker had left running: {}", excerpt(name)));
    }
}

/// The command lines of the outermost processes that are left over.
///
/// Products start a server as a child in their own session. They run a command in a new session, or through a
/// shell, whose background commands are orphans once it has exited.
fn commands(processes: &[WorkerProcess], own: &HashSet<u32>) -> Vec<String> {
    let children = |pid| processes.iter().filter(move |it| it.parent == Some(pid));
    let mut servers: Vec<_> = processes.iter().filter(|it| own.contains(&it.pid)).collect();
    let mut rest: Vec<_> =
        processes.iter().filter(|it| !own.contains(&it.pid) && is_orphan(it, processes)).collect();
    while let Some(server) = servers.pop() {
        for child in children(server.pid).filter(|it| !own.contains(&it.pid)) {
            if is_waiting_shell(child) {
                rest.extend(children(child.pid));
            } else if child.session == server.session && !is_waiting_shell(server) {
                servers.push(child);
            } else {
                rest.push(child);
            }
        }
    }
    let mut commands = Vec::new();
    while let Some(member) = rest.pop() {
        // A product wraps a command in a long script, so what the shell runs is the better name.
        if is_shell(member) && children(member.pid).next().is_some() {
            rest.extend(children(member.pid));
        } else {
            commands.push(member.command.join(" "));
        }
    }
    commands.sort();
    commands.dedup();
    commands
}

fn is_orphan(member: &WorkerProcess, processes: &[WorkerProcess]) -> bool {
    processes.iter().all(|it| Some(it.pid) != member.parent)
}

fn is_shell(member: &WorkerProcess) -> bool {
    let program = member.command.first().and_then(|program| Path::new(program).file_stem());
    program.is_some_and(|program| SHELLS.iter().any(|shell| program.eq_ignore_ascii_case(shell)))
}

/// Whether `member` is a shell that reads its commands from a product, which keeps it from one to the next.
fn is_waiting_shell(member: &WorkerProcess) -> bool {
    is_shell(member) && member.command.iter().skip(1).all(|argument| argument.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row has a process's id, parent, session and command line. The worker, 10, had started 11.
    fn check(rows: &[(u32, u32, u32, &str)], expected: &[&str]) {
        let before = [(10, 2, 2, "agent"), (11, 10, 11, "early-server")];
        let processes = before.iter().chain(rows).map(|&(pid, parent, session, command)| WorkerProcess {
            pid,
            parent: Some(parent),
            session: Some(session),
            command: command.split(' ').map(str::to_owned).collect(),
        });
        assert_eq!(commands(&Vec::from_iter(processes), &[10, 11].into()), expected);
    }

    #[test]
    fn servers_and_a_shell_that_waits_are_the_workers_own() {
        let late_server = [(12, 10, 2, "sh -c late-server"), (13, 12, 2, "late-server")];
        check(&[&late_server[..], &[(14, 11, 11, "helper"), (15, 10, 15, "/bin/bash --norc")]].concat(), &[]);
    }

    #[test]
    fn orphans_and_commands_are_named_by_their_outermost_program() {
        check(&[(12, 1, 2, "npm start"), (13, 12, 2, "node app.js")], &["npm start"]);
        check(&[(12, 10, 12, "bash -c script"), (13, 12, 12, "make all")], &["make all"]);
        check(&[(12, 10, 2, "bash"), (13, 12, 2, "sleep 9")], &["sleep 9"]);
        check(&[(12, 1, 12, "sh spin.sh")], &["sh spin.sh"]);
    }
}
