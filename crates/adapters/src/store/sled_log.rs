//! Reads sled's log without sled, whose own recovery overwrites whatever follows a bad checksum.
//!
//! The file is a row of segments, which are used again in any order. Each has a header with its number, and then
//! messages. A message's position is its segment's number times the size of a segment, plus its offset there.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use crate::{disk::if_found, paths::dir_entries};

pub(super) const SEGMENT_BYTES: u64 = 4 << 20;
const HEADER_BYTES: usize = 20;
/// No message starts this close to the end of a segment.
const END_MARGIN: usize = 32;
/// A segment without a header is taken as free if it starts with this many zeros.
const FREE_ZERO_BYTES: usize = 64 << 10;

/// The kinds of message that matter here. A cap fills the rest of a segment, and a batch begins a commit.
const CAP: u8 = 2;
pub(super) const BATCH: u8 = 3;
pub(super) const FREE: u8 = 4;
pub(super) const NODE: u8 = 8;
pub(super) const LINK: u8 = 10;
const LAST_KIND: u8 = 11;

pub(super) struct SledLog {
    file: Option<File>,
    /// The length of the file.
    pub len: u64,
    /// The position up to which sled has read it before, and so does not look at it again.
    pub snapshot: u64,
    /// The segments that have a header, oldest first.
    segments: Vec<Segment>,
    /// The offsets of the segments that hold something, and have no valid header.
    headless: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Segment {
    number: u64,
    offset: u64,
    /// The newest segment that sled knew to be written when it began this one.
    stable: u64,
}

#[derive(Clone, Copy)]
pub(super) struct LogMessage<Body> {
    pub position: u64,
    pub kind: u8,
    pub page: u64,
    pub body: Body,
}

/// What sled would recover of a log.
pub(super) struct RecoveredLog<T> {
    pub picked: Vec<T>,
    /// The position at which sled would go on writing.
    pub end: u64,
    /// Whether sled would pass over anything on the way there.
    pub has_holes: bool,
}

impl SledLog {
    /// The log in sled's directory. One that is not there is empty.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let names = dir_entries(directory).map(|entry| entry.file_name());
        let snapshots =
            names.filter_map(|name| u64::from_str_radix(name.to_str()?.strip_prefix("snap.")?, 16).ok());
        let file = if_found(File::open(directory.join("db")))?;
        let len = file.as_ref().map(File::metadata).transpose()?.map_or(0, |metadata| metadata.len());
        let snapshot = snapshots.max().unwrap_or(0);
        let mut log = Self { file, len, snapshot, segments: Vec::new(), headless: Vec::new() };
        let mut bytes = Vec::new();
        for offset in (0..len).step_by(SEGMENT_BYTES as usize) {
            log.load(offset, HEADER_BYTES as u64, &mut bytes)?;
            if let Some(segment) = Segment::parse(&bytes, offset) {
                log.segments.push(segment);
                continue;
            }
            log.load(offset, FREE_ZERO_BYTES as u64, &mut bytes)?;
            if bytes != [0; FREE_ZERO_BYTES][..bytes.len()] {
                log.headless.push(offset);
            }
        }
        log.segments.sort_unstable();
        Ok(log)
    }

    /// What `pick` takes of the messages that sled would recover, from the segment of the position `from` on.
    pub fn simulate_recovery<T>(
        &self,
        from: u64,
        mut pick: impl FnMut(LogMessage<&[u8]>) -> Option<T>,
    ) -> io::Result<RecoveredLog<T>> {
        // Before this segment sled passes over damage in silence. From it on, damage ends the log.
        let stable = self.segments.iter().map(|segment| segment.stable).max().unwrap_or(0);
        let stable = stable.max(self.snapshot / SEGMENT_BYTES);
        let (mut picked, mut bytes, mut end, mut last_batch) = (Vec::new(), Vec::new(), 0, None);
        let mut has_holes = !self.headless.is_empty();
        for segment in self.segments.iter().filter(|segment| segment.number >= from / SEGMENT_BYTES) {
            let start = segment.number * SEGMENT_BYTES;
            if segment.number > stable && start != end {
                break;
            }
            has_holes |= end % SEGMENT_BYTES != 0;
            self.load(segment.offset, SEGMENT_BYTES, &mut bytes)?;
            let mut offset = HEADER_BYTES;
            let is_own = |(message, _): &(LogMessage<&[u8]>, _)| message.segment() == segment.number;
            while let Some((message, next)) = parse(&bytes, offset).filter(is_own) {
                if message.kind == BATCH {
                    last_batch =
                        message.body.try_into().ok().map(|last| (message.position, u64::from_le_bytes(last)));
                }
                picked.extend(pick(message).map(|item| (message.position, item)));
                offset = if message.kind == CAP { SEGMENT_BYTES as usize } else { next };
            }
            end = start
                + if (offset + END_MARGIN) as u64 >= SEGMENT_BYTES { SEGMENT_BYTES } else { offset as u64 };
        }
        // A commit whose last byte is not there is dropped as a whole.
        let end = last_batch.filter(|(_, last)| *last >= end).map_or(end, |(start, _)| start);
        let picked = picked.into_iter().filter(|(at, _)| *at < end).map(|(_, item)| item).collect();
        Ok(RecoveredLog { picked, end, has_holes })
    }

