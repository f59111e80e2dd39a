//! The `Files` port: the directories of lanes, jobs and projects, and what a task attaches.

mod attachments;

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use jiff::{fmt::temporal::DateTimeParser, tz::TimeZone};
use laneway_core::{
    AttemptId, Error, JobId, LaneId, Result,
    base::{encoding, layout, limits},
    model::{InlineLimits, Task, Vars},
    ports::Files,
    prompt::Attachments,
    rules::AttachLock,
};

use crate::{attach_locks, home::Home, keeper::ownership, logs::LogFiles, os, paths};

/// This machine's file system. A relative `workspaceRoot` starts at `home`, and its variables come from `env`.
#[derive(derive_more::Constructor)]
pub struct LocalFiles {
    home: Home,
    env: Vars,
}

impl Files for LocalFiles {
    fn directory(&self, path: &Path, base: &Path, env: &Vars) -> Result<PathBuf> {
        with_path(path, base, env, "the working directory", |path| {
            if path.is_dir() { Ok(path) } else { Err(io::ErrorKind::NotADirectory.into()) }
        })
    }

    fn is_lock_taken(&self, lock: AttachLock<'_>) -> bool {
        attach_locks::is_lock_taken(&self.home, lock)
    }

    fn gather(&self, task: &Task, base: &Path, env: &Vars, limits: InlineLimits) -> Result<Attachments> {
        attachments::gather(task, base, env, limits)
    }

    fn read_plan(&self, path: &Path, base: &Path, env: &Vars) -> Result<(PathBuf, String)> {
        let (role, limit) = ("a plan", limits::PLAN_BYTES as u64);
        let ((file, size), path) =
            with_path(path, base, env, role, |path| Ok((attachments::open(&path)?, path)))?;
        Error::check_bytes(path.display(), size, limit, "put long material in files, and name those")?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes).map_err(Error::io("read", &path))?;
        match encoding::decode(&bytes) {
            Some(text) => Ok((path, text.into_owned())),
            None => Err(Error::Usage(format!("{} is not text; save the plan as UTF-8", path.display()))),
        }
    }

    fn time_zone(&self, name: Option<&str>) -> Result<TimeZone> {
        let Some(name) = name else { return Ok(TimeZone::system()) };
        let unknown =
            |error| Error::Usage(format!("{error}; name a time zone such as Europe/Paris or +02:00"));
        DateTimeParser::new().parse_time_zone(name).map_err(unknown)
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn lane_directory(&self, workspace_root: &str, lane: &LaneId) -> Result<PathBuf> {
        let path = self.home.path().join(paths::expand(workspace_root, &self.env)).join(layout::lane(lane));
        paths::create_real_dir(&path)
            .map_err(Error::io("make the lane's directory (see `workspaceRoot`)", &path))
    }

    fn projects_dir(&self, workspace_root: &str) -> Result<PathBuf> {
        let path = self.home.path().join(paths::expand(workspace_root, &self.env)).join(layout::PROJECT_DIRS);
        // Worktrees hold copies of their projects' ignored files, secrets among them.
        let make = || fs::create_dir_all(&path).and_then(|()| os::make_private(&path));
        let real = dunce::canonicalize(&path).or_else(|_| make().and_then(|()| dunce::canonicalize(&path)));
        real.map_err(Error::io("make the projects' directory (see `workspaceRoot`)", &path))
    }

    fn create_job_dir(&self, lane_directory: &Path, job: JobId) -> Result<Option<PathBuf>> {
        // The store may be an older one than the logs, and a keeper would take that log for this job's.
        if LogFiles::new(&self.home).path(AttemptId { job, number: 1 }).exists() {
            return Ok(None);
        }
        let name = layout::job(job);
        // Workers can write here, so no link of theirs may lead us out.
        let made = Dir::open_ambient_dir(lane_directory, ambient_authority()).and_then(|lane| {
            lane.create_dir(&name).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => lane.create_dir_all(&name),
                _ => Err(error),
            })?;
            lane.write(name.join(ownership::FILE), ownership::first_record(&self.home))
        });
        let path = lane_directory.join(name);
        match made {
            Ok(()) => Ok(Some(path)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() => {
                Ok(None)
            }
            Err(error) => Err(Error::io("make", &path)(error)),
        }
    }

    fn read_artifact(&self, job_directory: &Path, path: &Path) -> Result<Vec<u8>> {
        let open = || {
            let outside = || io::Error::other("it is not a file in the job's directory");
            let lane_path = job_directory.ancestors().nth(2).ok_or_else(outside)?;
            let own_name = job_directory.strip_prefix(lane_path).map_err(|_| outside())?;
            let name = path.strip_prefix(job_directory).map_err(|_| outside())?;
            // The worker could have replaced the job's directory itself by a link.
            let lane = Dir::open_ambient_dir(lane_path, ambient_authority())?;
            let job = lane.open_dir(own_name)?;
            let is_inside = lane.canonicalize(own_name)? == own_name && job.metadata(name)?.is_file();
            if is_inside { job.open(name) } else { Err(outside()) }
        };
        let file = open().map_err(Error::io("read", path))?;
        let size = file.metadata().map_err(Error::io("read", path))?.len();
        Error::check_bytes(path.display(), size, limits::ARTIFACT_BYTES, "open the file itself")?;
        let mut bytes = Vec::new();
        file.take(size).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
        Ok(bytes)
    }
}

/// Finds what a caller means by `path`, and uses it. A name that exists as it is written is not expanded.
fn with_path<T>(
    path: &Path,
    base: &Path,
    env: &Vars,
    role: &'static str,
    action: impl FnOnce(PathBuf) -> io::Result<T>,
) -> Result<T> {
    let literal = base.join(path);
    let path =
        if literal.exists() { literal } else { base.join(paths::expand(&path.to_string_lossy(), env)) };
    let real = dunce::canonicalize(&path).and_then(|real| match real.to_str() {
        Some(_) => Ok(real),
        None => Err(io::Error::other("its name is not UTF-8")),
    });
    real.and_then(action).map_err(|error| Error::Path { path, role, reason: error.to_string() })
}
