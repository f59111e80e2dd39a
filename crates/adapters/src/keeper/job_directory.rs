//! `jobs/<id>/` in a lane's directory. Workers can write there, so no link in it is trusted.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use laneway_core::{
    base::{layout, limits},
    job::PACKET_FILE,
    model::AttemptEnd,
    ports::keeper_protocol::Attempt,
};

use crate::drivers::is_placeholder;

const ARTIFACT_DEPTH: usize = 6;

/// Makes the attempt's `out/`, and saves its prompt beside that.
pub(crate) fn prepare(Attempt { turn, packet, .. }: &Attempt) -> io::Result<()> {
    let (lane, prompt) = open_lane(&turn.out_dir, &turn.prompt_file)?;
    if let Some(packet) = packet {
        create(&lane, &prompt.with_file_name(PACKET_FILE))?.write_all(packet.as_bytes())?;
    }
    create(&lane, prompt)?.write_all(turn.prompt.as_bytes())
}

/// An empty file at `path`, in or below the job directory that holds `out_dir`.
pub(crate) fn create_beside(out_dir: &Path, path: &Path) -> io::Result<File> {
    let (lane, name) = open_lane(out_dir, path)?;
    lane.create_dir_all(name.parent().unwrap_or(name))?;
    create(&lane, name)
}

/// The regular file called `name` beside `out_dir`, to read and write. It is made if need be.
pub(super) fn open_beside(out_dir: &Path, name: &Path) -> io::Result<File> {
    let path = out_dir.with_file_name(name);
    let (lane, name) = open_lane(out_dir, &path)?;
    if lane.symlink_metadata(name).is_ok_and(|file| !file.is_file()) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    Ok(lane.open_with(name, OpenOptions::new().read(true).write(true).create(true))?.into_std())
}

/// An empty file called `name` in `out_dir`. No name leads out of that.
pub(crate) fn create_artifact(out_dir: &Path, name: &Path) -> io::Result<File> {
    let out = open_out(out_dir)?;
    out.create_dir_all(name.parent().unwrap_or(name))?;
    create(&out, name)
}

/// The file called `name` in `out_dir`.
pub(crate) fn open_artifact(out_dir: &Path, name: &Path) -> io::Result<File> {
    let out = open_out(out_dir)?;
    // Opening a pipe would wait for its other end.
    if !out.metadata(name)?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    Ok(out.open(name)?.into_std())
}

fn open_out(out_dir: &Path) -> io::Result<Dir> {
    let (lane, name) = open_lane(out_dir, out_dir)?;
    lane.open_dir(name)
}

/// The lane's directory that holds `out_dir`, and the name of `path` in it. Both directories are made if need be.
fn open_lane<'a>(out_dir: &Path, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
    let top = layout::lane_of_out_dir(out_dir).ok_or(io::ErrorKind::InvalidInput)?;
    let open = || Dir::open_ambient_dir(top, ambient_authority());
    let lane = open().or_else(|_| std::fs::create_dir_all(top).and_then(|()| open()))?;
    lane.create_dir_all(out_dir.strip_prefix(top).map_err(io::Error::other)?)?;
    Ok((lane, path.strip_prefix(top).map_err(io::Error::other)?))
}

/// Makes an empty file. It replaces whatever has the name, instead of writing through it.
fn create(directory: &Dir, name: &Path) -> io::Result<File> {
    let create = || directory.open_with(name, OpenOptions::new().write(true).create_new(true));
    Ok(create().or_else(|_| directory.remove_file(name).and_then(|()| create()))?.into_std())
}

/// Puts the regular files in `out_dir` on `end`.
pub(super) fn list_artifacts(out_dir: &Path, end: &mut AttemptEnd) {
    let is_artifact = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file()
            && !entry.path().strip_prefix(out_dir).is_ok_and(|it| is_placeholder(out_dir, it))
    };
    let walk =
        walkdir::WalkDir::new(out_dir).follow_root_links(false).max_depth(ARTIFACT_DEPTH).sort_by_file_name();
    let mut files = walk.into_iter().flatten().filter(is_artifact);
    let paths = files.by_ref().take(limits::LISTED_FILES);
    end.artifacts = paths.map(|entry| entry.path().to_string_lossy().into_owned().into()).collect();
    if files.next().is_some() {
        let text =
            format!("only the first {} files in {} are listed", limits::LISTED_FILES, out_dir.display());
        end.summary.warn(&text);
    }
}
