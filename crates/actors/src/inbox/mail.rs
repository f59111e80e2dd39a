//! A parent's mail: taking it in, handing it out, and waking the parent for it.

use std::sync::Arc;

use laneway_core::{
    Error, LaneId, StoreError,
    notice::Notice,
    ports::Host,
    supa::{
        gathering::Gathering,
        mail::{self, Letter, LetterKind},
    },
};

use super::{Inbox, Message};
use crate::{OwnedTask, now, registry::Reply};

/// How many of a child's requests, and of a parent's, are recognised when they are sent again.
const REMEMBERED: (usize, usize) = (16, 2);
/// Pending letters are counted up to here.
const COUNTED: usize = 1000;

/// A letter on its way in.
pub(crate) struct Post {
    pub letter: Letter,
    pub child: LaneId,
    pub request: String,
    /// Gets its id.
    pub reply: Reply<String>,
}

/// A parent's request to take letters out: those with these ids, or else the oldest.
#[derive(Clone)]
pub(crate) struct Take {
    pub ids: Vec<String>,
    /// What takes their place, instead of their being read.
    pub summary: Option<String>,
    pub request: String,
}

/// Letters that were taken out of an inbox.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Drained {
    /// For the model to read.
    pub text: String,
    /// The id of a notice with the same text. A host skips it if the session has this reply for good, so the
    /// letters arrive once whoever dies in between.
    pub notice_id: String,
}

impl Inbox {
    /// Commits all that has been posted since the last time, together.
    pub(super) async fn flush(&mut self) -> Result<(), StoreError> {
        let mut batch = self.context.records.batch();
        let mut answers = Vec::new();
        for Post { letter, child, request, reply } in std::mem::take(&mut self.posted) {
            let mut receipts = batch.receipts(child.as_str())?;
            let id = receipts.get(&request).map(str::to_owned).unwrap_or_else(|| {
                let letter = Letter { seq: self.context.next_seq(), ..letter };
                receipts.add(request, letter.id(), REMEMBERED.0);
                batch.put_receipts(child.as_str(), &receipts);
                batch.put_unread_letter(&letter);
                letter.id()
            });
            answers.push((reply, id));
        }
        let outcome = batch.commit().await;
        for (reply, id) in answers {
            let _ = reply.send(outcome.clone().map(|()| id).map_err(Error::from));
        }
        outcome
    }

    pub(super) async fn take(&mut self, Take { ids, summary, request }: Take) -> Result<Drained, Error> {
        let (records, owner) = (&self.context.records, &self.owner);
        let notice_id = format!("drain.{request}");
        let mut batch = records.batch();
        let mut receipts = batch.receipts(owner)?;
        if let Some(text) = receipts.get(&request) {
            return Ok(Drained { text: text.to_owned(), notice_id });
        }
        let mut named: Vec<_> = ids.iter().filter_map(|id| Letter::seq_of(id)).collect();
        named.sort_unstable();
        named.dedup();
        let letters = match (&ids[..], &summary) {
            // A result or a question may have come since the summary was written, and must not go unseen.
            ([], Some(_)) => {
                let pending = records.letters(owner, None, usize::MAX)?.into_iter();
                let seen = self.context.peeked.lock().remove(owner);
                pending
                    .filter(|letter| letter.kind == LetterKind::Progress || Some(letter.seq) <= seen)
                    .collect()
            }
            ([], None) => records.letters(owner, None, mail::PAGE.0)?,
            _ => named
                .into_iter()
                .filter_map(|seq| records.letter(owner, seq).transpose())
                .collect::<Result<_, _>>()?,
        };
        let letters = if summary.is_some() { letters } else { mail::page(letters) };
        letters.iter().for_each(|letter| batch.remove_letter(letter));

        let text = if let Some(summary) = summary {
            let summary = Letter::summary(&letters, summary, now())?;
            batch.put_letter(&summary);
            format!("{} reports were replaced by {}.", letters.len(), summary.id())
        } else {
            let remaining = match records.letters(owner, None, COUNTED + letters.len())?.len() - letters.len()
            {
                COUNTED => format!("{COUNTED} or more"),
                count => count.to_string(),
            };
            let text =
                format!("{}\n\nDrained: {}. Remaining: {remaining}.", mail::render(&letters), letters.len());
            if !letters.is_empty() {
                batch.put_notice(&self.notice(notice_id.clone(), "Reports from your children", text.clone()));
            }
            text.trim_start().to_owned()
        };
        receipts.add(request, text.clone(), REMEMBERED.1);
        batch.put_receipts(owner, &receipts);
        batch.commit().await?;
        Ok(Drained { text, notice_id })
    }

    /// Lets unread mail gather for a while, and then waits for the parent to be idle.
    pub(super) fn set_bell(&mut self, host: &Arc<dyn Host>) -> Result<(), StoreError> {
        let owner = self.owner.clone();
        if self.bell.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, host)) || !self.is_wake_due()? {
            return Ok(());
        }
        let coalesce = self.context.working_config().map(|config| config.supa.coalesce).unwrap_or_default();
        let (context, to, myself) = (Arc::clone(&self.context), Arc::clone(host), self.myself.clone());
        let ring = async move {
            let count = || context.records.letters(&owner, None, COUNTED).map_or(0, |letters| letters.len());
            let mut gathering = Gathering::new(count());
            loop {
                tokio::time::sleep(coalesce).await;
                if gathering.is_over(count(), context.children.length(&owner)) {
                    break;
                }
            }
            while to.idle(&owner).await.is_err() {
                tokio::time::sleep(super::REDELIVERY).await;
            }
            let _ = myself.cast(Message::Ring);
        };
        self.bell = Some((Arc::clone(host), OwnedTask::spawn(ring)));
        Ok(())
    }

    /// Wakes the parent with a pointer, unless it has read its mail meanwhile.
    pub(super) async fn ring(&mut self) -> Result<(), StoreError> {
        self.bell = None;
        let mut batch = self.context.records.batch();
        if self.is_wake_due()? {
            let pointer = mail::pointer(&self.context.records.pending(&self.owner)?);
            let id = format!("wake.{}", uuid::Uuid::new_v4().simple());
            batch.put_notice(&self.notice(id, "Your children have reported", pointer));
            batch.set_unread(&self.owner, false);
        }
        batch.commit().await
    }

    /// A session that has switched off is woken once it is on again.
    fn is_wake_due(&self) -> Result<bool, StoreError> {
        let (records, owner) = (&self.context.records, &self.owner);
        Ok(records.has_unread(owner)?
            && records.session(owner)?.opted_in != Some(false)
            && !records.letters(owner, None, 1)?.is_empty())
    }

    fn notice(&self, id: String, summary: &str, text: String) -> Notice {
        Notice {
            id,
            owner: self.owner.clone(),
            seq: self.context.next_seq(),
            job: None,
            summary: summary.into(),
            text,
        }
    }
}
