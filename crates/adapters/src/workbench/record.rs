//! Reads what a worker has done in its worktree, and makes a commit and a patch of it.

use std::{collections::BTreeSet, path::Path};

use cap_std::{ambient_authority, fs::Dir};
use laneway_core::{
    Error,
    environment::Vars,
    limits,
    text::listed,
    worktree::{Capture, Worktree},
};

use super::{
    git::{Git, fields, lossy},
    is_cache,
    worktree::Mark,
};
use crate::home::Home;

/// How many of the paths that are in no diff a warning names.
const NAMED: usize = 10;

/// A worktree's files, as git's objects.
pub(crate) struct Survey<'a> {
    git: Git,
    worktree: &'a Worktree,
    tree: String,
    /// What no tree holds, and no tool makes again: ignored files, other repositories, and files in submodules.
    strays: BTreeSet<String>,
}

/// A worktree, as it was found.
pub(crate) struct Recording {
    pub capture: Capture,
    pub diff: String,
    pub warnings: Vec<String>,
}

impl<'a> Survey<'a> {
    pub(super) async fn take(home: &Home, worktree: &'a Worktree, env: &Vars) -> Result<Self, Error> {
        let Worktree { path, base, .. } = worktree;
        if dunce::canonicalize(path).map_err(Error::io("open", path))? != *path {
            return Err(Error::io("open", path)("it has become a link to another place"));
        }
        let git = Git::on(path, path, base, home, env)?;
        git.line(&["read-tree", &base.commit]).await?;
        git.refresh().await?;
        let tree = git.stage().await?;
        let mut survey = Self { git, worktree, tree, strays: BTreeSet::new() };
        let (others, submodules) = tokio::try_join!(survey.others(), survey.filled_submodules())?;
        survey.strays = others.into_iter().chain(submodules).collect();
        Ok(survey)
    }

    /// Whether it holds anything that has not been recorded.
    pub(super) async fn is_dirty(&self) -> Result<bool, Error> {
        let known = self.git.tree_of(&Mark::Here.read(&self.git, self.worktree).await?).await?;
        Ok(known != self.tree || !self.strays.is_empty())
    }

    /// Changes the files as from one commit to another, keeping other edits.
    pub(super) async fn switch(&self, from: &str, to: &str) -> Result<(), Error> {
        self.git.line(&["read-tree", "-m", "-u", from, to]).await.map(drop)
    }

    /// Looks again after the checks. What they added is not the worker's, and is deleted. What they changed, as a
    /// formatter does, is part of what they judged, and stays.
    pub(crate) async fn tidy(&mut self) -> Result<(), Error> {
        let top = &self.worktree.path;
        let files = Dir::open_ambient_dir(top, ambient_authority()).map_err(Error::io("open", top))?;
        for name in self.others().await?.iter().filter(|name| !self.strays.contains(*name)) {
            // One that stays will be in the diff, for all to see.
            let _ = if name.ends_with('/') { files.remove_dir_all(name) } else { files.remove_file(name) };
        }
        self.tree = self.git.stage().await?;
        Ok(())
    }

    pub(crate) async fn record(self) -> Result<Recording, Error> {
        let mut recording = record(&self.git, self.worktree, &self.tree).await?;
        Mark::Here.set(&self.git, self.worktree, &recording.capture.commit).await?;
        if !self.strays.is_empty() {
            let names = listed(self.strays.iter().take(NAMED));
            recording.warnings.push(format!(
                "not in the diff, since git ignores them or they are another repository's: {names}"
            ));
        }
        Ok(recording)
    }

