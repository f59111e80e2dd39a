//! A worker's process: its three pipes and its exit, served together so that none can block another.

mod clipped_text;
mod exit;
mod leftover_processes;
mod lines;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, io, path::Path, process::Stdio, time::Duration};

use laneway_core::{Failure, FailureKind, model::Vars};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::{Instant, sleep_until},
};

#[cfg(feature = "legacy")]
pub(crate) use self::lines::fix_surrogates;
pub(super) use self::{
    clipped_text::{ClippedText, warn_if_cut},
    exit::ProcessExit,
    leftover_processes::{LeftoverProcesses, warn_of_stopped},
    lines::{JsonLines, LongText},
};
use crate::{
    os::tree::{self, ProcessTree},
    os_sandbox::OsSandbox,
};

const CHUNK_BYTES: usize = 64 * 1024;
/// How long after the exit its pipes may stay open. Only a process that left the group can keep them so.
const LINGER: Duration = Duration::from_millis(100);
/// More than a pipe holds. Whatever comes after the exit and this much is not the worker's.
const LINGER_BYTES: usize = 2 * 1024 * 1024;

/// A running program. Dropping it kills its process group.
pub(super) struct Process {
    tree: ProcessTree,
    /// The process may own the temporary directory, so it is dropped after the tree.
    _sandbox: OsSandbox,
    pub pid: u32,
    tag: Option<String>,
    stdin: InputPipe,
    stdout: OutputPipe<ChildStdout>,
    stderr: OutputPipe<ChildStderr>,
    /// What is known so far of how it ended.
    pub exit: ProcessExit,
    /// Set by the exit: until when, and for how many more bytes, the pipes are read.
    linger: Option<(Instant, usize)>,
    should_yield: bool,
    started: Instant,
    /// Whether what it has left running lives on after its exit, so that the owner can name that before ending it.
    pub spares_leftovers: bool,
}

impl Process {
    /// Starts `program` with exactly `env`. It is for a program that has a sandbox of its own, or takes no task.
    pub fn spawn(program: &Path, args: &[String], env: &Vars, cwd: &Path) -> Result<Self, Failure> {
        Self::spawn_confined(program, args, env, cwd, OsSandbox::default())
    }

