//! The one directory in its lane's `jobs` that a confined agent can write to.
//!
//! An OS sandbox lasts as long as its process, and holds on to a directory whatever that is called. So the directory itself
//! moves from one job's `out` to the next one's, for as long as no job leaves anything in it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::paths::entries;

pub struct OutDirectory(pub PathBuf);

impl OutDirectory {
    /// Whether the directory can be another job's without taking anything from its last.
    pub fn is_empty(&self) -> bool {
        fs::read_dir(&self.0).is_ok_and(|mut entries| entries.next().is_none())
    }

    /// Puts the directory in the place of `out`, with what an earlier attempt has left there.
    pub fn move_to(&mut self, out: &Path) -> io::Result<()> {
        if self.0 == out {
            return Ok(());
        }
        for entry in entries(out) {
            fs::rename(&entry, self.0.join(entry.file_name().unwrap_or_default()))?;
        }
        fs::rename(&self.0, out)?;
        fs::create_dir(std::mem::replace(&mut self.0, out.to_owned()))
    }
}
