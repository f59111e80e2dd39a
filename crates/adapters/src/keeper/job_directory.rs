//! `jobs/<id>/` in a lane's directory. Workers can write there, so no link in it is trusted.

use std::{
    io::{self, Write},
    path::Path,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use laneway_core::{Event, event::End, job::PACKET_FILE, keeper::Attempt, limits};

const ARTIFACT_DEPTH: usize = 6;

/// Makes the attempt's `out/`, and saves its prompt beside that.
pub(super) fn prepare(attempt: &Attempt) -> io::Result<()> {
    let turn = &attempt.turn;
    let lane_path = turn.out_dir.ancestors().nth(3).ok_or(io::ErrorKind::InvalidInput)?;
    let inside = |path: &'_ Path| path.strip_prefix(lane_path).map(Path::to_owned).map_err(io::Error::other);
    let open_lane = || Dir::open_ambient_dir(lane_path, ambient_authority());
    let lane = open_lane().or_else(|_| std::fs::create_dir_all(lane_path).and_then(|()| open_lane()))?;
    lane.create_dir_all(inside(&turn.out_dir)?)?;

    let packet = attempt.packet.as_ref().map(|packet| (turn.prompt_file.with_file_name(PACKET_FILE), packet));
    for (path, text) in packet.into_iter().chain([(turn.prompt_file.clone(), &turn.prompt)]) {
        let name = inside(&path)?;
        let create = || lane.open_with(&name, OpenOptions::new().write(true).create_new(true));
        create().or_else(|_| lane.remove_file(&name).and_then(|()| create()))?.write_all(text.as_bytes())?;
    }
    Ok(())
}

/// Puts the regular files in `out_dir` on `end`.
pub(super) fn list_artifacts(out_dir: &Path, end: &mut End) {
    let walk =
        walkdir::WalkDir::new(out_dir).follow_root_links(false).max_depth(ARTIFACT_DEPTH).sort_by_file_name();
    let mut files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let paths = files.by_ref().take(limits::ARTIFACTS);
    end.artifacts = paths.map(|entry| entry.path().to_string_lossy().into_owned().into()).collect();
    if files.next().is_some() {
        let text = format!("only the first {} files in {} are listed", limits::ARTIFACTS, out_dir.display());
        end.report.absorb(&Event::Warning { text });
    }
}
