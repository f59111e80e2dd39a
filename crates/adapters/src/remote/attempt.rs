//! The daemon's side of an attempt on another machine: sends it out, and takes in all that comes back.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::SinkExt;
use laneway_core::{
    Entry, Error, Event, LaneId, ProductId, Result,
    model::Worktree,
    ports::{
        KeeperConnection,
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use serde::{Deserialize, Serialize};
use tokio::{process::ChildStdout, sync::mpsc::UnboundedSender};
use tokio_util::task::AbortOnDropHandle;

use super::{
    ConnectionPool, not_ready,
    protocol::{self, RelayReply, RelayRequest, RemoteAttempt},
    remote_jobs::refused_attempt,
    ssh::SshConnection,
};
use crate::{
    disk::{load_json, save_json},
    json_lines::{Receive, Receiver},
    keeper::{
        connection::{KeeperEnd, channels},
        job_directory::{self, create_artifact},
        pool::KeeperChannel,
    },
    logs::{LogCopy, LogFiles},
    now,
    workdir::{Baseline, cut_warning, transfer::WorktreeTrees},
};

/// Where an attempt's results belong. It is kept here, so that the other machine never chooses a path on this one.
#[derive(Serialize, Deserialize)]
struct ResultPaths {
    out_dir: PathBuf,
    worktree: Option<(Worktree, WorktreeTrees)>,
    baseline: Option<PathBuf>,
}

/// A line to the keeper behind `ssh`. Dropping it hangs up, unless the attempt has ended.
pub(super) fn connect(
    pool: &Arc<ConnectionPool>,
    mut ssh: SshConnection,
    lane: &LaneId,
    product: &ProductId,
) -> Box<dyn KeeperConnection> {
    let (channel, mut daemon): (_, KeeperEnd) = channels();
    let (pool, lane, product) = (Arc::clone(pool), lane.clone(), product.clone());
    let task = tokio::spawn(async move {
        let Some(request) = daemon.receiver.recv().await else { return };
        let remote = RemoteAttempt {
            lane,
            product: product.local(),
            request,
            sent_at: now(),
            logged: 0,
            trees: None,
            baseline: None,
        };
        match run(&pool, &mut ssh, remote, &mut daemon).await {
            Ok(last) => {
                pool.keep(product.machine().unwrap_or_default(), ssh);
                let _ = daemon.sender.send(last);
            }
            Err(error) => tracing::warn!("the connection to {product} ended: {error}"),
        }
    });
    let _task = AbortOnDropHandle::new(task);
    Box::new(KeeperChannel { channel, is_outdated: false, idle_queue: None, _task })
}

/// Passes messages on between the `daemon` and the attempt's keeper, and gives the keeper's last reply.
async fn run(
    pool: &ConnectionPool,
    ssh: &mut SshConnection,
    mut remote: RemoteAttempt,
    daemon: &mut KeeperEnd,
) -> io::Result<Reply> {
    let (id, logs) = (remote.id()?, LogFiles::new(&pool.home));
    let note = logs.path(id).with_extension("address");
    let mut files = Vec::new();
    if let Request::Start(attempt) = &remote.request {
        match prepare_to_send(pool, ssh, attempt, &note).await {
            Ok(gathered) => files = gathered,
            // An earlier connection may have begun it. If not, the next attempt comes to the same error.
            Err(_) if note.exists() => remote.request = Request::Events { attempt: id, after: 0 },
            Err(error) => return Ok(refused_attempt(id, not_ready(error))),
        }
    }
    // The note is written before anything is sent.
    if !note.exists() {
        return Ok(Reply::Unknown);
    }
    let to: ResultPaths = load_json(&note)?;
    let mut log = logs.open_copy(id)?;
    (remote.logged, remote.sent_at) = (log.last, now());
    remote.trees = to.worktree.clone().map(|(_, trees)| trees);
    remote.baseline = to.baseline.as_ref().and_then(|it| Some((it.file_name()?.into(), load_json(it).ok())));

    let SshConnection { sender, receiver, .. } = ssh;
    let send = async {
        sender.send(RelayRequest::Run(remote.into())).await?;
        for file in files {
            protocol::send_file(sender, file).await?;
        }
        while let Some(request) = daemon.receiver.recv().await {
            sender.send(RelayRequest::Keeper(request)).await?;
        }
        Err(io::ErrorKind::BrokenPipe.into())
    };
    tokio::select! {
        error = send => error,
        last = receive_results(pool, receiver, &to, &mut log, &daemon.sender) => last,
    }
}

/// Saves the attempt's packet and destinations here, and opens the files that go with it.
async fn prepare_to_send(
    pool: &ConnectionPool,
    ssh: &SshConnection,
    attempt: &Attempt,
    note: &Path,
) -> Result<Vec<File>> {
    let out_dir = attempt.turn.out_dir.clone();
    job_directory::prepare(attempt).map_err(Error::io("make", &out_dir))?;
    let open = |path: &PathBuf| File::open(path).map_err(Error::io("read", path));
    let mut files = attempt.turn.options.images.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let mut to = ResultPaths { out_dir, worktree: None, baseline: None };
    if let Some(spec) = &attempt.workdir_spec
        && let Some(worktree) = &spec.worktree
    {
        let (trees, pack) = pool.repository(worktree)?.pack(&ssh.hello.trees).await?;
        files.push(pack);
        to.worktree = Some((worktree.clone(), trees));
        to.baseline = Baseline::file_of(&pool.home, spec);
    }
    save_json(note, &to).map_err(Error::io("write", note))?;
    Ok(files)
}

/// Stores what the relay sends, and gives the keeper's last reply.
async fn receive_results(
    pool: &ConnectionPool,
    receiver: &mut Receiver<ChildStdout>,
    to: &ResultPaths,
    log: &mut LogCopy,
    replies: &UnboundedSender<Reply>,
) -> io::Result<Reply> {
    // All of this comes ahead of the attempt's end.
    let (mut artifacts, mut recorded, mut warnings) = (Vec::new(), None, Vec::new());
    loop {
        match receiver.receive().await? {
            RelayReply::Log(entries) => log.append(&entries),
            RelayReply::Artifact(name) => {
                let (path, target) = (to.out_dir.join(&name), create_artifact(&to.out_dir, &name));
                match protocol::receive_file(receiver, target).await? {
                    Ok(_) => artifacts.push(path),
                    Err(error) => warnings.push(format!("{} could not be fetched: {error}", path.display())),
                }
            }
            RelayReply::Tree(tree) => {
                let pack = protocol::receive_file(receiver, tempfile::tempfile()).await?;
                let Some((worktree, _)) = &to.worktree else { continue };
                let record = async {
                    let pack = pack.map_err(Error::io("write to", &std::env::temp_dir()))?;
                    pool.repository(worktree)?.receive(pack, &tree).await
                };
                match record.await {
                    Ok(recording) => recorded = Some(recording),
                    Err(error) => warnings.push(format!("its diff could not be fetched: {error}")),
                }
            }
            RelayReply::Keeper(Reply::Event(Entry { attempt, seq, at, event: Event::End(mut end) })) => {
                // The capture of a worktree is what `apply` writes here, so it is never taken on the other machine's
                // word.
                if to.worktree.is_some() {
                    end.capture = None;
                }
                if let Some(recording) = recorded {
                    warnings.extend(cut_warning(&recording));
                    end.capture = Some(recording.capture);
                    if end.diff.is_empty() {
                        end.diff = recording.diff;
                    }
                }
                end.artifacts = artifacts;
                warnings.iter().for_each(|text| end.summary.warn(text));
                // The other machine's clock may be ahead.
                let entry = Entry { attempt, seq, at: at.min(now()), event: Event::End(end) };
                log.append(std::slice::from_ref(&entry));
                return Ok(Reply::Event(entry));
            }
            RelayReply::Baseline(notes) if let Some(file) = &to.baseline => save_json(file, &notes)?,
            RelayReply::Keeper(Reply::Unknown) => return Ok(Reply::Unknown),
            RelayReply::Keeper(reply) => _ = replies.send(reply),
            _ => {}
        }
    }
}
