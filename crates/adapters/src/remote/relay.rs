//! The other machine's side: serves a daemon on stdin and stdout.

use std::{io, path::PathBuf, time::Duration};

use laneway_core::{
    AttemptId, Entry, Event, LaneId,
    base::limits,
    model::{
        attempt::AttemptEnd,
        environment::{REDACTED, Vars},
    },
    ports::{Keepers, Products, Settings, keeper_protocol::Reply},
};
use tokio::{
    io::{Stdin, Stdout},
    time::{interval, timeout},
};

use super::{
    IDLE, failed,
    origin_home::{OriginHome, refusal},
    wire::{PROTOCOL, Receiver, RelayHello, RelayReply, RelayRequest, RemoteAttempt, Sender},
};
use crate::{
    config::ConfigFile,
    files,
    home::Home,
    keeper::job_directory,
    workdir::transfer::{RemoteRepository, TreeManifest},
};

/// How often a running attempt's log is looked at.
const LOG_POLL: Duration = Duration::from_millis(100);

struct Relay {
    sender: Sender<Stdout>,
    receiver: Receiver<Stdin>,
}

/// Serves until the daemon hangs up. Keepers are started as `binary`, and workers start from `env`.
pub async fn relay(home: &Home, binary: PathBuf, env: Vars) -> io::Result<()> {
    let mut relay =
        Relay { sender: Sender::new(tokio::io::stdout()), receiver: Receiver::new(tokio::io::stdin()) };
    let (settings, mut origin_home) = (ConfigFile::new(home.config(), Vec::new()), None);
    while let Ok(Ok(order)) = timeout(IDLE + Duration::from_mins(1), relay.receiver.receive()).await {
        let report = match (order, &origin_home) {
            (RelayRequest::Hello { origin_home: id }, _) => {
                let config = settings.load().map_err(io::Error::other)?;
                let opened = OriginHome::open(home, config, &id, binary.clone(), env.clone())
                    .map_err(io::Error::other)?;
                let trees = RemoteRepository::last_trees(&origin_home.insert(opened).depots);
                // The line break ends whatever a login script has left unfinished.
                relay.sender.send(&()).await?;
                relay
                    .sender
                    .send(&RelayHello {
                        laneway: env!("CARGO_PKG_VERSION").into(),
                        protocol: PROTOCOL,
                        trees,
                    })
                    .await?;
                continue;
            }
            // This was meant for an attempt that has ended meanwhile.
            (RelayRequest::Keeper(_), _) | (_, None) => continue,
            (RelayRequest::Examine(product), Some(origin_home)) => {
                let (product, env) = origin_home.product(&product);
                RelayReply::Status(origin_home.drivers.check(&product, &env).await)
            }
            (RelayRequest::Models(product), Some(origin_home)) => {
                let (product, env) = origin_home.product(&product);
                RelayReply::Models(origin_home.drivers.models(&product, &env).await)
            }
            (RelayRequest::Run(remote_attempt), Some(origin_home)) => {
                RelayReply::Keeper(relay.relay_attempt(origin_home, *remote_attempt).await?)
            }
            (RelayRequest::Check { lane, product, workdir_spec, tree_manifest }, Some(origin_home)) => {
                let pack = match tree_manifest {
                    Some(tree_manifest) => {
                        Some((tree_manifest, relay.receiver.receive_file(tempfile::tempfile()).await??))
                    }
                    None => None,
                };
                RelayReply::Checked(
                    origin_home.check(&lane, &product, *workdir_spec, pack).await.map_err(failed),
                )
            }
            (RelayRequest::Remove { lane, worktree, tree_manifest, spare_work }, Some(origin_home)) => {
                RelayReply::Removed(
                    origin_home.remove(&lane, &worktree, tree_manifest, spare_work).await.map_err(failed),
                )
            }
            (RelayRequest::Retire, Some(origin_home)) => {
                origin_home.keepers.retire().await;
                break;
            }
        };
        relay.sender.send(&report).await?;
    }
    Ok(())
}

