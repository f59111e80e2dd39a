//! The Ledger actor: one workspace's notes. The file is the truth, and is read again whenever someone else has
//! changed it.

use std::{path::PathBuf, sync::Arc};

use laneway_core::{
    Error, Result, StoreResult,
    model::{Config, FoundNotes, Ledger, Note, NoteQuery, ledger},
    ports::{Ledgers, Stamp},
};
use ractor::ActorRef;

use crate::{
    blocking,
    tree::registry::{IdleStop, RegistryHandle, Reply, SupervisedActor},
};

/// How often a compaction starts again because the file changed under it.
const COMPACTION_TRIES: usize = 5;

needs! { ledger_files: Arc<dyn Ledgers> }

#[derive(Clone)]
pub(crate) struct LedgerHandle(pub RegistryHandle<LedgerActor>);

/// A workspace, and its ledger's path inside it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct LedgerFile {
    pub workspace: PathBuf,
    pub file: PathBuf,
}

pub(crate) enum Message {
    /// Adds a note in place of those with these ids, and gives its id.
    Write(Note, Vec<String>, Reply<String>),
    Find(NoteQuery, Reply<FoundNotes>),
    Tick,
}

pub(crate) struct LedgerActor {
    files: Arc<dyn Ledgers>,
    location: LedgerFile,
    ledger: Ledger,
    /// The file that `ledger` stands for. `None` is a file that does not exist.
    stamp: Option<Stamp>,
    idle: IdleStop,
}

impl SupervisedActor for LedgerActor {
    type Key = LedgerFile;
    type Needs = Needs;
    type Message = Message;

    fn name(location: &LedgerFile) -> String {
        format!("the ledger of {}", location.workspace.display())
    }

    fn load(needs: Arc<Needs>, location: LedgerFile, myself: ActorRef<Message>) -> StoreResult<Self> {
        let (files, idle) = (Arc::clone(&needs.ledger_files), IdleStop::new(&myself, || Message::Tick));
        Ok(Self { files, location, ledger: Ledger::default(), stamp: None, idle })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        self.idle.note(matches!(message, Message::Tick));
        match message {
            Message::Write(note, replaces, reply) => drop(reply.send(self.write(note, replaces).await)),
            Message::Find(query, reply) => {
                drop(reply.send(self.refresh().await.map(|()| self.ledger.find(&query))))
            }
            Message::Tick => {}
        }
        Ok(())
    }
}

impl LedgerFile {
    pub fn new(config: &Config, workspace: PathBuf) -> Self {
        Self { workspace, file: config.supa.ledger_dir.join(ledger::FILE) }
    }
}

impl LedgerHandle {
    /// Adds `note` in place of the notes that it `replaces`, unless it is there already, and gives its id.
    pub async fn write(&self, file: &LedgerFile, note: Note, replaces: &[String]) -> Result<String> {
        self.0.ask(file, |reply| Message::Write(note.clone(), replaces.to_vec(), reply)).await
    }

    pub async fn find(&self, file: &LedgerFile, query: NoteQuery) -> Result<FoundNotes> {
        self.0.ask(file, |reply| Message::Find(query.clone(), reply)).await
    }
}

impl LedgerActor {
    async fn refresh(&mut self) -> Result<()> {
        let stamp = self.files.stamp(&self.location.workspace, &self.location.file)?;
        if stamp != self.stamp {
            let read = self.with_file(|files, at| Ok(Ledger::parse(&files.read(&at.workspace, &at.file)?)));
            self.ledger = read.await?;
            self.stamp = stamp;
        }
        Ok(())
    }

    async fn write(&mut self, note: Note, replaces: Vec<String>) -> Result<String> {
        self.refresh().await?;
        if let Some(twin) = self.ledger.earlier_copy_of(&note) {
            return Ok(twin.id.clone());
        }
        let id = note.id.clone();
        if !replaces.is_empty() {
            self.with_file(move |files, location| compact(files, location, &replaces, &note)).await?;
            return Ok(id);
        }
        let line = note.line();
        let append = self.with_file(move |files, at| files.append(&at.workspace, &at.file, &line));
        let (before, after) = append.await?;
        if before == self.stamp {
            self.ledger.push(note);
            self.stamp = after;
        }
        Ok(id)
    }

    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Ledgers, &LedgerFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (files, location) = (Arc::clone(&self.files), self.location.clone());
        blocking(move || work(&*files, &location)).await
    }
}

fn compact(files: &dyn Ledgers, at: &LedgerFile, replaces: &[String], note: &Note) -> Result<()> {
    let LedgerFile { workspace, file } = at;
    for _ in 0..COMPACTION_TRIES {
        let stamp = files.stamp(workspace, file)?;
        let compacted = ledger::compact(&files.read(workspace, file)?, replaces, note)?;
        if files.replace(workspace, file, &compacted, stamp)? {
            return Ok(());
        }
    }
    Err(Error::io("compact", &workspace.join(file))("something else keeps writing to it; try again later"))
}
