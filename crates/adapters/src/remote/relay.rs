//! The other machine's side: serves a daemon on stdin and stdout.

use std::{io, path::PathBuf, time::Duration};

use futures_util::SinkExt;
use laneway_core::{
    AttemptId, Entry, Event, LaneId,
    base::limits,
    model::{AttemptEnd, Vars, environment::REDACTED_START},
    ports::{
        ConfigSource, Keepers, Products,
        keeper_protocol::{Reply, Request},
    },
};
use tokio::{
    io::{Stdin, Stdout},
    time::{interval, timeout},
};

use super::{
    IDLE_TIME, not_ready,
    protocol::{PROTOCOL, RelayHello, RelayReply, RelayRequest, RemoteAttempt, receive_file, send_file},
    remote_jobs::{RemoteJobs, refused_attempt},
};
use crate::{
    config::ConfigFile,
    disk::{load_json, save_json},
    home::Home,
    json_lines::{self, Receive, Receiver, Sender},
    keeper::job_directory::open_artifact,
    workdir::transfer::{RemoteRepository, WorktreeTrees},
};

/// How often a running attempt's log is looked at.
const LOG_POLL: Duration = Duration::from_millis(100);

/// The relay while it follows one attempt.
struct AttemptRelay<'a> {
    sender: &'a mut Sender<Stdout>,
    receiver: &'a mut Receiver<Stdin>,
    jobs: &'a RemoteJobs,
}

/// Serves until the daemon hangs up. Keepers are started as `binary`, and workers start from `env`.
pub async fn relay(home: &Home, binary: PathBuf, env: Vars) -> io::Result<()> {
    let (mut sender, mut receiver) = json_lines::open(tokio::io::stdout(), tokio::io::stdin());
    let (settings, mut jobs) = (ConfigFile::new(home.config(), Vec::new()), None);
    while let Ok(Ok(request)) = timeout(IDLE_TIME + Duration::from_mins(1), receiver.receive()).await {
        let reply = match (request, &jobs) {
            (RelayRequest::Hello { home_id }, _) => {
                let config = settings.load().map_err(io::Error::other)?;
                let opened = RemoteJobs::open(home, config, &home_id, binary.clone(), env.clone());
                let jobs = jobs.insert(opened.map_err(io::Error::other)?);
                let trees = RemoteRepository::last_trees(&jobs.repositories);
                // The line break ends whatever a login script has left unfinished.
                sender.send(()).await?;
                let laneway = env!("CARGO_PKG_VERSION").into();
                sender.send(RelayHello { laneway, protocol: PROTOCOL, trees }).await?;
                continue;
            }
            // This was meant for an attempt that has ended meanwhile.
            (RelayRequest::Keeper(_), _) | (_, None) => continue,
            (RelayRequest::Status(product), Some(jobs)) => {
                let (product, env) = jobs.product(&product);
                RelayReply::Status(jobs.drivers.check(&product, &env).await)
            }
            (RelayRequest::Models(product), Some(jobs)) => {
                let (product, env) = jobs.product(&product);
                RelayReply::Models(jobs.drivers.models(&product, &env).await)
            }
            (RelayRequest::Run(remote), Some(jobs)) => {
                let mut relay = AttemptRelay { sender: &mut sender, receiver: &mut receiver, jobs };
                RelayReply::Keeper(relay.run(*remote).await?)
            }
            (RelayRequest::Check { lane, product, spec, trees }, Some(jobs)) => {
                let pack = match trees {
                    Some(trees) => Some((trees, receive_file(&mut receiver, tempfile::tempfile()).await??)),
                    None => None,
                };
                RelayReply::Checked(jobs.check(&lane, &product, *spec, pack).await.map_err(not_ready))
            }
            (RelayRequest::Remove { lane, worktree, trees, keep_if_dirty }, Some(jobs)) => {
                let removed = jobs.remove(&lane, &worktree, trees, keep_if_dirty).await;
                RelayReply::Removed(removed.map_err(not_ready))
            }
            (RelayRequest::Retire, Some(jobs)) => {
                jobs.keepers.retire().await;
                break;
            }
        };
        sender.send(reply).await?;
    }
    Ok(())
}