    /// What is not in the index, less ignored caches and what is empty. A directory ends in a slash.
    async fn others(&self) -> Result<Vec<String>, Error> {
        let list = async |which: &[&str]| {
            let command =
                self.git.command(["ls-files", "-z", "--others", "--exclude-standard"].iter().chain(which));
            Ok::<_, Error>(fields(&self.git.bytes(command, &[]).await?).map(lossy).collect::<Vec<_>>())
        };
        let (plain, ignored) = tokio::try_join!(list(&[]), list(&["--ignored", "--directory"]))?;
        let has_work = |name: &String| {
            let walk =
                walkdir::WalkDir::new(self.worktree.path.join(name)).follow_root_links(false).into_iter();
            let mut files = walk.filter_entry(|entry| !is_cache(entry.path())).flatten();
            files.any(|entry| entry.metadata().is_ok_and(|it| it.is_file() && it.len() > 0))
        };
        Ok(plain.into_iter().chain(ignored.into_iter().filter(has_work)).collect())
    }

    async fn filled_submodules(&self) -> Result<Vec<String>, Error> {
        let entries =
            self.git.bytes(self.git.command(["ls-tree", "-r", "-d", "-z", &self.tree]), &[]).await?;
        let name = |entry: String| Some(format!("{}/", entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let is_filled = |path: &Path| path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        Ok(fields(&entries)
            .map(lossy)
            .filter_map(name)
            .filter(|name| is_filled(&self.worktree.path.join(name)))
            .collect())
    }
}

/// Makes `tree` the worktree's result.
pub(super) async fn record(git: &Git, worktree: &Worktree, tree: &str) -> Result<Recording, Error> {
    let base = worktree.base.commit.as_str();
    let commit = git.commit(tree, Some(base), &format!("The work of {}", worktree.opener)).await?;
    let compare =
        |format: &'static [&'static str]| [&["diff-tree", "-r", "-M"], format, &[base, &commit]].concat();
    let stat = compare(&["--shortstat"]);
    let ((), summary, names, (diff, is_cut)) = tokio::try_join!(
        Mark::Latest.set(git, worktree, &commit),
        git.line(&stat),
        git.bytes(git.command(compare(&["-z", "--name-status"])), &[]),
        patch(git, compare(&["--patch", "--binary", "--no-ext-diff", "--no-textconv"])),
    )?;
    let mut names = fields(&names).map(lossy);
    let change = || {
        let (status, name) = (names.next()?.chars().next()?, names.next()?);
        Some(if status == 'R' {
            format!("R {name} -> {}", names.next()?)
        } else {
            format!("{status} {name}")
        })
    };
    let files = std::iter::from_fn(change).take(limits::ARTIFACTS).collect();
    let cut = is_cut.then(|| {
        format!("the diff's text is cut at {} MiB; `apply` takes all of it", limits::DIFF_BYTES >> 20)
    });
    let capture = Capture { commit, summary: summary.trim().to_owned(), files };
    Ok(Recording { capture, diff, warnings: cut.into_iter().collect() })
}

/// A patch that is text throughout, and whether it had to be cut.
async fn patch(git: &Git, args: Vec<&str>) -> Result<(String, bool), Error> {
    let read = async |settings: &[&str]| {
        let command = git.command(settings.iter().chain(&args));
        Ok::<_, Error>(git.run(command, &[], limits::DIFF_BYTES).await?.bytes)
    };
    let patch = read(&[]).await?;
    let is_cut = patch.len() == limits::DIFF_BYTES;
    if is_cut || str::from_utf8(&patch).is_ok() {
        return Ok((lossy(&patch), is_cut));
    }
    // A file in another encoding goes in as a binary one, so that the patch still applies.
    let attributes = git.scratch().join("attributes");
    std::fs::write(&attributes, "* -diff\n").map_err(Error::io("write", &attributes))?;
    let binary = read(&["-c", &format!("core.attributesFile={}", attributes.display())]).await?;
    let mut stand_ins = sections(&binary);
    let section = |own| stand_ins.next().filter(|_| str::from_utf8(own).is_err()).unwrap_or(own);
    Ok((sections(&patch).map(section).map(lossy).collect(), binary.len() == limits::DIFF_BYTES))
}

/// A patch, file by file.
fn sections(patch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1).chain([patch.len()]);
    ends.scan(0, |start, end| Some(&patch[std::mem::replace(start, end)..end]))
}
