//! Which sessions get the tools, and which jobs each of them reads. A person reads every job.

use std::path::{Path, PathBuf};

use crate::{
    Job,
    base::Session,
    model::{Scope, ScopeMode},
};

/// A session that the config's scope includes, with what decides the jobs that it reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReadScope {
    session: String,
    workspace: PathBuf,
    /// Whether the directories below its workspace are parts of it.
    includes_subdirs: bool,
    /// The excluded workspaces that the session is not inside of, as [`comparable`] gives them.
    excluded: Vec<PathBuf>,
}

impl ReadScope {
    /// Gives `None` for a session that `scope` leaves out. `locate` finds the real path of a directory as the config or a
    /// shell would name it.
    pub fn new(scope: &Scope, session: &Session, locate: impl Fn(&str) -> Option<PathBuf>) -> Option<Self> {
        let scope = match scope.mode {
            ScopeMode::Off => return None,
            ScopeMode::Global => &Scope::default(),
            ScopeMode::PerSession => scope,
        };
        let spellings = scope.exclude_workspaces.iter().flat_map(|name| [Some(name.into()), locate(name)]);
        let mut excluded: Vec<_> = spellings.flatten().map(|path| comparable(&path)).collect();
        let own = comparable(&session.workspace);
        if excluded.contains(&own)
            || scope.exclude_session_ids.contains(&session.id)
            || session.preset.as_ref().is_some_and(|preset| scope.exclude_presets.contains(preset))
        {
            return None;
        }
        excluded.retain(|path| !own.starts_with(path));
        // Desktop programs start sessions in the user's home, which holds every project and is none.
        let includes_subdirs = !locate("~").is_some_and(|home| home.starts_with(&session.workspace));
        let Session { id, workspace, .. } = session.clone();
        Some(Self { session: id, workspace, includes_subdirs, excluded })
    }

    /// Whether the session reads `job`: one that it submitted, one of its workspace, or one that belongs to no project.
    pub fn reads(&self, job: &Job) -> bool {
        self.reads_from(job.spec().owner.as_deref(), &job.related_dirs())
    }

    /// Whether the session reads a job with this owner and these [`Job::related_dirs`].
    pub(crate) fn reads_from(&self, owner: Option<&str>, related_dirs: &[PathBuf]) -> bool {
        let is_here = |place: &PathBuf| {
            *place == self.workspace || (self.includes_subdirs && place.starts_with(&self.workspace))
        };
        let is_excluded =
            |place: &PathBuf| self.excluded.iter().any(|path| comparable(place).starts_with(path));
        owner == Some(&self.session)
            || related_dirs.is_empty()
            || (related_dirs.iter().any(is_here) && !related_dirs.iter().any(is_excluded))
    }
}

/// `path`, in a form in which letter case and the direction of slashes do not count.
fn comparable(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('\\', "/").to_lowercase().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reader(workspace: &str, excluded: &[&str]) -> Option<ReadScope> {
        let exclude_workspaces = excluded.iter().map(|&name| name.into()).collect();
        let session = Session { id: "mine".into(), workspace: workspace.into(), ..Session::default() };
        let locate = |name: &str| Some(name.replace('~', "/home/me").into());
        ReadScope::new(&Scope { exclude_workspaces, ..Scope::default() }, &session, locate)
    }

    #[test]
    fn an_excluded_workspace_is_known_however_it_is_spelled() {
        for name in ["/home/me/shop", "/HOME/me/shop/", "\\home\\me\\shop", "~/shop"] {
            assert_eq!(reader("/home/me/shop", &[name]), None, "{name}");
        }
        assert!(reader("/home/me/shop", &["/home/me/sho", "/home/me", "/home/me/shop/web"]).is_some());
    }

    #[test]
    fn a_session_reads_its_own_jobs_its_workspace_s_and_those_of_no_project() {
        let cases: [(&str, &[&str], &[&str], bool); 10] = [
            ("/src/shop", &[], &[], true),
            ("/src/shop", &[], &["/src/shop/web"], true),
            ("/src/shop", &[], &["/src/bank", "/src/shop"], true),
            ("/src/shop", &[], &["/src/shopping"], false),
            ("/src/shop", &[], &["/src"], false),
            ("/src/shop", &["/src"], &["/src/shop"], true),
            ("/src", &["/src/Bank"], &["/src/bank/keys"], false),
            ("/src/shop", &["/src/bank"], &["/src/bank", "/src/shop"], false),
            ("/home/me", &[], &["/home/me/shop"], false),
            ("/home/me", &[], &["/home/me"], true),
        ];
        for (workspace, excluded, dirs, expected) in cases {
            let reader = reader(workspace, excluded).unwrap();
            let dirs: Vec<_> = dirs.iter().map(PathBuf::from).collect();
            assert_eq!(reader.reads_from(Some("other"), &dirs), expected, "{reader:?} {dirs:?}");
            assert!(reader.reads_from(Some("mine"), &dirs));
        }
    }
}
