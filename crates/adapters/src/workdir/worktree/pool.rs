//! The slots in which a project's worktrees have their files.
//!
//! A slot outlives its worktree, and keeps its path. So the next worktree needs only what has changed, and build
//! output that names that path stays valid.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use laneway_core::{Error, Result, model::Worktree};
use serde::{Deserialize, Serialize};

use crate::{
    disk::{blocking, delete_later, load_json, lock_blocking, save_json},
    home::Home,
    os,
    paths::{entries, has_real_parent},
};

/// How many slots a project keeps that no worktree has.
const SPARES: usize = 4;
/// The name of a worktree that only tries checks starts like this. No job would ever give it up.
pub(in crate::workdir) const TRIAL: &str = "trial-";
const STATE: &str = "state.json";

/// One numbered directory of a pool.
#[derive(Debug, Clone)]
pub(in crate::workdir) struct Slot {
    pub directory: PathBuf,
    /// The top of the worktree.
    pub files: PathBuf,
    pub state: SlotState,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::workdir) struct SlotState {
    /// The name of the worktree that has the slot.
    owner: Option<String>,
    /// The commit that the slot has been filled from, once it has.
    pub base: Option<String>,
    /// Whether the project's `setup` has run since the slot was filled.
    pub is_set_up: bool,
    /// The paths in the checkout that the worktree has no copy of, and uses where they are.
    pub shared: Vec<PathBuf>,
    /// The names of the copies of ignored `.env` files, which a spare slot does not keep.
    #[serde(default)]
    pub env_files: Vec<PathBuf>,
}

impl Slot {
    /// The slot of `worktree`, if it has one on this machine.
    pub fn find(home: &Home, worktree: &Worktree) -> Result<Option<Self>> {
        let is_own = |slot: &Self| slot.state.owner.as_ref() == Some(&worktree.name);
        match Self::all(home, worktree).find(is_own) {
            None if predates_pools(worktree) => Self::claim(home, worktree).map(Some),
            found => Ok(found),
        }
    }

    /// The slot of `worktree`. If it has none, it gets the spare one that was used last, or else a new one.
    pub fn claim(home: &Home, worktree: &Worktree) -> Result<Self> {
        let pool = pool_of(home, worktree);
        let _lock = lock_blocking(&pool.join("lock"))?;
        let (taken, spare): (Vec<_>, Vec<_>) =
            Self::all(home, worktree).partition(|slot| slot.state.owner.is_some());
        if let Some(slot) = taken.into_iter().find(|slot| slot.state.owner.as_ref() == Some(&worktree.name)) {
            return Ok(slot);
        }
        let mut slot = spare.into_iter().max_by_key(|slot| last_used(&slot.directory)).unwrap_or_else(|| {
            let mut directories = (1..).map(|number: u32| pool.join(number.to_string()));
            Self::at(directories.find(|directory| !directory.exists()).unwrap_or_default(), worktree)
        });
        let base = predates_pools(worktree).then(|| worktree.base.commit.clone());
        let owner = Some(worktree.name.clone());
        slot.state = SlotState { owner, is_set_up: base.is_some(), base, ..SlotState::default() };
        let made = fs::create_dir_all(&slot.files).and_then(|()| fs::create_dir_all(&slot.directory));
        made.map_err(Error::io("make", &slot.files))?;
        slot.save()?;
        Ok(slot)
    }

    /// Leaves the slot to the next worktree, or deletes it if there are enough spare ones.
    pub fn release(mut self, home: &Home, worktree: &Worktree) -> Result<()> {
        let _lock = lock_blocking(&self.directory.with_file_name("lock"))?;
        let spares = Self::all(home, worktree).filter(|slot| slot.state.owner.is_none()).count();
        if worktree.pool.is_some() && spares < SPARES {
            for path in std::mem::take(&mut self.state).env_files.iter().map(|name| self.files.join(name)) {
                if has_real_parent(&path) {
                    let _ = fs::remove_file(path);
                }
            }
            return self.save();
        }
        if predates_pools(worktree) {
            delete_later(&self.files)?;
        }
        delete_later(&self.directory)
    }

