//! One path at which a warm worker's sandbox finds the `out/` of each of its jobs in turn.
//!
//! Telling a sandbox of another directory takes many times as long as the rest of a turn, and all of the lane's `jobs`
//! is too much to allow. So the job's `out/` is moved to that path for its turn, and a link stands in its place.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use laneway_core::job::layout;

use crate::os;

/// The way from a job's directory to its lane's.
const TO_LANE: &str = "../..";

/// Dropping it gives the last job its `out/` back.
pub struct LastingOut {
    path: PathBuf,
    /// The `out/` that is there now.
    lent_by: Option<PathBuf>,
}

impl LastingOut {
    /// Makes one for the worker with this `tag`, in the lane that has `out`.
    pub fn new(out: &Path, tag: Option<&str>) -> io::Result<Self> {
        let (lane, directory, _) = open_lane(out)?;
        let unique = || uuid::Uuid::new_v4().to_string();
        let name = Path::new(layout::OUT_IN_USE).join(tag.map_or_else(unique, str::to_owned));
        // Only a crash whose job was never asked about leaves anything in it.
        if directory.remove_dir(&name).is_err() {
            let _ = directory.rename(&name, &directory, name.with_extension(unique()));
        }
        directory.create_dir_all(&name)?;
        Ok(Self { path: dunce::canonicalize(lane)?.join(name), lent_by: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn begin_turn(&mut self, out: &Path) -> io::Result<()> {
        let (_, directory, out_name) = open_lane(out)?;
        let name = Path::new(layout::OUT_IN_USE).join(self.path.file_name().unwrap_or_default());
        Self::give_back(out);
        directory.create_dir_all(layout::OUT_IN_USE)?;
        directory.rename(out_name, &directory, &name)?;
        self.lent_by = Some(out.to_owned());
        os::link_in(&directory, &Path::new(TO_LANE).join(&name), out_name)
            .inspect_err(|_| drop(directory.rename(&name, &directory, out_name)))
    }

    pub fn end_turn(&mut self) {
        if let Some(out) = self.lent_by.take() {
            Self::give_back(&out);
            let _ = fs::create_dir(&self.path);
        }
    }

    /// Puts a job's files back at `out`, if that is still a link, as after the death of its keeper.
    pub fn give_back(out: &Path) {
        let Ok(target) = fs::read_link(out) else { return };
        let Some(name) = target.strip_prefix(TO_LANE).ok().filter(|it| it.starts_with(layout::OUT_IN_USE))
        else {
            return;
        };
        let moved = open_lane(out).and_then(|(_, directory, out_name)| {
            directory.remove_file(out_name).and_then(|()| directory.rename(name, &directory, out_name))
        });
        if let Err(error) = moved {
            tracing::warn!(?out, ?target, %error, "a job's artifacts could not be moved back");
        }
    }
}

impl Drop for LastingOut {
    fn drop(&mut self) {
        self.end_turn();
        let _ = fs::remove_dir(&self.path);
    }
}

/// The lane's directory around `out`, a handle that follows no link out of it, and the name of `out` there.
fn open_lane(out: &Path) -> io::Result<(&Path, Dir, &Path)> {
    let lane = layout::lane_around(out).ok_or(io::ErrorKind::InvalidInput)?;
    let name = out.strip_prefix(lane).map_err(io::Error::other)?;
    Ok((lane, Dir::open_ambient_dir(lane, ambient_authority())?, name))
}
