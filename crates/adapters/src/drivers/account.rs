//! What telling a product's login from its files needs, without starting the product.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use laneway_core::{base::id::fingerprint, model::Account};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::{os::FileStamp, toolchains::read_text};

/// The account of a worker that gets `keys`, and whose product keeps its files in `home`. `payer` is who pays, if known.
pub fn account(home: &Path, keys: &[&str], payer: Option<String>) -> Account {
    let with_keys = |part: &str| fingerprint(keys.iter().copied().chain([part]));
    // The home may not exist yet, so links are not followed.
    let profile = with_keys(&PathBuf::from_iter(home.components()).to_string_lossy());
    Account {
        payer: payer.map_or_else(|| profile.clone(), |payer| with_keys(&payer)),
        profile,
        pays_by_use: false,
    }
}

/// Who a file of a login or of settings names. The answer is kept for as long as that file stays the same.
pub fn payer_in<T: DeserializeOwned>(file: &Path, name: impl Fn(T) -> Option<String>) -> Option<String> {
    static KNOWN: Mutex<BTreeMap<PathBuf, (FileStamp, Option<String>)>> = Mutex::new(BTreeMap::new());
    let stamp = FileStamp::of(&file.metadata().ok()?);
    let mut known = KNOWN.lock();
    // A file that is half written says nothing, and must not pass for a change of account.
    if known.get(file).is_none_or(|(read, _)| *read != stamp)
        && let Ok(contents) = serde_json::from_str(read_text(file).trim_start_matches('\u{feff}'))
    {
        known.insert(file.to_owned(), (stamp, name(contents)));
    }
    known.get(file)?.1.clone()
}
