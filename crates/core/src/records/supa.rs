//! The records of the ladder and of sessions that lead children.

use std::collections::BTreeMap;

use super::{Batch, Listing, Records, Result, keys::*};
use crate::{
    Job, LaneId, StoreError,
    ladder::Health,
    ports::Direction,
    supa::{
        child::Child,
        mail::{Letter, Receipts},
        session::SessionRecord,
    },
};

impl Records {
    /// What is known about routes.
    pub fn health(&self) -> Result<Health> {
        Ok(self.get(HEALTH_KEY)?.unwrap_or_default())
    }

    /// A child. A damaged one is an error, since its record bounds its authority.
    pub fn child(&self, id: &LaneId) -> Result<Option<Child>> {
        self.get_or_fail(&child_key(id))
    }

    /// A session's children, newest first.
    pub fn children(&self, parent: &str) -> Result<Vec<Child>> {
        let ids = self.page(&owned("children", parent), None, Direction::Backward, usize::MAX)?;
        ids.iter().filter_map(|(_, id)| self.get(&child_key(id)).transpose()).collect()
    }

    /// The newest jobs of these children, or of all.
    pub fn routed_jobs(&self, children: Option<&[LaneId]>, limit: usize) -> Result<Vec<Job>> {
        let all = || vec![format!("lane/{}", LaneId::CHILD_PREFIX)];
        let mut ids = Vec::new();
        for index in
            children.map_or_else(all, |children| children.iter().map(|id| format!("lane/{id}/")).collect())
        {
            ids.extend(self.all::<Listing>(&index)?.into_iter().map(|listing| listing.id));
        }
        ids.sort_unstable_by(|a, b| b.cmp(a));
        self.jobs_by_id(ids.into_iter().take(limit))
    }

    /// What is remembered of a session. One whose record is damaged may have opted out, and is taken to have.
    pub fn session(&self, id: &str) -> Result<SessionRecord> {
        let new = |opted_in| SessionRecord { id: id.to_owned(), opted_in, ..SessionRecord::default() };
        match self.get_or_fail(&session_key(id)) {
            Err(StoreError::Damaged { .. }) => Ok(new(Some(false))),
            record => Ok(record?.unwrap_or_else(|| new(None))),
        }
    }

    /// The oldest letters in an inbox, after the one at `after`.
    pub fn letters(&self, owner: &str, after: Option<u64>, limit: usize) -> Result<Vec<Letter>> {
        let from = after.map(|seq| letter_key(owner, seq));
        let page = self.page(&owned("mail", owner), from.as_deref(), Direction::Forward, limit)?;
        Ok(page.into_iter().map(|(_, letter)| letter).collect())
    }

    /// One letter, if it is pending.
    pub fn letter(&self, owner: &str, seq: u64) -> Result<Option<Letter>> {
        self.get(&letter_key(owner, seq))
    }

    /// How many letters are pending from each child.
    pub fn pending(&self, owner: &str) -> Result<BTreeMap<String, usize>> {
        let (mut counts, mut after) = (BTreeMap::new(), None);
        loop {
            let page = self.letters(owner, after, 1000)?;
            let Some(last) = page.last() else { return Ok(counts) };
            after = Some(last.seq);
            page.into_iter().for_each(|letter| *counts.entry(letter.from).or_default() += 1);
        }
    }

    /// Whether there is mail that its owner has not been woken for.
    pub fn has_unread(&self, owner: &str) -> Result<bool> {
        Ok(self.get(&owned("unread", owner))?.unwrap_or(false))
    }
}

impl Batch {
    /// Stores what is known about routes.
    pub fn put_health(&mut self, health: &Health) {
        self.put(HEALTH_KEY.into(), health);
    }

    /// A child.
    pub fn child(&self, id: &LaneId) -> Result<Option<Child>> {
        self.get(&child_key(id))
    }

    /// Stores a child.
    pub fn put_child(&mut self, child: &Child) {
        self.put(child_key(&child.id), child);
        self.put(children_key(child), &child.id);
    }

    /// Forgets a child whose jobs are gone.
    pub fn remove_child(&mut self, child: &Child) {
        let id = &child.id;
        [child_key(id), children_key(child)]
            .into_iter()
            .chain(receipts_keys(id))
            .for_each(|key| self.remove(key));
    }

    /// Stores what is remembered of a session.
    pub fn put_session(&mut self, record: &SessionRecord) {
        self.put(session_key(&record.id), record);
    }

    /// Adds a letter to its owner's inbox, or replaces the one in its place.
    pub fn put_letter(&mut self, letter: &Letter) {
        self.put(letter_key(&letter.owner, letter.seq), letter);
        self.note_sequence(letter.seq);
    }

    /// Adds a letter that its owner is to be woken for.
    pub fn put_unread_letter(&mut self, letter: &Letter) {
        self.put_letter(letter);
        self.set_unread(&letter.owner, true);
    }

    /// Takes a letter out again.
    pub fn remove_letter(&mut self, letter: &Letter) {
        self.remove(letter_key(&letter.owner, letter.seq));
    }

    /// Notes whether there is mail that `owner` has not been woken for.
    pub fn set_unread(&mut self, owner: &str, is_unread: bool) {
        self.put(owned("unread", owner), &is_unread);
    }

    /// The answers to `sender`'s last requests.
    pub fn receipts(&self, sender: &str) -> Result<Receipts> {
        Ok(self.get(&owned("receipts", sender))?.unwrap_or_default())
    }

    /// Stores them.
    pub fn put_receipts(&mut self, sender: &str, receipts: &Receipts) {
        self.put(owned("receipts", sender), receipts);
    }
}
