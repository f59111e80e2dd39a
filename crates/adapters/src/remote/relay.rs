//! The other machine's side: serves a daemon on stdin and stdout.

use std::{io, path::PathBuf, time::Duration};

use laneway_core::{
    AttemptId, Entry, Event, LaneId,
    environment::{REDACTED, Vars},
    event::End,
    keeper::Reply,
    limits,
    ports::{Keepers, Products, Settings},
};
use tokio::{
    io::{Stdin, Stdout},
    time::{interval, timeout},
};

use super::{
    IDLE, failed,
    guest::{Guest, refusal},
    wire::{Attendance, Order, PROTOCOL, Receiver, Report, Sender, Welcome},
};
use crate::{
    config_file::ConfigFile,
    files,
    home::Home,
    keeper::job_directory,
    workbench::transfer::{Depot, Parcel},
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
    let (settings, mut guest) = (ConfigFile::new(home.config(), Vec::new()), None);
    while let Ok(Ok(order)) = timeout(IDLE + Duration::from_mins(1), relay.receiver.receive()).await {
        let report = match (order, &guest) {
            (Order::Hello { guest: id }, _) => {
                let config = settings.load().map_err(io::Error::other)?;
                let opened =
                    Guest::open(home, config, &id, binary.clone(), env.clone()).map_err(io::Error::other)?;
                let trees = Depot::last_trees(&guest.insert(opened).depots);
                // The line break ends whatever a login script has left unfinished.
                relay.sender.send(&()).await?;
                relay
                    .sender
                    .send(&Welcome { laneway: env!("CARGO_PKG_VERSION").into(), protocol: PROTOCOL, trees })
                    .await?;
                continue;
            }
            // This was meant for an attempt that has ended meanwhile.
            (Order::Keeper(_), _) | (_, None) => continue,
            (Order::Examine(product), Some(guest)) => {
                let (product, env) = guest.product(&product);
                Report::Checkup(guest.drivers.check(&product, &env).await)
            }
            (Order::Models(product), Some(guest)) => {
                let (product, env) = guest.product(&product);
                Report::Models(guest.drivers.models(&product, &env).await)
            }
            (Order::Attend(attendance), Some(guest)) => {
                Report::Keeper(relay.attend(guest, *attendance).await?)
            }
            (Order::Check { lane, product, inspection, parcel }, Some(guest)) => {
                let pack = match parcel {
                    Some(parcel) => Some((parcel, relay.receiver.receive_file(tempfile::tempfile()).await??)),
                    None => None,
                };
                Report::Checked(guest.check(&lane, &product, *inspection, pack).await.map_err(failed))
            }
            (Order::Remove { lane, worktree, parcel, spare_work }, Some(guest)) => {
                Report::Removed(guest.remove(&lane, &worktree, parcel, spare_work).await.map_err(failed))
            }
            (Order::Retire, Some(guest)) => {
                guest.keepers.retire().await;
                break;
            }
        };
        relay.sender.send(&report).await?;
    }
    Ok(())
}

impl Relay {
    /// Gives the keeper's last word on the attempt, once all else has been sent.
    async fn attend(&mut self, guest: &Guest, mut attendance: Attendance) -> io::Result<Reply> {
        let (id, lane, parcel) = (attendance.attempt()?, attendance.lane.clone(), attendance.parcel.clone());
        let baseline =
            attendance.baseline.take().map(|(name, notes)| (guest.logs.path(id).with_file_name(name), notes));
        if let Some((file, Some(notes))) = baseline.as_ref().filter(|(file, _)| !file.exists()) {
            files::save_synced(file, notes)?;
        }
        if let Some(attempt) = attendance.start() {
            let mut files = Vec::new();
            for _ in 0..attempt.turn.images.len() + usize::from(parcel.is_some()) {
                files.push(self.receiver.receive_file(tempfile::tempfile()).await?);
            }
            // One that an earlier connection began is only attached to, whatever has become of its files.
            if let Err(error) = guest.settle(&lane, attempt, parcel.clone(), files).await
                && !guest.logs.path(id).exists()
            {
                return Ok(refusal(id, failed(error)));
            }
        }
        let mut keeper = match guest.keepers.connect(&lane, &attendance.product, &Vars::default()).await {
            Ok(keeper) => keeper,
            Err(failure) if !guest.logs.path(id).exists() => return Ok(refusal(id, failure)),
            Err(failure) => return Err(io::Error::other(failure)),
        };
        keeper.send(attendance.request);
        let (mut tick, mut offset) = (interval(LOG_POLL), 0);
        let mut last = loop {
            tokio::select! {
                biased;
                order = self.receiver.receive() => if let Order::Keeper(request) = order? {
                    keeper.send(request);
                },
                reply = keeper.receive() => match reply.ok_or(io::ErrorKind::ConnectionAborted)? {
                    last @ (Reply::Unknown | Reply::Event(Entry { event: Event::End(_), .. })) => break last,
                    reply => self.sender.send(&Report::Keeper(reply)).await?,
                },
                _ = tick.tick() => drop(self.send_log(guest, id, &mut offset, attendance.logged).await?),
            }
        };
        while self.send_log(guest, id, &mut offset, attendance.logged).await? {}
        if let Reply::Event(Entry { event: Event::End(end), .. }) = &mut last {
            if let Some(Ok(notes)) = baseline.map(|(file, _)| files::load(&file)) {
                self.sender.send(&Report::Baseline(notes)).await?;
            }
            self.send_returns(guest, &lane, id, parcel, end).await?;
        }
        Ok(last)
    }

    /// Sends a page of the entries above `logged`, and says whether there may be more.
    async fn send_log(
        &mut self,
        guest: &Guest,
        id: AttemptId,
        offset: &mut u64,
        logged: u64,
    ) -> io::Result<bool> {
        let mut entries = guest.logs.page(id, offset)?;
        let has_more = !entries.is_empty();
        entries.retain(|entry| entry.seq > logged && !matches!(entry.event, Event::End(_)));
        if !entries.is_empty() {
            self.sender.send(&Report::Log(entries)).await?;
        }
        Ok(has_more)
    }

    async fn send_returns(
        &mut self,
        guest: &Guest,
        lane: &LaneId,
        id: AttemptId,
        parcel: Option<Parcel>,
        end: &mut End,
    ) -> io::Result<()> {
        let out_dir = guest.out_dir(lane, id.job).map_err(io::Error::other)?;
        let (mut room, mut warnings) = (limits::FETCHED_BYTES, Vec::new());
        for path in &end.artifacts {
            let name = path.strip_prefix(&out_dir).unwrap_or(path);
            match job_directory::open_artifact(&out_dir, name)
                .and_then(|file| Ok((file.metadata()?.len(), file)))
            {
                Ok((size, file)) if size <= room => {
                    room -= size;
                    self.sender.send(&Report::Artifact(name.to_owned())).await?;
                    self.sender.send_file(file).await?;
                }
                Ok(_) => warnings
                    .push(format!("{} is too large to fetch, and stays on its machine", path.display())),
                Err(error) => warnings.push(format!("{} could not be fetched: {error}", path.display())),
            }
        }
        let has_worktree = parcel.is_some();
        if let Some((parcel, capture)) = parcel.zip(end.capture.as_ref()) {
            match async { guest.depot(parcel).await?.pack(&capture.commit).await }.await {
                Ok((tree, pack)) => {
                    self.sender.send(&Report::Tree(tree)).await?;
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
