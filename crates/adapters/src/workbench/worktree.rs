//! Makes, records and removes a job's worktree.

use std::{
    io,
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use laneway_core::{
    Error,
    environment::Vars,
    limits,
    text::listed,
    worktree::{Capture, Snapshot, Worktree},
};

use super::{
    blocking,
    git::{Git, Staged, fields, lossy},
};
use crate::home::Home;

/// Where a worktree is filled before it gets its name, so that one which has its name is whole.
const DRAFTS: &str = ".new";

/// A worktree, as it was found.
pub(crate) struct Recording {
    pub capture: Capture,
    pub diff: String,
    pub warnings: Vec<String>,
}

pub(super) async fn snapshot(home: &Home, directory: &Path, env: &Vars) -> Result<Option<Snapshot>, Error> {
    // Git's own answer can be set in the repository's config, and would move the fence.
    let is_root = |root: &&Path| {
        // Sandboxes leave an empty `.git` wherever they keep a worker from making one.
        root.join(".git/HEAD").exists()
            || root.join(".git").metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
    };
    let Some(root) = directory.ancestors().find(is_root) else { return Ok(None) };
    let inner = directory.strip_prefix(root).unwrap_or(directory);
    let git = Git::asking(root, env)?;
    let place =
        async |option| git.line(&["rev-parse", "--path-format=absolute", option]).await.map(PathBuf::from);
    let (git_dir, common_dir) = tokio::try_join!(place("--git-dir"), place("--git-common-dir"))?;
    let mut base =
        Snapshot { root: root.into(), inner: inner.into(), git_dir, common_dir, commit: String::new() };

    let git = Git::on(root, root, &base, home, env)?;
    git.copy_index(&base.git_dir)?;
    // Work in an ignored directory would show in no diff.
    let is_ignored =
        git.command(["check-ignore".as_ref(), "--quiet".as_ref(), Path::new(".").join(inner).as_os_str()]);
    if directory != root && git.run(is_ignored, &[], usize::MAX).await?.is_yes {
        return Ok(None);
    }
    let (staged, head, head_tree) =
        tokio::try_join!(git.stage(), git.resolve("HEAD"), git.resolve("HEAD^{tree}"))?;
    base.commit = match head {
        Some(head) if head_tree.as_ref() == Some(&staged.tree) => head,
        head => git.commit(&staged.tree, head.as_deref(), "Uncommitted changes").await?,
    };
    Ok(Some(base))
}

/// Makes a worktree, unless it is there.
pub(super) async fn create(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
    let place = Place::of(worktree)?;
    if !worktree.path.exists() {
        let draft = Path::new(DRAFTS).join(&place.name);
        place.clear(draft.clone()).await?;
        let (git, draft) = (place.git(home, worktree, env)?, place.shelf_path.join(draft));
        let start = git.resolve(&reference(worktree)).await?.unwrap_or_else(|| worktree.base.commit.clone());
        // What a sparse checkout left out would later pass for deleted.
        let mut add = git.plain([
            "-c",
            "core.sparseCheckout=false",
            "worktree",
            "add",
            "--force",
            "--force",
            "--detach",
        ]);
        add.arg(&draft).arg(start);
        git.bytes(add, &[]).await?;
        let mut rename = git.plain(["worktree", "move", "--force"]);
        rename.arg(draft).arg(&worktree.path);
        git.bytes(rename, &[]).await?;
    }
    let cwd = place.name.join(&worktree.base.inner);
    place.shelf.create_dir_all(&cwd).map_err(Error::io("make", &place.shelf_path.join(&cwd)))
}

/// Reads a worktree's files into git.
pub(super) async fn stage(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(Git, Staged), Error> {
    let Worktree { path, base, .. } = worktree;
    if dunce::canonicalize(path).map_err(Error::io("open", path))? != *path {
        return Err(Error::io("open", path)("it has become a link to another place"));
    }
    let git = Git::on(path, path, base, home, env)?;
    git.line(&["-c", "core.sparseCheckout=false", "read-tree", &base.commit]).await?;
    let staged = git.stage().await?;
    Ok((git, staged))
}

pub(super) async fn record(home: &Home, worktree: &Worktree, env: &Vars) -> Result<Recording, Error> {
    let (git, staged) = stage(home, worktree, env).await?;
    record_tree(&git, worktree, staged).await
}

/// Makes a tree the worktree's result.
pub(super) async fn record_tree(
    git: &Git,
    worktree: &Worktree,
    Staged { tree, nested }: Staged,
) -> Result<Recording, Error> {
    let base = worktree.base.commit.as_str();
    let commit = git.commit(&tree, Some(base), &format!("The work of {}", worktree.opener)).await?;
    let compare =
        |format: &'static [&'static str]| [&["diff-tree", "-r", "-M"], format, &[base, &commit]].concat();
    let (pin, stat) = (["update-ref", &reference(worktree), &commit], compare(&["--shortstat"]));
    let (_, summary, names, (diff, is_cut)) = tokio::try_join!(
        // The ref keeps git from collecting the commit.
        git.line(&pin),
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
    let warnings = [
        is_cut.then(|| {
            format!("the diff's text is cut at {} MiB; `apply` takes all of it", limits::DIFF_BYTES >> 20)
        }),
        (!nested.is_empty())
            .then(|| format!("repositories of their own are not in the diff: {}", listed(nested))),
    ];
    let capture = Capture { commit, settled: tree, summary: summary.trim().to_owned(), files };
    Ok(Recording { capture, diff, warnings: warnings.into_iter().flatten().collect() })
}

pub(super) async fn remove(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
    let place = Place::of(worktree)?;
    place.clear(place.name.clone()).await?;
    if worktree.base.git_dir.exists() {
        let git = place.git(home, worktree, env)?;
        let mut forget = git.plain(["worktree", "remove", "--force"]);
        forget.arg(&worktree.path);
        // This fails for one that git has forgotten already, or never knew.
        let _ = git.bytes(forget, &[]).await;
        git.bytes(git.plain(["update-ref", "-d", &reference(worktree)]), &[]).await?;
    }
    Ok(())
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

pub(super) fn reference(worktree: &Worktree) -> String {
    format!("refs/laneway/{}", worktree.name)
}

/// A worktree's name in its lane's `worktrees/`. Workers can write to the lane's directory, so no link is trusted.
struct Place {
    shelf: Dir,
    shelf_path: PathBuf,
    name: PathBuf,
}

impl Place {
    fn of(worktree: &Worktree) -> Result<Self, Error> {
        let open = || {
            let split =
                |path: &Path| path.parent().zip(path.file_name()).map(|(a, b)| (a.to_owned(), b.into()));
            let (shelf_path, name) = split(&worktree.path).ok_or(io::ErrorKind::InvalidInput)?;
            let (lane, shelf): (_, PathBuf) = split(&shelf_path).ok_or(io::ErrorKind::InvalidInput)?;
            std::fs::create_dir_all(&lane)?;
            let lane = Dir::open_ambient_dir(lane, ambient_authority())?;
            lane.create_dir_all(shelf.join(DRAFTS))?;
            Ok::<_, io::Error>(Self { shelf: lane.open_dir(shelf)?, shelf_path, name })
        };
        open().map_err(Error::io("make a place for", &worktree.path))
    }

    fn git(&self, home: &Home, worktree: &Worktree, env: &Vars) -> Result<Git, Error> {
        Git::on(&self.shelf_path, &self.shelf_path, &worktree.base, home, env)
    }

    async fn clear(&self, name: PathBuf) -> Result<(), Error> {
        let (shelf, path) = (self.shelf.try_clone(), self.shelf_path.join(&name));
        blocking(move || match shelf.and_then(|shelf| shelf.remove_dir_all(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io("delete", &path)(error)),
            _ => Ok(()),
        })
        .await
    }
}
