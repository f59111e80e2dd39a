//! One path at which a warm worker's sandbox finds the `out/` of each of its jobs in turn.
//!
//! Telling a sandbox of another directory takes many times as long as the rest of a turn, and all of the lane's `jobs`
//! is too much to allow. So the job's `out/` is moved to that path for its turn, and a link stands in its place. An OS sandbox
//! holds on to a directory and not to its name, so a confined agent needs no link: see `acp/client/out_directory.rs`.
//!
//! A worker in its lane's directory can put links on the way to that path, so none is followed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use laneway_core::base::layout;

use crate::{
    drivers::{sandbox_stub_files::remove_if_empty, vendor_sandbox::SETTINGS},
    os,
    paths::{self, has_real_parent, is_real_directory},
};

/// The way from a job's directory to its lane's.
const UP_TO_LANE: &str = "../..";

/// Dropping it gives the last job its `out/` back.
pub struct StableOutDir {
    /// A real path.
    path: PathBuf,
    /// The `out/` that is there now.
    current_job_out: Option<PathBuf>,
    /// The inode of the empty directory that is there between turns. A later keeper may take the path over.
    empty_inode: Option<u64>,
}

impl StableOutDir {
    /// Makes one in the lane that has `out`, and begins that job's turn. Do this before the worker starts: Codex runs
    /// sandboxes from the moment that it opens a thread, and their directories must not be replaced.
    ///
    /// The same `tag` gets the same path, since that is in the model's prompt, and another would not be cached.
    pub fn new(out: &Path, tag: &str) -> io::Result<Self> {
        Self::restore_job_out_dir(out);
        let holder = real_lane(out)?.join(layout::LIVE_OUT_DIR);
        if !is_real_directory(&holder) {
            let _ = fs::remove_file(&holder);
            fs::create_dir_all(&holder)?;
        }
        // What a crash has left stays where its job's link leads.
        let (mut path, mut taken) = (holder.join(tag), 0);
        while fs::remove_dir(&path).is_err() && path.symlink_metadata().is_ok() {
            taken += 1;
            path = holder.join(format!("{tag}-{taken}"));
        }
        let mut stable = Self { empty_inode: Some(make_empty(&path)?), path, current_job_out: None };
        stable.begin_turn(out)?;
        Ok(stable)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the directory is as the last turn left it, and so can take another job's `out/`.
    fn is_free(&self) -> bool {
        is_real_directory(&self.path)
            && self.path.metadata().is_ok_and(|it| Some(os::files::inode(&it)) == self.empty_inode)
            && paths::entries(&self.path).next().is_none()
    }

    /// Moves `out` to the path, unless it is there already. It fails if anything else is.
    pub fn begin_turn(&mut self, out: &Path) -> io::Result<()> {
        let target = self.path.strip_prefix(real_lane(out)?).map_err(io::Error::other)?;
        let out = real_out_path(out)?;
        if self.current_job_out.as_ref() == Some(&out) {
            return Ok(());
        }
        Self::restore_job_out_dir(&out);
        if !self.is_free() || !is_real_directory(&out) {
            return Err(io::Error::other("it is no directory, or its place in the sandbox is taken"));
        }
        fs::rename(&out, &self.path)?;
        os::files::symlink(Path::new(UP_TO_LANE).join(target), &out)
            .inspect_err(|_| drop(fs::rename(&self.path, &out)))?;
        (self.current_job_out, self.empty_inode) = (Some(out), None);
        Ok(())
    }

    pub fn end_turn(&mut self) {
        if let Some(out) = self.current_job_out.take() {
            Self::restore_job_out_dir(&out);
            if has_real_parent(&self.path) {
                self.empty_inode = make_empty(&self.path).ok();
            }
        }
    }

    /// Puts a job's files back at `out`, if that is still a link, as after the death of its keeper.
    pub fn restore_job_out_dir(out: &Path) {
        let Ok(target) = fs::read_link(out) else { return };
        let holder = Path::new(UP_TO_LANE).join(layout::LIVE_OUT_DIR);
        let Some(name) = target.file_name().filter(|name| holder.join(name) == target) else { return };
        let move_back = || {
            let (lent, out) = (real_lane(out)?.join(layout::LIVE_OUT_DIR).join(name), real_out_path(out)?);
            fs::remove_file(&out)?;
            if !is_real_directory(&lent) {
                return fs::create_dir(out);
            }
            // A sandbox that was killed has left its placeholders.
            SETTINGS.iter().for_each(|name| remove_if_empty(&lent.join(name)));
            fs::rename(lent, &out).inspect_err(|_| drop(os::files::symlink(&target, &out)))
        };
        if let Err(error) = move_back() {
            tracing::warn!(?out, ?target, %error, "a job's artifacts could not be moved back");
        }
    }
}

impl Drop for StableOutDir {
    fn drop(&mut self) {
        self.end_turn();
        if self.is_free() {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

fn real_lane(out: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(layout::lane_of_out_dir(out).ok_or(io::ErrorKind::InvalidInput)?)
}

/// The real path of `out` itself, which may be a link. It fails if the way there from its lane has one.
fn real_out_path(out: &Path) -> io::Result<PathBuf> {
    let name = layout::lane_of_out_dir(out).and_then(|lane| out.strip_prefix(lane).ok());
    let place = real_lane(out)?.join(name.ok_or(io::ErrorKind::InvalidInput)?);
    if has_real_parent(&place) { Ok(place) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

/// Gives the new directory's inode.
fn make_empty(path: &Path) -> io::Result<u64> {
    fs::create_dir(path)?;
    Ok(os::files::inode(&path.metadata()?))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::{mem::forget, os::unix::fs::symlink};

    use super::*;

    /// A lane with two jobs, each of which has the file `report` in its `out/`.
    fn lane() -> (tempfile::TempDir, [PathBuf; 2]) {
        let lane = tempfile::tempdir().unwrap();
        let outs = ["ext-1", "ext-2"].map(|id| {
            let out = lane.path().join("jobs").join(id).join("out");
            fs::create_dir_all(&out).unwrap();
            fs::write(out.join("report"), id).unwrap();
            out
        });
        (lane, outs)
    }

    fn lent(out: &Path) -> StableOutDir {
        StableOutDir::new(out, "tag").unwrap()
    }

    fn report(out: &Path) -> Option<String> {
        fs::read_to_string(out.join("report")).ok()
    }

    #[test]
    fn each_job_has_the_path_in_turn() {
        let (_lane, [first, second]) = lane();
        let mut stable = lent(&first);
        assert_eq!(report(stable.path()).unwrap(), "ext-1");
        stable.end_turn();
        assert!(stable.is_free());
        stable.begin_turn(&second).unwrap();
        assert_eq!([stable.path(), &first].map(|it| report(it).unwrap()), ["ext-2", "ext-1"]);
        drop(stable);
        assert!(!second.is_symlink() && report(&second).is_some());
    }

    #[test]
    fn a_crash_leaves_a_job_its_files_whichever_job_is_next() {
        for next in [0, 1] {
            let (_lane, outs) = lane();
            forget(lent(&outs[0]));
            let stable = lent(&outs[next]);
            assert_eq!(outs.each_ref().map(|it| report(it).unwrap()), ["ext-1", "ext-2"]);
            drop(stable);
            StableOutDir::restore_job_out_dir(&outs[0]);
            assert!(outs.iter().all(|it| !it.is_symlink() && report(it).is_some()));
        }
    }

    #[test]
    fn no_link_of_a_worker_is_followed_or_given_back() {
        for (link, target) in [(".out/tag", "../jobs/ext-1/out"), (".out", "jobs/ext-1/out")] {
            let (lane, [other, own]) = lane();
            let mut stable = lent(&own);
            fs::rename(lane.path().join(link), lane.path().join("moved")).unwrap();
            symlink(target, lane.path().join(link)).unwrap();
            stable.end_turn();
            assert!(!stable.is_free() && !own.is_symlink());
            assert_eq!(report(&own), None);
            let _next = lent(&own);
            assert_eq!(paths::entries(&other).collect::<Vec<_>>(), [other.join("report")]);
        }
        let (_lane, [other, own]) = lane();
        fs::remove_dir_all(&own).unwrap();
        symlink("../../.out/../jobs/ext-1/out", &own).unwrap();
        StableOutDir::restore_job_out_dir(&own);
        assert_eq!(report(&other).unwrap(), "ext-1");
    }

    #[test]
    fn an_earlier_keeper_leaves_the_path_to_its_successor() {
        let (_lane, [first, second]) = lane();
        fs::remove_file(second.join("report")).unwrap();
        let mut earlier = lent(&first);
        earlier.end_turn();
        let _later = lent(&second);
        drop(earlier);
        assert!(second.is_dir());
    }
}