    /// What `pick` takes of all messages that are intact, from the one at the position `from` on, in order.
    pub fn salvage<T>(
        &self,
        from: u64,
        mut pick: impl FnMut(LogMessage<&[u8]>) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let upcoming = self.segments.last().map_or(0, |segment| segment.number + 1);
        let known = self.segments.iter().filter(|segment| segment.number >= from / SEGMENT_BYTES);
        let known = known.map(|segment| (segment.offset, Some(segment.number)));
        let (mut picked, mut bytes) = (Vec::new(), Vec::new());
        for (offset, number) in known.chain(self.headless.iter().map(|offset| (*offset, None))) {
            self.load(offset, SEGMENT_BYTES, &mut bytes)?;
            let start = if number == Some(from / SEGMENT_BYTES) { from % SEGMENT_BYTES } else { 0 };
            let messages = intact_messages(&bytes, HEADER_BYTES.max(start as usize));
            // A segment holds the remains of its last use. A power cut can leave it the header of that use, too.
            let numbers = || messages.iter().map(LogMessage::segment);
            let number = numbers().find(|number| *number == upcoming).or(number).or(numbers().next());
            for message in messages.iter().filter(|message| Some(message.segment()) == number) {
                picked.extend(pick(*message).map(|item| (message.position, item)));
            }
        }
        picked.sort_unstable_by_key(|(position, _)| *position);
        Ok(picked.into_iter().map(|(_, item)| item).collect())
    }

    fn load(&self, offset: u64, limit: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.clear();
        bytes.reserve(limit.min(self.len - offset) as usize);
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        file.seek(SeekFrom::Start(offset))?;
        file.take(limit).read_to_end(bytes).map(drop)
    }
}

impl Segment {
    fn parse(header: &[u8], offset: u64) -> Option<Self> {
        let (checksum, fields) = header.split_first_chunk()?;
        let ([start, stable], []) = fields.as_chunks() else { return None };
        let number = |field: &[u8; 8]| (i64::from_le_bytes(*field) ^ i64::MAX).max(0) as u64 / SEGMENT_BYTES;
        let is_valid = u32::from_le_bytes(*checksum) == !crc32fast::hash(fields);
        is_valid.then(|| Self { number: number(start), offset, stable: number(stable) })
    }
}

impl<Body> LogMessage<Body> {
    pub fn segment(&self) -> u64 {
        self.position / SEGMENT_BYTES
    }
}

impl LogMessage<&[u8]> {
    pub fn to_vec(self) -> LogMessage<Vec<u8>> {
        LogMessage { position: self.position, kind: self.kind, page: self.page, body: self.body.to_vec() }
    }
}

/// The messages of a segment that have a valid checksum, wherever they are after the offset `start`.
fn intact_messages(segment: &[u8], start: usize) -> Vec<LogMessage<&[u8]>> {
    const BLANK: [u8; 4096] = [0; 4096];
    let (mut messages, mut offset, mut expected) = (Vec::new(), start, start);
    while offset < segment.len() {
        if let Some((message, next)) = parse(segment, offset) {
            messages.push(message);
            (offset, expected) = (next, next);
        } else if offset == expected
            && let Some((_, next)) = parse_unchecked(segment, offset)
            && parse(segment, next).is_some()
        {
            // A damaged message may hold anyone's text, so it is searched only if its length is wrong too.
            offset = next;
        } else {
            // The checksum that a message starts with can be zeros too.
            offset += if segment[offset..].starts_with(&BLANK) { BLANK.len() - 4 } else { 1 };
        }
    }
    messages
}

/// The message at `offset` in a segment, if it is intact, and the offset of the next.
fn parse(segment: &[u8], offset: usize) -> Option<(LogMessage<&[u8]>, usize)> {
    let (message, next) = parse_unchecked(segment, offset)?;
    let (checksum, header) = segment[offset..next - message.body.len()].split_first_chunk()?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(message.body);
    hasher.update(header);
    (u32::from_le_bytes(*checksum) == !hasher.finalize()).then_some((message, next))
}

fn parse_unchecked(segment: &[u8], offset: usize) -> Option<(LogMessage<&[u8]>, usize)> {
    let mut rest = segment.get(offset + 4..)?;
    let kind = *rest.split_off_first().filter(|kind| (1..=LAST_KIND).contains(*kind))?;
    let (len, number, page) = (take_number(&mut rest)?, take_number(&mut rest)?, take_number(&mut rest)?);
    let body = rest.split_off(..usize::try_from(len).ok()?)?;
    let position = number.checked_mul(SEGMENT_BYTES)? + offset as u64;
    Some((LogMessage { position, kind, page, body }, segment.len() - rest.len()))
}

/// Takes one of sled's integers, whose first byte says how long it is.
pub(super) fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut byte = || bytes.split_off_first().map(|byte| u64::from(*byte));
    match byte()? {
        small @ ..=240 => Some(small),
        high @ 241..=248 => Some(240 + 256 * (high - 241) + byte()?),
        249 => Some(2288 + 256 * byte()? + byte()?),
        long => (0..long - 247).try_fold(0, |number, place| Some(number | byte()? << (8 * place))),
    }
}