impl Relay {
    /// Gives the keeper's last word on the attempt, once all else has been sent.
    async fn relay_attempt(
        &mut self,
        origin_home: &OriginHome,
        mut remote_attempt: RemoteAttempt,
    ) -> io::Result<Reply> {
        let (id, lane, tree_manifest) =
            (remote_attempt.attempt()?, remote_attempt.lane.clone(), remote_attempt.tree_manifest.clone());
        let baseline = remote_attempt
            .baseline
            .take()
            .map(|(name, notes)| (origin_home.logs.path(id).with_file_name(name), notes));
        if let Some((file, Some(notes))) = baseline.as_ref().filter(|(file, _)| !file.exists()) {
            files::save_synced(file, notes)?;
        }
        if let Some(attempt) = remote_attempt.start() {
            let mut files = Vec::new();
            for _ in 0..attempt.turn.options.images.len() + usize::from(tree_manifest.is_some()) {
                files.push(self.receiver.receive_file(tempfile::tempfile()).await?);
            }
            // One that an earlier connection began is only attached to, whatever has become of its files.
            if let Err(error) = origin_home.settle(&lane, attempt, tree_manifest.clone(), files).await
                && !origin_home.logs.path(id).exists()
            {
                return Ok(refusal(id, failed(error)));
            }
        }
        let mut keeper =
            match origin_home.keepers.connect(&lane, &remote_attempt.product, &Vars::default()).await {
                Ok(keeper) => keeper,
                Err(failure) if !origin_home.logs.path(id).exists() => return Ok(refusal(id, failure)),
                Err(failure) => return Err(io::Error::other(failure)),
            };
        keeper.send(remote_attempt.request);
        let (mut tick, mut offset) = (interval(LOG_POLL), 0);
        let mut last = loop {
            tokio::select! {
                biased;
                order = self.receiver.receive() => if let RelayRequest::Keeper(request) = order? {
                    keeper.send(request);
                },
                reply = keeper.receive() => match reply.ok_or(io::ErrorKind::ConnectionAborted)? {
                    last @ (Reply::Unknown | Reply::Event(Entry { event: Event::End(_), .. })) => break last,
                    reply => self.sender.send(&RelayReply::Keeper(reply)).await?,
                },
                _ = tick.tick() => drop(self.send_log(origin_home, id, &mut offset, remote_attempt.logged).await?),
            }
        };
        while self.send_log(origin_home, id, &mut offset, remote_attempt.logged).await? {}
        if let Reply::Event(Entry { event: Event::End(end), .. }) = &mut last {
            if let Some(Ok(notes)) = baseline.map(|(file, _)| files::load(&file)) {
                self.sender.send(&RelayReply::Baseline(notes)).await?;
            }
            self.send_returns(origin_home, &lane, id, tree_manifest, end).await?;
        }
        Ok(last)
    }

    /// Sends a page of the entries above `logged`, and says whether there may be more.
    async fn send_log(
        &mut self,
        origin_home: &OriginHome,
        id: AttemptId,
        offset: &mut u64,
        logged: u64,
    ) -> io::Result<bool> {
        let mut entries = origin_home.logs.page(id, offset)?;
        let has_more = !entries.is_empty();
        entries.retain(|entry| entry.seq > logged && !matches!(entry.event, Event::End(_)));
        if !entries.is_empty() {
            self.sender.send(&RelayReply::Log(entries)).await?;
        }
        Ok(has_more)
    }

    async fn send_returns(
        &mut self,
        origin_home: &OriginHome,
        lane: &LaneId,
        id: AttemptId,
        tree_manifest: Option<TreeManifest>,
        end: &mut AttemptEnd,
    ) -> io::Result<()> {
        let out_dir = origin_home.out_dir(lane, id.job).map_err(io::Error::other)?;
        let (mut room, mut warnings) = (limits::FETCHED_BYTES, Vec::new());
        for path in &end.artifacts {
            let name = path.strip_prefix(&out_dir).unwrap_or(path);
            match job_directory::open_artifact(&out_dir, name)
                .and_then(|file| Ok((file.metadata()?.len(), file)))
            {
                Ok((size, file)) if size <= room => {
                    room -= size;
                    self.sender.send(&RelayReply::Artifact(name.to_owned())).await?;
                    self.sender.send_file(file).await?;
                }
                Ok(_) => warnings
                    .push(format!("{} is too large to fetch, and stays on its machine", path.display())),
                Err(error) => warnings.push(format!("{} could not be fetched: {error}", path.display())),
            }
        }
        let has_worktree = tree_manifest.is_some();
        if let Some((tree_manifest, capture)) = tree_manifest.zip(end.capture.as_ref()) {
            match async { origin_home.repository(tree_manifest).await?.pack(&capture.commit).await }.await {
                Ok((tree, pack)) => {
                    self.sender.send(&RelayReply::Tree(tree)).await?;
                    self.sender.send_file(pack).await?;
                }
                Err(error) => warnings.push(format!("its diff could not be fetched: {error}")),
            }
        }
        // The daemon makes its own text of a worktree's diff, unless that would show a secret of this machine's.
        if has_worktree && !end.diff.contains(REDACTED) {
            end.diff.clear();
        }
        warnings.into_iter().for_each(|text| end.report.warn(&text));
        Ok(())
    }
}
