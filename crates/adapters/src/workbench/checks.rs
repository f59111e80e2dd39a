//! Runs one check: confined like its worker, within its time, and leaving no process behind.

use std::{io, process::Stdio, time::Duration};

use laneway_core::{
    Failure, JobId,
    check::{Check, Evidence},
    id::fingerprint,
    inspection::Inspection,
    limits, text,
    time::span,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::timeout,
};

use crate::{
    fence::Fence,
    home::Home,
    os::{self, tree},
    paths,
};

/// What is kept of the output of a check that passed.
const PASSED_BYTES: usize = 1024;
/// How long the pipes are read once every process that is known to have them is gone.
const LINGER: Duration = Duration::from_secs(1);

pub(super) async fn run(home: &Home, inspection: &Inspection, check: &Check) -> Evidence {
    let (output, fence) = (parking_lot::Mutex::default(), fence(home, inspection, &check.state));
    let outcome = match &fence {
        Ok(fence) => execute(home, inspection, check, fence, &output).await,
        Err(failure) => Err(not_run(failure)),
    };
    let (passed, output) = (outcome.is_ok(), output.into_inner().into_text());
    let hint = match fence.is_ok_and(|fence| fence.could_explain(&output)) {
        true => ", perhaps since a check can write only to its directory and its `state`",
        false => "",
    };
    Evidence {
        name: check.name.clone(),
        passed,
        outcome: outcome.map_or_else(|outcome| outcome + hint, |()| "passed".into()),
        output: if passed { text::tail(&output, PASSED_BYTES).to_owned() } else { output },
    }
}

pub(super) fn fence(home: &Home, inspection: &Inspection, state: &[String]) -> Result<Fence, Failure> {
    let Inspection { authority, cwd, out_dir, env, .. } = inspection;
    let state = state.iter().map(|path| cwd.join(paths::expand(path, env)));
    let writable: Vec<_> = state.chain([out_dir.clone()]).collect();
    // The products' own sandboxes keep a worker from planting a hook, and so must what runs its code.
    Ok(Fence::new(*authority, cwd, &writable, home.guarded(), env)?.freezing(&cwd.join(".git")))
}

fn not_run(reason: &impl ToString) -> String {
    format!("could not be run: {}", reason.to_string())
}

async fn execute(
    home: &Home,
    inspection: &Inspection,
    check: &Check,
    fence: &Fence,
    output: &parking_lot::Mutex<Ends>,
) -> Result<(), String> {
    let brood = Brood::of(home, inspection.job);
    let mut command = os::shell(&check.command, &inspection.env);
    command.env(tree::TAG, &brood.0).current_dir(&inspection.cwd);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = fence.spawn(command).map_err(|error| not_run(&error))?;
    let (_, stdout, stderr) = process.take_pipes();

    let mut reading = std::pin::pin!(futures_util::future::maybe_done(async {
        tokio::join!(copy(stdout, output), copy(stderr, output))
    }));
    let status = tokio::select! {
        biased;
        status = timeout(check.timeout, process.wait()) => status,
        never = async { (&mut reading).await; std::future::pending().await } => never,
    };
    drop((process, brood));
    let _ = timeout(LINGER, reading).await;
    let status = status.map_err(|_| format!("timed out after {}", span(check.timeout)))?;
    match status.map_err(|error| not_run(&error))? {
        status if status.success() => Ok(()),
        status => Err(status
            .code()
            .map_or(format!("was killed ({status})"), |code| format!("exited with code {code}"))),
    }
}

async fn copy(pipe: Option<impl AsyncRead + Unpin>, output: &parking_lot::Mutex<Ends>) -> io::Result<()> {
    let (Some(mut pipe), mut chunk) = (pipe, vec![0; 64 * 1024]) else { return Ok(()) };
    while let count @ 1.. = pipe.read(&mut chunk).await? {
        output.lock().push(&chunk[..count]);
        // A pipe that is always ready would keep a cancellation from being seen.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// The processes of one job's checks, by their tag. Dropping it kills them all.
pub(super) struct Brood(String);

impl Brood {
    pub fn of(home: &Home, job: JobId) -> Self {
        Self(fingerprint([&*home.path().to_string_lossy(), &job.to_string()]))
    }
}

impl Drop for Brood {
    fn drop(&mut self) {
        tree::sweep(&self.0);
    }
}

/// The start of an output, where a compiler's first error is, and its end, where a test runner sums up.
#[derive(Default)]
struct Ends {
    bytes: Vec<u8>,
    cut: u64,
}

impl Ends {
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
