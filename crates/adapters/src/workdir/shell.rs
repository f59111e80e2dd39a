//! Runs one of a project's commands, a check or its `setup`: confined like its worker, within its time, and leaving
//! no process behind.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use laneway_core::{
    Authority, Error, JobId, Result,
    base::{limits, paths::join_inner, text, time::duration_text},
    model::{
        Check, Evidence, Vars,
        check::obstacle::{FailedCheck, Obstacle},
    },
};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::timeout,
};

use super::{job_workdir::JobWorkdir, mount_at_checkout};
use crate::{
    guards::{self, credentials},
    home::Home,
    os::{self, tree},
    os_sandbox::{OsSandbox, SandboxAccess},
    paths,
};

/// What is kept of the output of a check that passed.
const PASSED_BYTES: usize = 1024;
/// How long the pipes are read once every process that is known to have them is gone.
const LINGER: Duration = Duration::from_secs(1);

/// How a command ended, and what may have kept it from running if it failed.
pub(super) struct CommandResult {
    pub evidence: Evidence,
    pub obstacles: Vec<Obstacle>,
}

/// All that a command is started with.
struct Shell<'a> {
    workdir: &'a JobWorkdir<'a>,
    cwd: PathBuf,
    env: Vars,
    sandbox: OsSandbox,
    /// The credentials that the command cannot read.
    hidden: Vec<PathBuf>,
}

pub(super) async fn run(workdir: &JobWorkdir<'_>, check: &Check, authority: Authority) -> CommandResult {
    let output = Mutex::default();
    let not_run = |reason: String| CommandResult {
        evidence: Evidence::new(&check.name, false, "", "").blocked_by_machine(reason),
        obstacles: Vec::new(),
    };
    let shell = match Shell::new(workdir, check, authority).await {
        Ok(shell) => shell,
        Err(error) => return not_run(error.to_string()),
    };
    let failure = match shell.execute(check, &output).await {
        Ok(failure) => failure,
        Err(error) => {
            let cwd = shell.cwd.display();
            return not_run(format!("{} could not be started in {cwd}: {error}", os::SHELL));
        }
    };
    let (mut output, env) = (output.into_inner().into_text(), &workdir.spec.env);
    env.vars.only(&env.secrets).redact(&mut output);
    let Some(outcome) = failure else {
        let evidence = Evidence::new(&check.name, true, "passed", text::tail(&output, PASSED_BYTES));
        return CommandResult { evidence, obstacles: Vec::new() };
    };
    let failed = FailedCheck { command: &check.command, output: &output, withheld: &env.withheld };
    let is_removal = ["remove", "rename", "rmdir", "unlink"].iter().any(|word| output.contains(word));
    let hidden_in = |text: &str| credentials::named_in(text, &shell.hidden, &shell.cwd, &shell.env);
    let mut obstacles = Vec::from_iter(failed.credentials_obstacle(hidden_in));
    obstacles.extend(failed.obstacles(|path| shell.path_to_allow(path, is_removal)));
    CommandResult { evidence: Evidence::new(&check.name, false, outcome, output), obstacles }
}

impl<'a> Shell<'a> {
    async fn new(workdir: &'a JobWorkdir<'a>, check: &Check, authority: Authority) -> Result<Self> {
        let cwd = check.directory.as_ref().map_or(workdir.cwd.clone(), |it| join_inner(&workdir.top, it));
        let mut env = workdir.spec.env.vars.clone();
        let mut hidden = workdir.hide_credentials(authority, &mut env);
        let mut writable = workdir.add_tools(&cwd, authority, &mut env).await?;
        writable.extend(check.writable_dirs.iter().map(|path| cwd.join(paths::expand(path, &env))));
        writable.push(workdir.spec.out_dir.clone());

        // The products' own sandboxes keep a worker from adding a hook, and so must what runs its code.
        let git = paths::has_git_directory(&workdir.cwd).then(|| workdir.cwd.join(".git"));
        let git = git
            .filter(|git| authority < Authority::Full && !writable.iter().any(|path| path.starts_with(git)));
        let roots = [&writable[..], std::slice::from_ref(&workdir.cwd)].concat();
        let jobs = guards::read_only_job_dirs(&workdir.spec.out_dir, &roots, &env);
        let frozen = [workdir.watch.frozen(), git.as_slice(), &jobs].concat();
        let (mut mounts, mut shown, mut covered) = (Vec::new(), Vec::new(), hidden.clone());
        // Whatever still names the checkout then gets the worktree, or else fails loudly.
        if let Some((slot, checkout)) = workdir.slot_and_checkout() {
            if os::confine::can_mount() {
                mounts = mount_at_checkout::prepare(slot, checkout)
                    .map_err(Error::io("make links in", &slot.directory))?;
            } else {
                covered.push(checkout.to_owned());
                shown.extend(slot.state.shared.iter().map(|name| checkout.join(name)));
            }
        }
        let access = SandboxAccess::new(authority, &workdir.cwd, &writable, workdir.home.outermost_home());
        let access =
            SandboxAccess { hidden: &covered, shown: &shown, frozen: &frozen, mounts: &mounts, ..access };
        let sandbox = OsSandbox::new(&access, &env)?;
        // No line of the config opens Laneway's records.
        hidden.retain(|path| !credentials::is_home_private(path, workdir.home.outermost_home()));
        // A socket that is open is no cause of a failure. Nor is the session's bus, which browsers complain of and do
        // without.
        let is_closed = |socket: &Path| sandbox.hides_by_mount(socket) && !socket.ends_with("bus");
        hidden.retain(|path| !os::files::is_socket(path) || is_closed(path));
        Ok(Self { workdir, cwd, env, sandbox, hidden })
    }