    /// Starts `program` inside `sandbox`, with exactly `env`.
    pub fn spawn_confined(
        program: &Path,
        args: &[String],
        env: &Vars,
        cwd: &Path,
        sandbox: OsSandbox,
    ) -> Result<Self, Failure> {
        let mut command = crate::os::command(program, env);
        command.args(args).current_dir(cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = sandbox.spawn(command).map_err(|error| not_started(program, cwd, &error))?;
        let (stdin, stdout, stderr) = tree.take_pipes();
        Ok(Self {
            pid: tree.pid(),
            tree,
            _sandbox: sandbox,
            tag: env.get(tree::TAG).map(str::to_owned),
            stdin: InputPipe { pipe: stdin, queue: VecDeque::new(), closing: false },
            stdout: OutputPipe::new(stdout),
            stderr: OutputPipe::new(stderr),
            exit: ProcessExit::of(program),
            linger: None,
            should_yield: false,
            started: Instant::now(),
            spares_leftovers: false,
        })
    }

    pub fn is_running(&mut self) -> bool {
        self.tree.is_running()
    }

    /// Queues bytes for stdin. They are written while [`Self::read`] is awaited.
    pub fn send(&mut self, bytes: Vec<u8>) {
        if self.stdin.pipe.is_some() && !bytes.is_empty() {
            self.stdin.queue.push_back(io::Cursor::new(bytes));
        }
    }

    /// Closes stdin once all that is queued has been written.
    pub fn close_stdin(&mut self) {
        self.stdin.closing = true;
        self.stdin.close_if_done();
    }

    /// The next piece of stdout, or `None` once the process has exited. Safe to use in `select!`.
    pub async fn read(&mut self) -> Option<String> {
        loop {
            if std::mem::take(&mut self.should_yield) {
                tokio::task::yield_now().await;
            }
            let deadline = self.linger.map(|(deadline, _)| deadline);
            if deadline.is_some() && self.stdout.pipe.is_none() && self.stderr.pipe.is_none() {
                return None;
            }
            let wanted = self.linger.is_none_or(|(_, bytes)| bytes > 0);
            tokio::select! {
                biased;
                () = self.stdin.write(), if !self.stdin.queue.is_empty() => {}
                status = self.tree.wait(), if deadline.is_none() => {
                    self.exit.status = status.ok();
                    if !self.spares_leftovers {
                        self.tree.kill();
                    }
                    self.linger = Some((Instant::now() + LINGER, LINGER_BYTES));
                }
                text = self.stdout.read(), if wanted && self.stdout.pipe.is_some() => {
                    self.note_output(&text);
                    return Some(text);
                }
                text = self.stderr.read(), if wanted && self.stderr.pipe.is_some() => {
                    self.note_output(&text);
                    self.exit.push_stderr(&text);
                }
                () = async { sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => {
                    (self.stdout.pipe, self.stderr.pipe) = (None, None);
                    if !self.spares_leftovers {
                        self.kill_all().await;
                    }
                }
            }
        }
    }

    /// Kills it with all that it started, in its group or not.
    pub async fn kill_all(&mut self) {
        self.tree.kill();
        if let Some(tag) = self.tag.clone() {
            tree::kill_tagged(tag).await;
        }
    }

    fn note_output(&mut self, text: &str) {
        // A pipe that is always ready would keep the runtime from ever seeing a cancel.
        self.should_yield = text.len() >= CHUNK_BYTES / 16;
        if let Some((_, bytes)) = &mut self.linger {
            *bytes = bytes.saturating_sub(text.len());
        }
    }
}

pub(super) fn directory_gone(cwd: &Path) -> Failure {
    Failure::new(FailureKind::Error, format!("the directory {} is gone", cwd.display()))
}

fn not_started(program: &Path, cwd: &Path, error: &io::Error) -> Failure {
    if !cwd.is_dir() {
        return directory_gone(cwd);
    }
    let kind = match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => FailureKind::CliMissing,
        _ => FailureKind::Error,
    };
    Failure::new(kind, format!("could not start {}: {error}; check its installation", program.display()))
}

struct InputPipe {
    pipe: Option<ChildStdin>,
    queue: VecDeque<io::Cursor<Vec<u8>>>,
    closing: bool,
}

impl InputPipe {
    async fn write(&mut self) {
        let (Some(pipe), Some(next)) = (&mut self.pipe, self.queue.front_mut()) else { return };
        match pipe.write_buf(next).await {
            Ok(_) if next.position() < next.get_ref().len() as u64 => {}
            Ok(_) => drop(self.queue.pop_front()),
            // It has stopped reading. Its output and its exit say whether that is a failure.
            Err(_) => (self.pipe, self.queue) = (None, VecDeque::new()),
        }
        self.close_if_done();
    }

    fn close_if_done(&mut self) {
        if self.closing && self.queue.is_empty() {
            self.pipe = None;
        }
    }
}

/// A pipe, read as text.
struct OutputPipe<R> {
    pipe: Option<R>,
    /// Between reads, the start of a character whose end is still to come.
    bytes: Vec<u8>,
}

impl<R: AsyncRead + Unpin> OutputPipe<R> {
    fn new(pipe: Option<R>) -> Self {
        Self { pipe, bytes: Vec::with_capacity(CHUNK_BYTES) }
    }

    async fn read(&mut self) -> String {
        let Some(pipe) = &mut self.pipe else { return String::new() };
        let Ok(1..) = pipe.read_buf(&mut self.bytes).await else {
            self.pipe = None;
            return String::from_utf8_lossy(&self.bytes).into_owned();
        };
        let mut whole = self.bytes.len();
        whole -= self.bytes[whole.saturating_sub(3)..].utf8_chunks().last().map_or(0, |end| {
            let is_unfinished = str::from_utf8(end.invalid()).is_err_and(|error| error.error_len().is_none());
            if is_unfinished { end.invalid().len() } else { 0 }
        });
        String::from_utf8_lossy(self.bytes.drain(..whole).as_slice()).into_owned()
    }
}
