//! Turns a directory's files into one of git's trees, through the private index.
//!
//! `git add` would do that in one step, but it also runs git inside each submodule, on whatever config a worker
//! has put there, and it cannot leave large files out.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use filetime::FileTime;
use laneway_core::{Error, Result, base::limits};

use super::{
    file_kind,
    git::{Git, fields, nul_terminated},
};
use crate::{disk::has_plain_parents, drivers::is_placeholder, os::files::path_of};

/// The options with which `ls-files` lists the files that the index has, and those that it lacks, each after a tag.
const TRACKED: &[&str] = &["-v", "--cached", "--modified"];
const OTHERS: &[&str] = &["-v", "--others", "--exclude-standard"];

/// How the files differ from the private index.
#[derive(Default)]
pub(super) struct IndexDiff {
    /// The files that the index has, and that have changed or gone.
    pub modified: Vec<PathBuf>,
    /// The files that the index lacks, less what is ignored, other repositories, caches and a sandbox's placeholders.
    pub untracked: Vec<PathBuf>,
    entries: Vec<u8>,
}

impl Git {
    /// Starts the private index as a copy of `index`, if there is one. That spares reading the unchanged files.
    pub fn load_index(&self, index: &Path) -> Result<()> {
        if !index.exists() {
            return Ok(());
        }
        copy_index(index, &self.index()).map_err(Error::io("copy", index))
    }

    /// Replaces `index` by the private one.
    pub fn save_index(&self, index: &Path) -> Result<()> {
        let draft = index.with_extension("draft");
        let save = || {
            copy_index(&self.index(), &draft)?;
            // Git refuses an index that a power cut has left empty.
            fs::File::options().write(true).open(&draft)?.sync_data()?;
            fs::rename(&draft, index)
        };
        save().map_err(Error::io("write", index))
    }

    /// Has the private index hold `tree`. It keeps what it knows of the files that stay the same.
    pub async fn reset_index(&self, tree: &str) -> Result<()> {
        // The first reads only the directories that differ, and the second is quicker if they all do.
        let (update, read) = (["reset", "--quiet", "--no-refresh", tree, "--", ":/"], ["read-tree", tree]);
        self.line(if self.index().exists() { &update } else { &read }).await.map(drop)
    }

    /// Notes which files are as the private index has them, so that they are not read again.
    pub async fn refresh(&self) -> Result<()> {
        self.line(&["update-index", "-q", "--ignore-missing", "--refresh"]).await.map(drop)
    }

    /// Compares the files below `scope` with the private index. No scope means all of them.
    pub async fn diff_index(&self, scope: &[PathBuf]) -> Result<IndexDiff> {
        let (tracked, others) =
            tokio::try_join!(self.ls_files(TRACKED, scope), self.ls_files(OTHERS, scope))?;
        self.read_listing([tracked, others].concat()).await
    }

    /// Compares a few files with the private index. Starting a second git would take longer than that does.
    pub async fn diff_files(&self, names: &[PathBuf]) -> Result<IndexDiff> {
        self.read_listing(self.ls_files(&[TRACKED, OTHERS].concat(), names).await?).await
    }

    async fn read_listing(&self, entries: Vec<u8>) -> Result<IndexDiff> {
        let names = |tags: &'static [u8]| {
            fields(&entries).filter(move |entry| tags.contains(&entry[0])).filter_map(|entry| entry.get(2..))
        };
        let tagged = |tags| names(tags).map(path_of);
        // A file that git has been told not to look at is part of the checkout all the same.
        let unwatched: Vec<_> =
            tagged(b"Ssh").filter(|name| self.work_tree.join(name).symlink_metadata().is_ok()).collect();
        if !unwatched.is_empty() {
            for flag in ["--no-skip-worktree", "--no-assume-unchanged"] {
                let update = self.command(["update-index", flag, "-z", "--stdin"]);
                self.bytes(update, &nul_terminated(&unwatched)).await?;
            }
        }
        let modified = tagged(b"CM").chain(unwatched).collect();

        let mut caches = HashMap::new();
        let mut is_cached = |name: &Path| {
            let mut directories = name.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
            directories.any(|directory| {
                let is_cache = || file_kind::is_never_source(&self.work_tree.join(directory));
                *caches.entry(directory.to_owned()).or_insert_with(is_cache)
            })
        };
        let files = names(b"?").filter(|name| !name.ends_with(b"/")).map(path_of);
        let untracked =
            files.filter(|name| !is_cached(name) && !is_placeholder(&self.work_tree, name)).collect();
        Ok(IndexDiff { modified, untracked, entries })
    }

    /// The ignored files below `scope`, with a directory standing for all that is in it.
    pub async fn ignored(&self, scope: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let names =
            self.ls_files(&["--others", "--exclude-standard", "--ignored", "--directory"], scope).await?;
        Ok(fields(&names).map(|name| path_of(name.strip_suffix(b"/").unwrap_or(name))).collect())
    }

    /// Brings the private index up to date with these files, and gives its tree.
    pub async fn stage<P: AsRef<Path>>(&self, names: impl IntoIterator<Item = P>) -> Result<String> {
        // Git refuses to look at a name behind a link, which has taken the place of its directory.
        let (others, gone): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| has_plain_parents(&self.work_tree, name.as_ref()));
        for (names, how) in [(gone, "--force-remove"), (others, "--remove")] {
            if !names.is_empty() {
                let update = ["update-index", "--add", how, "--replace", "-z", "--stdin"];
                self.bytes(self.command(update), &nul_terminated(names)).await?;
            }
        }
        // A partial clone would otherwise fetch each file that it lacks.
        self.line(&["write-tree", "--missing-ok"]).await
    }

    async fn ls_files(&self, options: &[&str], scope: &[PathBuf]) -> Result<Vec<u8>> {
        let mut command = self.command(["--literal-pathspecs", "ls-files", "-z"]);
        command.args(options).arg("--").args(scope);
        self.bytes(command, &[]).await
    }
}

impl IndexDiff {
    /// The names of all files in the index, as git spells them.
    pub fn tracked(&self) -> HashSet<&[u8]> {
        fields(&self.entries).filter(|entry| entry[0] != b'?').filter_map(|entry| entry.get(2..)).collect()
    }

    /// Takes the untracked files out that are too large to copy into git's objects, and gives them.
    pub fn leave_out_large(&mut self, top: &Path) -> Vec<PathBuf> {
        self.leave_out_over(top, limits::UNTRACKED_FILE_BYTES, limits::UNTRACKED_BYTES)
    }

    /// Keeps the smallest untracked files, with at most `each` bytes in one and `total` in all. Gives the rest.
    pub fn leave_out_over(&mut self, top: &Path, each: u64, total: u64) -> Vec<PathBuf> {
        let size = |name: &PathBuf| top.join(name).symlink_metadata().map_or(0, |file| file.len());
        let mut files: Vec<_> = self.untracked.drain(..).map(|name| (size(&name), name)).collect();
        files.sort_unstable();
        let (mut sum, mut left_out) = (0, Vec::new());
        for (size, name) in files {
            sum = size.saturating_add(sum);
            if size <= each && sum <= total { self.untracked.push(name) } else { left_out.push(name) }
        }
        left_out
    }

    /// The modified files and the untracked ones.
    pub fn changed(&self) -> impl Iterator<Item = &PathBuf> {
        self.modified.iter().chain(&self.untracked)
    }
}

fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    // Git trusts an entry only if it is older than its index, so the copy must not look any newer.
    let written = FileTime::from_last_modification_time(&from.metadata()?);
    fs::copy(from, to)?;
    filetime::set_file_mtime(to, written)
}