    /// Gives how the command failed, if it did.
    async fn execute(&self, check: &Check, output: &Mutex<ClippedOutput>) -> io::Result<Option<String>> {
        let mut processes = CheckProcesses(checks_tag(self.workdir.home, self.workdir.spec.job));
        let mut command = os::shell(&check.command, &self.env);
        command.env(tree::TAG, &processes.0).current_dir(&self.cwd);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (started, mut process) = (Instant::now(), self.sandbox.spawn(command)?);
        let pid = process.pid();
        let (_, stdout, stderr) = process.take_pipes();

        let mut reading = std::pin::pin!(futures_util::future::maybe_done(async {
            tokio::join!(copy(stdout, output), copy(stderr, output))
        }));
        let status = tokio::select! {
            biased;
            status = timeout(check.timeout, process.wait()) => status,
            never = async { (&mut reading).await; std::future::pending().await } => never,
        };
        drop(process);
        let tag = std::mem::take(&mut processes.0);
        if !tree::surely_no_tag_since(&tag, pid, started.elapsed()) {
            tree::kill_tagged(tag).await;
        }
        let _ = timeout(LINGER, reading).await;
        let Ok(status) = status else {
            return Ok(Some(format!("timed out after {}", duration_text(check.timeout))));
        };
        let status = status?;
        let exit = status.code().map(|code| format!("exited with code {code}"));
        Ok((!status.success()).then(|| exit.unwrap_or_else(|| format!("was killed ({status})"))))
    }

    /// What would have to be allowed, if it is the sandbox that keeps the command from the path that it `named`.
    fn path_to_allow(&self, named: &Path, is_removal: bool) -> Option<PathBuf> {
        let path = Some(self.cwd.join(named))
            .filter(|it| credentials::hidden_ancestor_of(it, &self.hidden).is_none())?;
        let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
        let real = dunce::canonicalize(existing).ok()?;
        let path = join_inner(&real, path.strip_prefix(existing).ok()?);
        // Removing or replacing what is allowed takes the directory that it is in.
        let is_allowed = !self.sandbox.refuses_write(&path);
        let needs_parent = is_removal
            && is_allowed
            && path != self.workdir.cwd
            && path.parent().is_some_and(|it| it.parent().is_some() && self.sandbox.refuses_write(it));
        if (is_allowed && !needs_parent) || !os::files::can_write(&real) {
            return None;
        }
        // A tool that writes a file needs its directory, but the user's whole home is too much to suggest.
        let is_home = |directory: &Path| paths::user_home(&self.env).is_some_and(|home| home == directory);
        let parent = path.parent().filter(|parent| (needs_parent || !path.is_dir()) && !is_home(parent));
        Some(parent.map_or_else(|| path.clone(), Path::to_owned))
    }
}

async fn copy(pipe: Option<impl AsyncRead + Unpin>, output: &Mutex<ClippedOutput>) -> io::Result<()> {
    let (Some(mut pipe), mut chunk) = (pipe, vec![0; 64 * 1024]) else { return Ok(()) };
    while let count @ 1.. = pipe.read(&mut chunk).await? {
        output.lock().push(&chunk[..count]);
        // A pipe that is always ready would keep a cancellation from being seen.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Ends whatever is left of checks that were cancelled, or whose keeper or daemon died.
pub(crate) async fn end_checks(home: &Home, job: JobId) {
    tree::kill_tagged(checks_tag(home, job)).await;
}

fn checks_tag(home: &Home, job: JobId) -> String {
    home.unique_name(&job.to_string())
}

/// The processes of one job's checks, by their tag. Dropping it kills them a moment later, unless the tag was taken.
struct CheckProcesses(String);

impl Drop for CheckProcesses {
    fn drop(&mut self) {
        let tag = std::mem::take(&mut self.0);
        if !tag.is_empty() {
            // Reading the process table would hold up everything else on this thread.
            let _ = std::thread::Builder::new().spawn(move || tree::kill_tagged_blocking(&tag));
        }
    }
}

/// The start of an output, where a compiler's first error is, and its end, where a test runner sums up.
#[derive(Default)]
struct ClippedOutput {
    bytes: Vec<u8>,
    cut: u64,
}

impl ClippedOutput {
    const START: usize = limits::CHECK_BYTES / 4;

    fn push(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        let surplus = self.bytes.len().saturating_sub(limits::CHECK_BYTES);
        if surplus > 0 {
            self.bytes.drain(Self::START..Self::START + surplus);
            self.cut += surplus as u64;
        }
    }

    fn into_text(mut self) -> String {
        if self.cut > 0 {
            self.bytes.splice(Self::START..Self::START, format!("\n[… {} bytes cut …]\n", self.cut).bytes());
        }
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
