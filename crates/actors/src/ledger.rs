//! The Ledger actor: one workspace's notes. The file is the truth, and is read again whenever someone else has
//! changed it.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use laneway_core::{
    AttemptId, Error,
    base::id::fingerprint,
    model::ledger::{self, FoundNotes, Ledger, LedgerRequest, Note, NoteDraft, NoteQuery},
    ports::{Ledgers, Stamp},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{
    blocking,
    context::Context,
    now,
    registry::{self, IDLE, Member, Reply},
};

/// How often a compaction starts again because the file changed under it.
const COMPACTION_TRIES: usize = 5;

#[derive(Default)]
pub(crate) struct LedgerActor;

/// A workspace, and its ledger's path inside it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub workspace: PathBuf,
    pub file: PathBuf,
}

pub(crate) enum Message {
    /// Adds a note in place of those with these ids, and gives its id.
    Write(Note, Vec<String>, Reply<String>),
    Find(NoteQuery, Reply<FoundNotes>),
    /// Frees its memory if nobody has used it since the last tick.
    Tick,
}

pub(crate) struct State {
    files: Arc<dyn Ledgers>,
    place: Place,
    ledger: Ledger,
    /// The file that `ledger` stands for. `None` is a file that does not exist.
    stamp: Option<Stamp>,
    is_used: bool,
}

impl Member for LedgerActor {
    type Key = Place;

    fn name(place: &Place) -> String {
        format!("the ledger of {}", place.workspace.display())
    }
}

#[async_trait]
impl Actor for LedgerActor {
    type Msg = Message;
    type State = State;
    type Arguments = (Arc<Context>, Place);

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (context, place): Self::Arguments,
    ) -> Result<State, ActorProcessingErr> {
        myself.send_interval(IDLE, || Message::Tick);
        Ok(State {
            files: Arc::clone(&context.ports.ledgers),
            place,
            ledger: Ledger::default(),
            stamp: None,
            is_used: true,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let was_used = std::mem::replace(&mut state.is_used, !matches!(message, Message::Tick));
        match message {
            Message::Write(note, replaces, reply) => drop(reply.send(state.write(note, replaces).await)),
            Message::Find(query, reply) => {
                drop(reply.send(state.refresh().await.map(|()| state.ledger.find(&query))))
            }
            Message::Tick if was_used => {}
            Message::Tick => myself.stop(None),
        }
        Ok(())
    }
}

impl Place {
    /// Does what `author` wants, once for each `request_id`, and gives what it reads next.
    pub async fn run(
        &self,
        context: &Context,
        author: &str,
        ledger_request: LedgerRequest,
        request_id: &str,
    ) -> Result<String, Error> {
        match ledger_request {
            LedgerRequest::Write(draft) => {
                Ok(format!("Written as {}.", self.write(context, author, &draft, request_id).await?))
            }
            LedgerRequest::Show(query, layout) => Ok(self.find(context, query).await?.render(layout)),
        }
    }

    /// Gives the note's id.
    pub async fn write(
        &self,
        context: &Context,
        author: &str,
        draft: &NoteDraft,
        request_id: &str,
    ) -> Result<String, Error> {
        let note = Note::new(draft, author, &fingerprint([request_id]), now())?;
        let write = |reply| Message::Write(note.clone(), draft.replaces.clone(), reply);
        registry::ask::<LedgerActor, _>(context, self, write).await
    }

    pub async fn find(&self, context: &Context, query: NoteQuery) -> Result<FoundNotes, Error> {
        registry::ask::<LedgerActor, _>(context, self, |reply| Message::Find(query.clone(), reply)).await
    }
}

/// Runs the ledger request numbered `id` for the worker of `attempt`.
pub(crate) async fn for_worker(
    context: &Context,
    attempt: AttemptId,
    id: u64,
    ledger_request: LedgerRequest,
) -> Result<String, Error> {
    let (config, job) = (context.working_config()?, context.records.job(attempt.job)?.ok_or(Error::Stopped)?);
    let place = Place {
        workspace: job.ledger_for(&ledger_request, &config.supa)?,
        file: config.supa.ledger_dir.join(ledger::FILE),
    };
    place.run(context, &job.id.to_string(), ledger_request, &format!("{attempt}.{id}")).await
}

impl State {
    async fn refresh(&mut self) -> Result<(), Error> {
        let stamp = self.files.stamp(&self.place.workspace, &self.place.file)?;
        if stamp != self.stamp {
            self.ledger = self
                .with_file(|files, Place { workspace, file }| {
                    Ok(Ledger::parse(&files.read(workspace, file)?))
                })
                .await?;
            self.stamp = stamp;
        }
        Ok(())
    }

    async fn write(&mut self, note: Note, replaces: Vec<String>) -> Result<String, Error> {
        self.refresh().await?;
        if let Some(twin) = self.ledger.twin_of(&note) {
            return Ok(twin.id.clone());
        }
        let id = note.id.clone();
        if !replaces.is_empty() {
            self.with_file(move |files, place| compact(files, place, &replaces, &note)).await?;
            return Ok(id);
        }
        let line = note.line();
        let (before, after) = self
            .with_file(move |files, Place { workspace, file }| files.append(workspace, file, &line))
            .await?;
        if before == self.stamp {
            self.ledger.push(note);
            self.stamp = after;
        }
        Ok(id)
    }

    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Ledgers, &Place) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (files, place) = (Arc::clone(&self.files), self.place.clone());
        blocking(move || work(&*files, &place)).await
    }
}

fn compact(
    files: &dyn Ledgers,
    Place { workspace, file }: &Place,
    replaces: &[String],
    note: &Note,
) -> Result<(), Error> {
    for _ in 0..COMPACTION_TRIES {
        let stamp = files.stamp(workspace, file)?;
        if files.replace(
            workspace,
            file,
            &ledger::compact(&files.read(workspace, file)?, replaces, note)?,
            stamp,
        )? {
            return Ok(());
        }
    }
    Err(Error::io("compact", &workspace.join(file))("something else keeps writing to it; try again later"))
}
