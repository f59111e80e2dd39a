//! The records in the messages of sled's log.
//!
//! A page is written whole now and then, as a node. In between, each change to it is a link. A leaf's node holds
//! all keys of one range. Both kinds of message leave out the prefix that the keys of that range share.

use std::{collections::HashMap, ops::Bound};

use super::{
    COMMIT_KEY, StoreContents, commit_number,
    sled_log::{FREE, LINK, LogMessage, NODE, take_number},
};

/// The range of keys that a leaf holds.
#[derive(Clone, Copy)]
struct KeyRange<'a> {
    low: &'a [u8],
    /// Empty for the last leaf.
    high: &'a [u8],
    prefix: &'a [u8],
}

/// The last part of a key, and its value unless it is removed.
type KeyWrite<'a> = (&'a [u8], Option<&'a [u8]>);

/// Applies what `messages` say to `contents`. They are in order, and some may be missing.
pub(super) fn replay(messages: &[LogMessage<Vec<u8>>], contents: &mut StoreContents) {
    let is_base = |message: &&LogMessage<_>| matches!(message.kind, NODE | FREE);
    let last_bases: HashMap<_, _> =
        messages.iter().filter(is_base).map(|it| (it.page, it.position)).collect();
    let (mut leaves, mut segment, mut last_hole) = (HashMap::new(), 0, 0);
    for message in messages {
        if message.segment() > segment + 1 {
            last_hole = message.position;
        }
        segment = message.segment();
        if is_base(&message) {
            leaves.remove(&message.page);
        }
        if let Some((range, writes)) = parse_leaf(message.kind, &message.body) {
            let high =
                if range.high.is_empty() { Bound::Unbounded } else { Bound::Excluded(range.high.to_vec()) };
            contents.extract_if((Bound::Included(range.low.to_vec()), high), |_, _| true).for_each(drop);
            writes.into_iter().for_each(|write| range.apply(write, contents));
            leaves.insert(message.page, (range, message.position));
        } else if let Some(write) = parse_link(message.kind, &message.body)
            && let Some((range, base)) = leaves.get(&message.page)
            // A segment that has been used again may have held a later node, with another prefix.
            && (*base >= last_hole || last_bases.get(&message.page) == Some(base))
        {
            range.apply(write, contents);
        }
    }
}

/// The number of the last commit, if `message` has it. That key is in the last leaf, which has no prefix.
pub(super) fn commit_in(message: LogMessage<&[u8]>) -> Option<u64> {
    let last_of_leaf = || parse_leaf(message.kind, message.body)?.1.pop();
    let (key, value) = parse_link(message.kind, message.body).or_else(last_of_leaf)?;
    commit_number(value.filter(|_| key == COMMIT_KEY)?)
}

impl KeyRange<'_> {
    fn apply(&self, (suffix, value): KeyWrite, contents: &mut StoreContents) {
        let key = [self.prefix, suffix].concat();
        if *key < *self.low || (!self.high.is_empty() && *key >= *self.high) {
            return;
        }
        match value {
            Some(value) => contents.insert(key, value.to_vec()),
            None => contents.remove(&key),
        };
    }
}

fn parse_leaf(kind: u8, mut body: &[u8]) -> Option<(KeyRange<'_>, Vec<KeyWrite<'_>>)> {
    if kind != NODE {
        return None;
    }
    let body = &mut body;
    let (_next, _merging_child) = (take_number(body)?, take_number(body)?);
    let &[_is_merging, prefix_len] = body.split_off(..2)? else { return None };
    let (low, high) = (take_bytes(body)?, take_bytes(body)?);
    let range = KeyRange { low, high, prefix: low.get(..prefix_len.into())? };
    let 0 = body.split_off_first()? else { return None };
    let keys: Vec<_> = (0..take_number(body)?).map(|_| take_bytes(body)).collect::<Option<_>>()?;
    let writes = keys.into_iter().map(|key| Some((key, Some(take_bytes(body)?))));
    Some((range, writes.collect::<Option<_>>()?))
}

fn parse_link(kind: u8, mut body: &[u8]) -> Option<KeyWrite<'_>> {
    match (kind, body.split_off_first()?) {
        (LINK, 0) => Some((take_bytes(&mut body)?, Some(take_bytes(&mut body)?))),
        (LINK, 1) => Some((take_bytes(&mut body)?, None)),
        _ => None,
    }
}

fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::try_from(take_number(bytes)?).ok()?;
    bytes.split_off(..len)
}
