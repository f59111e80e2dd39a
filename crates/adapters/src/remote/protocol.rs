//! What a daemon and its relay on another machine say to each other: lines of JSON, with files in between.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, Write},
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use laneway_core::{
    AttemptId, Entry, Failure, LaneId, ProductId, Timestamp,
    model::{Evidence, Product, WorkdirSpec, Worktree},
    ports::keeper_protocol::{Reply, Request},
    view::{Model, ProductStatus},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::{
    json_lines::{Receive, Sender},
    workdir::transfer::WorktreeTrees,
};

/// Raised when a message here, or in the keeper's protocol, changes in a way that an older peer would misread.
pub(super) const PROTOCOL: u32 = 5;
const CHUNK_BYTES: u64 = 256 * 1024;

/// A message from the daemon to the relay.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RelayRequest {
    /// Comes before each other request, and is answered with a [`RelayHello`]. `home_id` stands for the daemon's home.
    Hello {
        #[serde(rename = "guest")]
        home_id: String,
    },
    #[serde(rename = "examine")]
    Status(Box<Product>),
    Models(Box<Product>),
    /// Follows an attempt to its end. To begin one, its images and then its worktree's pack follow.
    #[serde(rename = "attend")]
    Run(Box<RemoteAttempt>),
    /// A request for the running attempt's keeper.
    Keeper(Request),
    /// Runs a job's checks with no turn, and is answered with what they found. Its worktree's pack follows.
    Check {
        lane: LaneId,
        product: Box<Product>,
        #[serde(rename = "inspection")]
        spec: Box<WorkdirSpec>,
        #[serde(rename = "parcel")]
        trees: Option<WorktreeTrees>,
    },
    /// Deletes a worktree, and is answered once that is done.
    Remove {
        lane: LaneId,
        worktree: Box<Worktree>,
        #[serde(rename = "parcel")]
        trees: WorktreeTrees,
        #[serde(rename = "spare_work")]
        keep_if_dirty: bool,
    },
    /// Ends the idle keepers, and then the relay.
    Retire,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RemoteAttempt {
    pub lane: LaneId,
    pub product: ProductId,
    /// `Start` or `Events`, with the daemon's paths.
    pub request: Request,
    /// The daemon's time of day when it sent this.
    pub sent_at: Timestamp,
    /// How much of the log the daemon has.
    pub logged: u64,
    #[serde(rename = "parcel")]
    pub trees: Option<WorktreeTrees>,
    /// The file name of the baseline of its protected paths, with the daemon's copy if it has one.
    pub baseline: Option<(PathBuf, Option<Value>)>,
}

/// The relay's answer to a hello. Its first two fields must stay as they are in every version.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RelayHello {
    pub laneway: String,
    pub protocol: u32,
    /// The last tree that the relay has of each checkout.
    #[serde(default)]
    pub trees: BTreeMap<String, String>,
}

/// A message from the relay to the daemon.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RelayReply {
    #[serde(rename = "checkup")]
    Status(ProductStatus),
    Models(Result<Vec<Model>, Failure>),
    Checked(Result<Vec<Evidence>, Failure>),
    Removed(Result<(), Failure>),
    /// More of the attempt's log.
    Log(Vec<Entry>),
    /// This file of the job's `out/` follows.
    Artifact(PathBuf),
    /// A pack follows, with this tree of the job's worktree.
    Tree(String),
    /// The baseline of the protected paths, which must go along if the job moves to another machine.
    Baseline(Value),
    /// A reply of the keeper's. The end comes after all of the above.
    Keeper(Reply),
}

impl RemoteAttempt {
    pub fn id(&self) -> io::Result<AttemptId> {
        match &self.request {
            Request::Start(attempt) => Ok(attempt.id),
            Request::Events { attempt, .. } => Ok(*attempt),
            _ => Err(io::Error::other("a connection must begin by naming an attempt")),
        }
    }
}

/// Sends all of a file, as lines of base64, and then an empty line.
pub(super) async fn send_file(
    sender: &mut Sender<impl AsyncWrite + Unpin>,
    mut file: File,
) -> io::Result<()> {
    file.rewind()?;
    loop {
        let mut chunk = Vec::new();
        (&mut file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        sender.get_mut().write_all((BASE64_STANDARD.encode(&chunk) + "\n").as_bytes()).await?;
        if chunk.is_empty() {
            return sender.get_mut().flush().await;
        }
    }
}

/// Writes the file that comes next to `target`. The inner error is the target's, and leaves the connection usable.
pub(super) async fn receive_file(
    receiver: &mut impl Receive,
    mut target: io::Result<File>,
) -> io::Result<io::Result<File>> {
    loop {
        let chunk =
            BASE64_STANDARD.decode(receiver.line().await?.trim_ascii_end()).map_err(io::Error::other)?;
        if chunk.is_empty() {
            return Ok(target);
        }
        target = target.and_then(|mut file| file.write_all(&chunk).map(|()| file));
    }
}
