//! A workspace's shared notes: one JSON object on each line of a file that people and git edit too.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::report::check_text;
use crate::{
    Error, Result, Timestamp,
    base::{
        encoding,
        id::fingerprint,
        text::{base36, fenced, head, listed, one_line},
    },
};

/// The ledger's name in its directory.
pub const FILE: &str = "context.jsonl";
/// How far back a write that is sent again is recognised.
const RECENT: usize = 256;

/// One line of a ledger. One that was written by hand needs only its text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// The note's name.
    pub id: String,
    /// When the note was written, in RFC 3339.
    pub at: String,
    /// The session that wrote it.
    pub session: String,
    /// What sort it is, such as `decision`.
    pub kind: String,
    /// What the note is about.
    pub tags: Vec<String>,
    /// What the note says.
    pub text: String,
    /// How many notes it has replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covers: Option<usize>,
}

/// A note that has yet to be written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct NoteDraft {
    /// The note's kind.
    pub kind: String,
    /// The note's tags. The first eight are kept.
    pub tags: Vec<String>,
    /// The note's text.
    pub text: String,
    /// The ids of the notes that it replaces.
    pub replaces: Vec<String>,
}

/// What a model wants of a ledger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LedgerRequest {
    /// To add a note.
    Write(NoteDraft),
    /// To be shown some.
    Show(NoteQuery, NoteLayout),
}

/// How notes are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteLayout {
    /// The count, and the first line of each.
    Digest,
    /// Whole, in the order in which they were written.
    OldestFirst,
    /// Whole, in the other order.
    NewestFirst,
}

/// Which notes are wanted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum NoteQuery {
    /// The last so many.
    Last(usize),
    /// The last so many with this in their text, tags or kind, in any letter case.
    Search(String, usize),
    /// The last so many that these name. A name that is an id is not also taken as a tag.
    Named(Vec<String>, usize),
}

/// What a query found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundNotes {
    /// The notes, oldest first.
    pub notes: Vec<Note>,
    /// How many the ledger has.
    pub total: usize,
}

/// A ledger's notes, oldest first.
#[derive(Debug, Default)]
pub struct Ledger {
    /// Each with what a search looks through, in lower case.
    notes: Vec<(Note, String)>,
}

impl Ledger {
    /// Reads a file. A line that is no note, such as a torn one or git's conflict marker, is passed over, and
    /// so is one that a merge has doubled.
    pub fn parse(contents: &[u8]) -> Self {
        let text = encoding::decode_lines(contents);
        let (mut ledger, mut lines) = (Self::default(), HashSet::new());
        for note in text.lines().filter(|line| lines.insert(*line)).filter_map(Note::parse) {
            ledger.push(note);
        }
        ledger
    }

    /// Adds a note that has been written.
    pub fn push(&mut self, note: Note) {
        let haystack = format!("{}\n{}\n{}", note.text, note.tags.join("\n"), note.kind).to_lowercase();
        self.notes.push((note, haystack));
    }

    /// The note that the same request wrote before, if it did.
    pub fn earlier_copy_of(&self, note: &Note) -> Option<&Note> {
        let is_twin = |other: &&Note| {
            other.id.rsplit('-').next() == note.id.rsplit('-').next()
                && (&other.session, &other.text) == (&note.session, &note.text)
        };
        self.notes.iter().rev().take(RECENT).map(|(note, _)| note).find(is_twin)
    }

    /// Answers a query.
    pub fn find(&self, query: &NoteQuery) -> FoundNotes {
        let last = |limit: &usize, is_wanted: &dyn Fn(&Note, &str) -> bool| {
            let wanted = self.notes.iter().rev().filter(|(note, haystack)| is_wanted(note, haystack));
            let mut notes: Vec<_> = wanted.take(*limit).map(|(note, _)| note.clone()).collect();
            notes.reverse();
            FoundNotes { notes, total: self.notes.len() }
        };
        match query {
            NoteQuery::Last(limit) => last(limit, &|_, _| true),
            NoteQuery::Search(text, limit) => {
                let needle = text.trim().to_lowercase();
                last(limit, &|_, haystack| haystack.contains(&needle))
            }
            NoteQuery::Named(names, limit) => {
                let names: HashSet<_> = names.iter().map(|name| name.trim()).collect();
                let all_ids = self.notes.iter().map(|(note, _)| note.id.as_str());
                let ids: HashSet<_> = all_ids.filter(|id| names.contains(id)).collect();
                let is_tag = |tag: &String| names.contains(tag.as_str()) && !ids.contains(tag.as_str());
                last(limit, &|note, _| ids.contains(note.id.as_str()) || note.tags.iter().any(is_tag))
            }
        }
    }
}

