//! The daemon's side of an attempt on another machine: sends it out, and takes in all that comes back.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use laneway_core::{
    Entry, Error, Event, LaneId, ProductId,
    model::{attempt::AttemptEnd, changes::RecordedDiff, worktree::Worktree},
    ports::{
        KeeperLine,
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use serde::{Deserialize, Serialize};
use tokio::{
    process::ChildStdout,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::JoinSet,
};

use super::{
    Links, failed,
    ssh::Link,
    wire::{Receiver, RelayReply, RelayRequest, RemoteAttempt, attempt_of},
};
use crate::{
    files,
    keeper::job_directory,
    logs::{LogFiles, Mirror},
    now,
    workdir::{
        Baseline, cut_warning,
        transfer::{Origin, TreeManifest},
    },
};

/// A line to a keeper, for one attempt. Dropping it hangs up.
struct Line {
    requests: UnboundedSender<Request>,
    replies: UnboundedReceiver<Reply>,
    _task: JoinSet<()>,
}

/// Where an attempt's results belong. It is kept here, so that the other machine never chooses a path on this one.
#[derive(Serialize, Deserialize)]
struct Address {
    out_dir: PathBuf,
    worktree: Option<(Worktree, TreeManifest)>,
    baseline: Option<PathBuf>,
}

pub(super) fn line(
    links: &Arc<Links>,
    mut link: Link,
    lane: &LaneId,
    product: &ProductId,
) -> Box<dyn KeeperLine> {
    let ((requests, mut inbox), (outbox, replies)) = (unbounded_channel(), unbounded_channel());
    let (links, lane, product, mut task) = (Arc::clone(links), lane.clone(), product.clone(), JoinSet::new());
    task.spawn(async move {
        let Some(request) = inbox.recv().await else { return };
        let remote_attempt = RemoteAttempt {
            lane,
            product: product.local(),
            request,
            logged: 0,
            tree_manifest: None,
            baseline: None,
        };
        match run_remote_attempt(&links, &mut link, remote_attempt, &mut inbox, &outbox).await {
            Ok(last) => {
                links.keep(product.machine().unwrap_or_default(), link);
                let _ = outbox.send(last);
            }
            Err(error) => tracing::warn!("the connection to {product} ended: {error}"),
        }
    });
    Box::new(Line { requests, replies, _task: task })
}

/// Gives the keeper's last word on the attempt.
async fn run_remote_attempt(
    links: &Links,
    link: &mut Link,
    mut remote_attempt: RemoteAttempt,
    inbox: &mut UnboundedReceiver<Request>,
    outbox: &UnboundedSender<Reply>,
) -> io::Result<Reply> {
    let (id, logs) = (attempt_of(&remote_attempt.request)?, LogFiles::new(&links.home));
    let note = logs.path(id).with_extension("address");
    let (address, files) = match remote_attempt.start() {
        Some(attempt) => match gather(links, link, attempt, &note).await {
            Ok(gathered) => gathered,
            // An earlier connection may have begun it. If not, the next attempt comes to the same error.
            Err(_) if note.exists() => {
                remote_attempt.request = Request::Events { attempt: id, after: 0 };
                (files::load(&note)?, Vec::new())
            }
            Err(error) => return Ok(super::origin_home::refusal(id, failed(error))),
        },
        // The note is written before anything is sent.
        None if !note.exists() => return Ok(Reply::Unknown),
        None => (files::load(&note)?, Vec::new()),
    };
    let mut mirror = logs.mirror(id)?;
    (remote_attempt.logged, remote_attempt.tree_manifest) =
        (mirror.last(), address.worktree.clone().map(|(_, tree_manifest)| tree_manifest));

    remote_attempt.baseline =
        address.baseline.as_ref().and_then(|file| Some((file.file_name()?.into(), files::load(file).ok())));

    let Link { sender, receiver, .. } = link;
    let send = async {
        sender.send(&RelayRequest::Run(remote_attempt.into())).await?;
        for file in files {
            sender.send_file(file).await?;
        }
        while let Some(request) = inbox.recv().await {
            sender.send(&RelayRequest::Keeper(request)).await?;
        }
        Err(io::ErrorKind::BrokenPipe.into())
    };
    tokio::select! {
        error = send => error,
        last = listen(links, receiver, &address, &mut mirror, outbox) => last,
    }
}

/// Saves the attempt's packet and address here, and opens the files that go with it.
async fn gather(
    links: &Links,
    link: &Link,
    attempt: &Attempt,
    note: &Path,
) -> Result<(Address, Vec<File>), Error> {
    let out_dir = attempt.turn.out_dir.clone();
    job_directory::prepare(attempt).map_err(Error::io("make", &out_dir))?;
    let images =
        attempt.turn.options.images.iter().map(|path| File::open(path).map_err(Error::io("read", path)));
    let mut files = images.collect::<Result<Vec<_>, _>>()?;
    let mut address = Address { out_dir, worktree: None, baseline: None };
    if let Some(worktree) =
        attempt.workdir_spec.as_ref().and_then(|workdir_spec| workdir_spec.worktree.as_ref())
    {
        let (tree_manifest, pack) = links.pack(worktree, link).await?;
        files.push(pack);
        address.worktree = Some((worktree.clone(), tree_manifest));
        address.baseline = attempt.workdir_spec.as_ref().and_then(|it| Baseline::file_of(&links.home, it));
    }
    files::save_synced(note, &address).map_err(Error::io("write", note))?;
    Ok((address, files))
}

async fn listen(
    links: &Links,
    receiver: &mut Receiver<ChildStdout>,
    address: &Address,
    mirror: &mut Mirror,
    outbox: &UnboundedSender<Reply>,
) -> io::Result<Reply> {
    let mut returns = ReturnedFiles::default();
    loop {
        match receiver.receive().await? {
            RelayReply::Log(entries) => mirror.append(&entries),
            RelayReply::Artifact(name) => {
                let path = address.out_dir.join(&name);
                let file =
                    receiver.receive_file(job_directory::create_artifact(&address.out_dir, &name)).await?;
                match file {
                    Ok(_) => returns.artifacts.push(path),
                    Err(error) => {
                        returns.warnings.push(format!("{} could not be fetched: {error}", path.display()))
                    }
                }
            }
            RelayReply::Tree(tree) => {
                let pack = receiver.receive_file(tempfile::tempfile()).await?;
                let Some((worktree, _)) = &address.worktree else { continue };
                let record = async {
                    let pack = pack.map_err(Error::io("write to", &std::env::temp_dir()))?;
                    Origin::open(&links.home, worktree, &links.env)?.receive(pack, &tree).await
                };
                match record.await {
                    Ok(recording) => returns.recording = Some(recording),
                    Err(error) => returns.warnings.push(format!("its diff could not be fetched: {error}")),
                }
            }
            RelayReply::Keeper(Reply::Event(Entry { attempt, seq, at, event: Event::End(mut end) })) => {
                returns.put_on(&mut end, address);
                // The other machine's clock may be ahead.
                let entry = Entry { attempt, seq, at: at.min(now()), event: Event::End(end) };
                mirror.append(std::slice::from_ref(&entry));
                return Ok(Reply::Event(entry));
            }
            RelayReply::Baseline(notes) => {
                address.baseline.iter().try_for_each(|file| files::save_synced(file, &notes))?;
            }
            RelayReply::Keeper(Reply::Unknown) => return Ok(Reply::Unknown),
            RelayReply::Keeper(reply) => drop(outbox.send(reply)),
            RelayReply::Status(_)
            | RelayReply::Models(_)
            | RelayReply::Checked(_)
            | RelayReply::Removed(_) => {}
        }
    }
}

/// What has come back ahead of an attempt's end.
#[derive(Default)]
struct ReturnedFiles {
    artifacts: Vec<PathBuf>,
    recording: Option<RecordedDiff>,
    warnings: Vec<String>,
}

impl ReturnedFiles {
    fn put_on(mut self, end: &mut AttemptEnd, address: &Address) {
        // The capture of a worktree is what `apply` writes here, so it is never taken on the other machine's word.
        if address.worktree.is_some() {
            end.capture = None;
        }
        if let Some(recording) = self.recording {
            self.warnings.extend(cut_warning(&recording));
            end.capture = Some(recording.capture);
            if end.diff.is_empty() {
                end.diff = recording.diff;
            }
        }
        end.artifacts = self.artifacts;
        self.warnings.into_iter().for_each(|text| end.report.warn(&text));
    }
}

#[async_trait]
impl KeeperLine for Line {
    fn send(&mut self, request: Request) {
        let _ = self.requests.send(request);
    }

    async fn receive(&mut self) -> Option<Reply> {
        self.replies.recv().await
    }

    /// Its connection has been kept already.
    fn release(self: Box<Self>, _: usize) {}
}
