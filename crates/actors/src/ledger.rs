//! The Ledger actor: one workspace's notes. The file is the truth, and is read again whenever someone else has
//! changed it.

use std::sync::Arc;

use laneway_core::{
    Error, Result, StoreResult,
    model::{FoundNotes, Ledger, Note, NoteQuery, ledger},
    ports::{LedgerPath, LedgerStamp, Ledgers},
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

pub(crate) enum Message {
    /// Adds a note in place of those with these ids, and gives its id.
    Write(Note, Vec<String>, Reply<String>),
    Find(NoteQuery, Reply<FoundNotes>),
    IdleCheck,
}

pub(crate) struct LedgerActor {
    files: Arc<dyn Ledgers>,
    location: LedgerPath,
    ledger: Ledger,
    /// The file that `ledger` stands for. `None` is a file that does not exist.
    stamp: Option<LedgerStamp>,
    idle: IdleStop,
}

impl SupervisedActor for LedgerActor {
    type Key = LedgerPath;
    type Needs = Needs;
    type Message = Message;

    fn name(location: &LedgerPath) -> String {
        format!("the ledger of {}", location.workspace.display())
    }

    fn load(needs: Arc<Needs>, location: LedgerPath, myself: ActorRef<Message>) -> StoreResult<Self> {
        let (files, idle) = (Arc::clone(&needs.ledger_files), IdleStop::new(&myself, || Message::IdleCheck));
        Ok(Self { files, location, ledger: Ledger::default(), stamp: None, idle })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        self.idle.stop_if_idle(matches!(message, Message::IdleCheck));
        match message {
            Message::Write(note, replaces, reply) => drop(reply.send(self.write(note, replaces).await)),
            Message::Find(query, reply) => {
                drop(reply.send(self.refresh().await.map(|()| self.ledger.find(&query))))
            }
            Message::IdleCheck => {}
        }
        Ok(())
    }
}

impl LedgerHandle {
    /// Adds `note` in place of the notes that it `replaces`, unless it is there already, and gives its id.
    pub async fn write(&self, file: &LedgerPath, note: Note, replaces: &[String]) -> Result<String> {
        self.0.ask(file, |reply| Message::Write(note.clone(), replaces.to_vec(), reply)).await
    }

    pub async fn find(&self, file: &LedgerPath, query: NoteQuery) -> Result<FoundNotes> {
        self.0.ask(file, |reply| Message::Find(query.clone(), reply)).await
    }
}

impl LedgerActor {
    async fn refresh(&mut self) -> Result<()> {
        let stamp = self.files.stamp(&self.location)?;
        if stamp != self.stamp {
            let read = self.with_file(|files, at| Ok(Ledger::parse(&files.read(at)?)));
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
        let append = self.with_file(move |files, at| files.append(at, &line));
        let (before, after) = append.await?;
        if before == self.stamp {
            self.ledger.push(note);
            self.stamp = after;
        }
        Ok(id)
    }

    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Ledgers, &LedgerPath) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (files, location) = (Arc::clone(&self.files), self.location.clone());
        blocking(move || work(&*files, &location)).await
    }
}

fn compact(files: &dyn Ledgers, at: &LedgerPath, replaces: &[String], note: &Note) -> Result<()> {
    for _ in 0..COMPACTION_TRIES {
        let stamp = files.stamp(at)?;
        let compacted = ledger::compact(&files.read(at)?, replaces, note)?;
        if files.replace(at, &compacted, stamp)? {
            return Ok(());
        }
    }
    let path = at.workspace.join(&at.file);
    Err(Error::io("compact", &path)("something else keeps writing to it; try again later"))
}