impl AttemptRelay<'_> {
    /// Gives the keeper's last reply on the attempt, once all else has been sent.
    async fn run(&mut self, remote: RemoteAttempt) -> io::Result<Reply> {
        let (id, jobs) = (remote.id()?, self.jobs);
        let RemoteAttempt { lane, product, mut request, sent_at, logged, trees, baseline } = remote;
        let baseline = baseline.map(|(name, notes)| (jobs.logs.path(id).with_file_name(name), notes));
        if let Some((file, Some(notes))) = baseline.as_ref().filter(|(file, _)| !file.exists()) {
            save_json(file, notes)?;
        }
        if let Request::Start(attempt) = &mut request {
            // With a clock that is ahead, the keeper would stop each attempt that the daemon's gate lets through.
            if let Some(until) = attempt.allowance.as_mut().and_then(|allowance| allowance.until.as_mut()) {
                *until = crate::now() + until.since(sent_at);
            }
            let mut files = Vec::new();
            for _ in 0..attempt.turn.options.images.len() + usize::from(trees.is_some()) {
                files.push(receive_file(self.receiver, tempfile::tempfile()).await?);
            }
            // One that an earlier connection began is only attached to, whatever has become of its files.
            if let Err(error) = jobs.localize_attempt(&lane, attempt, trees.clone(), files).await
                && !jobs.logs.path(id).exists()
            {
                return Ok(refused_attempt(id, not_ready(error)));
            }
        }
        let mut keeper = match jobs.keepers.connect(&lane, &product, &Vars::default()).await {
            Ok(keeper) => keeper,
            Err(failure) if !jobs.logs.path(id).exists() => return Ok(refused_attempt(id, failure)),
            Err(failure) => return Err(io::Error::other(failure)),
        };
        keeper.send(request);
        let (mut tick, mut offset) = (interval(LOG_POLL), 0);
        let mut last = loop {
            tokio::select! {
                biased;
                request = self.receiver.receive() => if let RelayRequest::Keeper(request) = request? {
                    keeper.send(request);
                },
                reply = keeper.receive() => match reply.ok_or(io::ErrorKind::ConnectionAborted)? {
                    last @ (Reply::Unknown | Reply::Event(Entry { event: Event::End(_), .. })) => break last,
                    reply => self.sender.send(RelayReply::Keeper(reply)).await?,
                },
                _ = tick.tick() => self.send_log(id, &mut offset, logged).await.map(drop)?,
            }
        };
        while self.send_log(id, &mut offset, logged).await? {}
        if let Reply::Event(Entry { event: Event::End(end), .. }) = &mut last {
            if let Some(Ok(notes)) = baseline.map(|(file, _)| load_json(&file)) {
                self.sender.send(RelayReply::Baseline(notes)).await?;
            }
            self.send_results(&lane, id, trees, end).await?;
        }
        Ok(last)
    }

    /// Sends a page of the entries above `logged`, and says whether there may be more.
    async fn send_log(&mut self, id: AttemptId, offset: &mut u64, logged: u64) -> io::Result<bool> {
        let mut entries = self.jobs.logs.page(id, offset)?;
        let has_more = !entries.is_empty();
        entries.retain(|entry| entry.seq > logged && !matches!(entry.event, Event::End(_)));
        if !entries.is_empty() {
            self.sender.send(RelayReply::Log(entries)).await?;
        }
        Ok(has_more)
    }

    async fn send_results(
        &mut self,
        lane: &LaneId,
        id: AttemptId,
        trees: Option<WorktreeTrees>,
        end: &mut AttemptEnd,
    ) -> io::Result<()> {
        let out_dir = self.jobs.out_dir(lane, id.job).map_err(io::Error::other)?;
        let (mut room, mut warnings) = (limits::REMOTE_OUT_BYTES, Vec::new());
        for path in &end.artifacts {
            let name = path.strip_prefix(&out_dir).unwrap_or(path);
            match open_artifact(&out_dir, name).and_then(|file| Ok((file.metadata()?.len(), file))) {
                Ok((size, file)) if size <= room => {
                    room -= size;
                    self.sender.send(RelayReply::Artifact(name.to_owned())).await?;
                    send_file(self.sender, file).await?;
                }
                Ok(_) => warnings
                    .push(format!("{} is too large to fetch, and stays on its machine", path.display())),
                Err(error) => warnings.push(format!("{} could not be fetched: {error}", path.display())),
            }
        }
        let has_worktree = trees.is_some();
        if let Some((trees, capture)) = trees.zip(end.capture.as_ref()) {
            match async { self.jobs.repository(trees).await?.pack(&capture.commit).await }.await {
                Ok((tree, pack)) => {
                    self.sender.send(RelayReply::Tree(tree)).await?;
                    send_file(self.sender, pack).await?;
                }
                Err(error) => warnings.push(format!("its diff could not be fetched: {error}")),
            }
        }
        // The daemon makes its own text of a worktree's diff, unless that would show a secret of this machine's.
        if has_worktree && !end.diff.contains(REDACTED_START) {
            end.diff.clear();
        }
        warnings.into_iter().for_each(|text| end.summary.warn(&text));
        Ok(())
    }
}