/// The contents of a ledger's file with `note` in place of the notes `ids`. Every other line stays as it is.
pub fn compact(contents: &[u8], ids: &[String], note: &Note) -> Result<Vec<u8>> {
    let wanted: HashSet<_> = ids.iter().map(|id| id.trim()).collect();
    let (mut missing, mut kept) = (wanted.clone(), Vec::with_capacity(contents.len()));
    // The encoding may be a guess, so the lines that stay are written back from their bytes.
    let text = encoding::decode_lines(contents);
    for (line, text) in contents.split_inclusive(|byte| *byte == b'\n').zip(text.split('\n')) {
        match Note::parse(text).and_then(|note| wanted.get(note.id.as_str())) {
            Some(id) => drop(missing.remove(id)),
            None => kept.extend(line),
        }
    }
    if !missing.is_empty() {
        return Err(Error::Usage(format!("the ledger has no note {}; nothing was changed", listed(missing))));
    }
    kept.extend(kept.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
    kept.extend(note.line().bytes());
    Ok(kept)
}

impl Note {
    /// The note that `session` writes with the request whose fingerprint is `request`.
    pub fn new(draft: &NoteDraft, session: &str, request: &str, now: Timestamp) -> Result<Self> {
        check_text("a note", &draft.text)?;
        let covers = Some(draft.replaces.iter().collect::<HashSet<_>>().len()).filter(|count| *count > 0);
        let tags = draft.tags.iter().map(|tag| one_line(tag, 64)).filter(|tag| !tag.is_empty()).take(8);
        Ok(Self {
            id: format!("n-{}-{}", base36(now.0), head(request, 4)),
            at: now.to_rfc3339(),
            session: session.to_owned(),
            kind: draft.kind.clone(),
            tags: tags.chain(covers.map(|_| "compacted".to_owned())).collect(),
            text: draft.text.clone(),
            covers,
        })
    }

    /// The note's line in the file.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// All of the note, for a model to read.
    pub fn render(&self) -> String {
        format!("{}\n{}", self.heading(), fenced(&self.text))
    }

    fn heading(&self) -> String {
        let tags = self.tags.iter().map(|tag| format!(" #{tag}")).collect::<String>();
        one_line(&format!("{} [{}]{tags}", self.id, self.kind), 200)
    }

    fn parse(line: &str) -> Option<Self> {
        let mut note: Self = serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
        if note.id.is_empty() {
            note.id = format!("n-{}", &fingerprint([&note.text])[..8]);
        }
        if note.kind.is_empty() {
            note.kind = "note".into();
        }
        Some(note).filter(|note| !note.text.trim().is_empty())
    }
}

impl FoundNotes {
    /// The notes, for a model to read.
    pub fn render(&self, layout: NoteLayout) -> String {
        let notes = self.notes.iter().map(Note::render);
        match layout {
            NoteLayout::Digest => self.digest(),
            _ if self.notes.is_empty() => "The ledger has no such note.".into(),
            NoteLayout::OldestFirst => notes.collect::<Vec<_>>().join("\n\n"),
            NoteLayout::NewestFirst => notes.rev().collect::<Vec<_>>().join("\n\n"),
        }
    }

    /// The count, and the first line of each note.
    pub fn digest(&self) -> String {
        let line = |note: &Note| {
            let first = note.text.trim().lines().next().unwrap_or_default();
            format!("\n- {}: {}", note.heading(), one_line(first, 160))
        };
        let lines: String = self.notes.iter().map(line).collect();
        match self.total {
            0 => "The ledger is empty.".into(),
            total => format!("Notes in the ledger: {total}. The newest:{lines}"),
        }
    }
}
