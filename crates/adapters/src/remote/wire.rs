//! What a daemon and its relay on another machine say to each other: lines of JSON, with files in between.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, Write},
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{SinkExt, StreamExt};
use laneway_core::{
    AttemptId, Entry, Failure, LaneId, ProductId,
    base::limits,
    model::{check::Evidence, config::Product, workdir::WorkdirSpec, worktree::Worktree},
    ports::keeper_protocol::{Attempt, Reply, Request},
    view::{Model, ProductStatus},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use crate::workdir::transfer::TreeManifest;

/// Raised when a message here, or in the keeper's protocol, changes in a way that an older peer would misread.
pub(super) const PROTOCOL: u32 = 4;
const CHUNK_BYTES: u64 = 256 * 1024;

/// From the daemon.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RelayRequest {
    /// Comes before each other order, and is answered with a [`RelayHello`]. `origin_home` stands for the daemon's home.
    Hello {
        #[serde(rename = "guest")]
        origin_home: String,
    },
    /// Is answered with a status.
    Examine(Box<Product>),
    /// Is answered with models.
    Models(Box<Product>),
    /// Follows an attempt to its end. To begin one, its images and then its worktree's pack follow.
    #[serde(rename = "attend")]
    Run(Box<RemoteAttempt>),
    /// Is passed on to the keeper that is being attended.
    Keeper(Request),
    /// Runs a job's checks with no turn, and is answered with what they found. Its worktree's pack follows.
    Check {
        lane: LaneId,
        product: Box<Product>,
        #[serde(rename = "inspection")]
        workdir_spec: Box<WorkdirSpec>,
        #[serde(rename = "parcel")]
        tree_manifest: Option<TreeManifest>,
    },
    /// Deletes a worktree, and is answered once that is done.
    Remove {
        lane: LaneId,
        worktree: Box<Worktree>,
        #[serde(rename = "parcel")]
        tree_manifest: TreeManifest,
        spare_work: bool,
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
    /// How much of the log the daemon has.
    pub logged: u64,
    #[serde(rename = "parcel")]
    pub tree_manifest: Option<TreeManifest>,
    /// The name of the log that notes its worktree's protected paths, with the daemon's copy if it has one.
    pub baseline: Option<(PathBuf, Option<Value>)>,
}

/// The relay's answer to a hello. Its first two fields must stay as they are in every version.
#[derive(Serialize, Deserialize)]
pub(super) struct RelayHello {
    pub laneway: String,
    pub protocol: u32,
    /// The last tree that it has of each checkout.
    #[serde(default)]
    pub trees: BTreeMap<String, String>,
}

/// From the relay.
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
    /// That log, which must go along if the job moves to another machine.
    Baseline(Value),
    /// From the keeper. The end comes after all of the above.
    Keeper(Reply),
}

impl RemoteAttempt {
    pub fn attempt(&self) -> io::Result<AttemptId> {
        attempt_of(&self.request)
    }

    pub fn start(&mut self) -> Option<&mut Attempt> {
        if let Request::Start(attempt) = &mut self.request { Some(attempt) } else { None }
    }
}

pub(super) fn attempt_of(request: &Request) -> io::Result<AttemptId> {
    match request {
        Request::Start(attempt) => Ok(attempt.id),
        Request::Events { attempt, .. } => Ok(*attempt),
        _ => Err(io::Error::other("a connection must begin by naming an attempt")),
    }
}

pub(super) struct Sender<W>(FramedWrite<W, LinesCodec>);

impl<W: AsyncWrite + Unpin> Sender<W> {
    pub fn new(pipe: W) -> Self {
        Self(FramedWrite::new(pipe, LinesCodec::new()))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(serde_json::to_string(message)?).await.map_err(io::Error::other)
    }

    /// Sends all of a file, in pieces, and then an empty piece.
    pub async fn send_file(&mut self, mut file: File) -> io::Result<()> {
        file.rewind()?;
        loop {
            let mut chunk = Vec::new();
            (&mut file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            self.0.send(BASE64_STANDARD.encode(&chunk)).await.map_err(io::Error::other)?;
            if chunk.is_empty() {
                return Ok(());
            }
        }
    }
}

pub(super) struct Receiver<R>(FramedRead<R, LinesCodec>);

impl<R: AsyncRead + Unpin> Receiver<R> {
    pub fn new(pipe: R) -> Self {
        Self(FramedRead::new(pipe, LinesCodec::new_with_max_length(limits::FRAME_BYTES)))
    }

    /// Safe to use in `select!`.
    pub async fn line(&mut self) -> io::Result<String> {
        self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)
    }

    /// Safe to use in `select!`.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_str(&self.line().await?)?)
    }

    /// Writes the file that comes next to `target`. The inner error is the target's, and leaves the wire usable.
    pub async fn receive_file(&mut self, mut target: io::Result<File>) -> io::Result<io::Result<File>> {
        loop {
            let chunk = BASE64_STANDARD.decode(self.line().await?).map_err(io::Error::other)?;
            if chunk.is_empty() {
                return Ok(target);
            }
            target = target.and_then(|mut file| file.write_all(&chunk).map(|()| file));
        }
    }
}