    /// Whether the slot holds the files of `worktree`'s present base.
    pub fn is_filled_for(&self, worktree: &Worktree) -> bool {
        self.state.base.as_ref() == Some(&worktree.base.commit) && self.files.exists()
    }

    /// Has the slot filled again, as for another base. Until then, nobody takes its files for the job's work.
    pub fn mark_outdated(&mut self) -> Result<()> {
        self.state.base = Some(String::new());
        self.save()
    }

    /// Fails if a link leads away from the slot, since Laneway writes there unconfined.
    pub fn check_is_real(&self) -> Result<()> {
        let real = dunce::canonicalize(&self.files).map_err(Error::io("open", &self.files))?;
        if real != self.files {
            return Err(Error::io("open", &self.files)("it has become a link to another place"));
        }
        Ok(())
    }

    /// A file or directory of Laneway's own about the worktree, which no job can write to.
    pub fn meta_path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Where the slot's jobs keep the build output that their user keeps outside the project.
    pub fn build_dir(&self) -> PathBuf {
        self.directory.join("build")
    }

    /// A power cut must not make a slot that holds work pass for a spare one.
    pub fn save(&self) -> Result<()> {
        let file = self.meta_path(STATE);
        save_json(&file, &self.state).map_err(Error::io("write", &file))
    }

    /// Puts the files on the disk. After a power cut they could be empty otherwise, which would pass for the job's work.
    pub async fn sync(&self) -> Result<()> {
        let files = self.files.clone();
        blocking(move || os::sync_files(&files).map_err(Error::io("sync", &files))).await?
    }

    fn all(home: &Home, worktree: &Worktree) -> impl Iterator<Item = Self> {
        numbered(&pool_of(home, worktree)).map(|directory| Self::at(directory, worktree))
    }

    fn at(directory: PathBuf, worktree: &Worktree) -> Self {
        // Tools name things after the project's directory, so the copy has that name too.
        let name = worktree.base.root.file_name().unwrap_or("project".as_ref());
        let in_slot = directory.join("files").join(name);
        let files = if predates_pools(worktree) { worktree.path.clone() } else { in_slot };
        Self { state: state_of(&directory), directory, files }
    }
}

/// Deletes the slots of `pool` that no job has, and that were last used before `cutoff`. Says whether any is left.
pub(in crate::workdir) fn trim(pool: &Path, cutoff: SystemTime) -> Result<bool> {
    if !pool.exists() {
        return Ok(false);
    }
    let _lock = lock_blocking(&pool.join("lock"))?;
    let is_unused = |slot: &PathBuf| {
        state_of(slot).owner.is_none_or(|owner| owner.starts_with(TRIAL)) && last_used(slot) <= Some(cutoff)
    };
    numbered(pool).filter(is_unused).try_for_each(|slot| delete_later(&slot))?;
    Ok(numbered(pool).next().is_some())
}

/// A worktree from a store that knew of no pools has its files under its own name, where its thread expects them.
fn predates_pools(worktree: &Worktree) -> bool {
    worktree.pool.is_none() && worktree.path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

fn pool_of(home: &Home, worktree: &Worktree) -> PathBuf {
    worktree.pool.clone().unwrap_or_else(|| home.path().join("worktrees"))
}

fn numbered(pool: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(pool).filter(|slot| slot.file_name().unwrap_or_default().to_string_lossy().parse::<u32>().is_ok())
}

/// A slot whose state cannot be read may hold work, so it counts as taken.
fn state_of(slot: &Path) -> SlotState {
    load_json(&slot.join(STATE)).unwrap_or_else(|error| SlotState {
        owner: (error.kind() != io::ErrorKind::NotFound).then(String::new),
        ..SlotState::default()
    })
}

fn last_used(slot: &Path) -> Option<SystemTime> {
    slot.join(STATE).metadata().and_then(|file| file.modified()).ok()
}
