//! Runs git on files that workers have written, with an index of its own so that the user's is never touched.
//!
//! A repository's config can name commands, and a confined model may have written it. So hooks are off, no
//! `.git` in a worktree is believed, and git is confined to the repository wherever the system can do that.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use laneway_core::{
    Authority, Error, Result,
    base::{layout, limits::ERROR_BYTES, text},
    model::{Project, Vars, environment::SSH_AGENT},
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    time::timeout,
};

use super::{checkout::Checkout, ref_files};
use crate::{
    home::Home,
    os,
    os_sandbox::{OsSandbox, SandboxAccess},
    paths,
};

const SETTINGS: [&str; 10] = [
    // A job's record names commits, and a branch is moved to them. A power cut must not leave them empty files.
    "core.fsync=loose-object,reference",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    // What a sparse checkout leaves out would pass for deleted, and would not be written.
    "core.sparseCheckout=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "worktree.useRelativePaths=false",
];
/// The variables of git's that pass. Whoever calls from a hook has others, which would point it elsewhere.
const KEPT_GIT_VARS: [&str; 7] =
    ["GIT_ASKPASS", "GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_LFS_", "GIT_PROXY_", "GIT_SSH", "GIT_SSL_"];
/// The directory, among a project's private objects, of copies of objects that its repository has too.
pub(super) const OBJECT_COPIES: &str = "copies";
/// Only a filter that hangs takes this long.
const TIME_LIMIT: Duration = Duration::from_mins(15);

/// Runs git for one directory of files.
pub(super) struct Git {
    /// Git's whole path. To look for it on the way, the system would have to copy this process first.
    program: PathBuf,
    /// The directory that git works on.
    pub work_tree: PathBuf,
    git_dir: Option<PathBuf>,
    common_dir: Option<PathBuf>,
    /// Holds the private index.
    pub scratch: TempDir,
    sandbox: OsSandbox,
    env: Vars,
    /// Whether other programs will read its index. Some insist on a checksum, which takes long to work out.
    pub is_index_shared: bool,
}

/// What a command printed, and whether it answered yes (0) or no (1).
pub(super) struct GitOutput {
    pub bytes: Vec<u8>,
    pub succeeded: bool,
    stderr: String,
}

/// The result of a merge, in which each of the `conflicts` has conflict markers.
pub(super) struct Merge {
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Git {
    /// A git for questions about the checkout at `root`, which run nothing that a config names.
    pub fn for_queries(root: &Path, env: &Vars) -> Result<Self> {
        let is_kept =
            |name: &str| !name.starts_with("GIT_") || KEPT_GIT_VARS.iter().any(|kept| name.starts_with(kept));
        let plain = env.without_secrets().0.into_iter().filter(|(name, _)| is_kept(name));
        let env: Vars =
            plain.chain(env.get(SSH_AGENT).map(|socket| (SSH_AGENT.into(), socket.into()))).collect();
        let scratch = tempfile::Builder::new().prefix("laneway-git-").tempdir();
        let scratch = scratch.map_err(Error::io("make a directory in", &std::env::temp_dir()))?;
        let program = paths::on_path("git".as_ref(), &env).unwrap_or_else(|| "git".into());
        let (work_tree, sandbox) = (root.to_owned(), OsSandbox::default());
        let (git_dir, common_dir) = (None, None);
        Ok(Self { program, work_tree, git_dir, common_dir, scratch, sandbox, env, is_index_shared: false })
    }

    /// A git for work on `work_tree`, which is `checkout` or a copy of it. Git can write to it and to the repository.
    pub fn on(work_tree: &Path, checkout: &Checkout, home: &Home, env: &Vars) -> Result<Self> {
        Self::confined(work_tree, work_tree, checkout, home, env)
    }

    /// A git for work on the repository of `checkout`. Git can write to nothing else.
    pub fn in_repository(checkout: &Checkout, home: &Home, env: &Vars) -> Result<Self> {
        Self::on(&checkout.common_dir, checkout, home, env)
    }

    /// A git for work on `checkout` itself that leaves nothing in its repository: new objects go to the project's
    /// store.
    pub fn on_checkout(project: &Project, checkout: &Checkout, home: &Home, env: &Vars) -> Result<Self> {
        let objects = &project.data_dir.join(layout::OBJECTS);
        let (list, shared) = (objects.join("info/alternates"), checkout.common_dir.join("objects"));
        let line = [shared.as_os_str().as_encoded_bytes(), b"\n", OBJECT_COPIES.as_bytes(), b"\n"].concat();
        if !fs::read(&list).is_ok_and(|listed| listed == line) {
            let made =
                ["info", OBJECT_COPIES].iter().try_for_each(|name| fs::create_dir_all(objects.join(name)));
            made.and_then(|()| fs::write(&list, line)).map_err(Error::io("write", &list))?;
        }
        let mut git = Self::confined(&checkout.root, objects, checkout, home, env)?;
        git.env.0.insert("GIT_OBJECT_DIRECTORY".into(), objects.to_string_lossy().into_owned());
        Ok(git)
    }

    fn confined(top: &Path, writable: &Path, checkout: &Checkout, home: &Home, env: &Vars) -> Result<Self> {
        if !top.exists() {
            return Err(Error::Git { path: top.to_owned(), reason: "that directory is gone".into() });
        }
        // A filter may keep its key in the checkout's own git directory.
        let git_dir = if checkout.git_dir.exists() { &checkout.git_dir } else { &checkout.common_dir };
        let (git_dir, common_dir) = (Some(git_dir.clone()), Some(checkout.common_dir.clone()));
        let mut git = Self { git_dir, common_dir, ..Self::for_queries(top, env)? };
        if OsSandbox::is_available() {
            let also = [writable.to_owned(), checkout.common_dir.clone(), git.scratch.path().to_owned()];
            let access = SandboxAccess::new(Authority::Workspace, top, &also, home.outermost_home());
            git.sandbox = OsSandbox::new(&access, &git.env)?;
        }
        Ok(git)
    }

    /// A command that uses the private index.
    pub fn command<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = self.without_index(args);
        command.env("GIT_INDEX_FILE", self.index());
        if self.git_dir.is_some() {
            command.env("GIT_WORK_TREE", &self.work_tree);
        }
        command
    }

    /// A command that names the repository and nothing else.
    pub fn without_index<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = os::command(&self.program, &self.env);
        command.args(["-c", &format!("index.skipHash={}", !self.is_index_shared)]);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .current_dir(&self.work_tree);
        command.envs(self.git_dir.iter().map(|path| ("GIT_DIR", path)));
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Laneway");
            command.env(format!("GIT_{role}_EMAIL"), "laneway@localhost");
        }
        command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The output of a command that must succeed, without its last line break.
    pub async fn line(&self, args: &[&str]) -> Result<String> {
        let bytes = self.bytes(self.command(args), &[]).await?;
        Ok(lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)))
    }

    /// The output of a command that must succeed.
    pub async fn bytes(&self, command: Command, input: &[u8]) -> Result<Vec<u8>> {
        let printed = self.run(command, input, usize::MAX).await?;
        if printed.succeeded { Ok(printed.bytes) } else { Err(self.failed(printed.stderr)) }
    }

    /// Runs a command that answers yes or no.
    pub async fn ask<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Result<GitOutput> {
        self.run(self.command(args), &[], usize::MAX).await
    }

    /// The commit that `name` stands for, if any.
    pub async fn resolve(&self, name: &str) -> Result<Option<String>> {
        if let Some(Ok(found)) = self.common_dir.as_ref().map(|it| ref_files::read(it, name)) {
            return Ok(found);
        }
        let printed = self.ask(["rev-parse", "--quiet", "--verify", name]).await?;
        Ok(printed.succeeded.then(|| String::from_utf8_lossy(&printed.bytes).trim().to_owned()))
    }

    /// Runs a command, or as much of it as prints `limit` bytes.
    pub async fn run(&self, command: Command, input: &[u8], limit: usize) -> Result<GitOutput> {
        let missing =
            |error| self.failed(format!("it cannot be started ({error}); install git 2.38 or later"));
        let mut git = self.sandbox.spawn(command).map_err(missing)?;
        let (stdin, stdout, stderr) = git.take_pipes();
        let write = async {
            // If it stops reading, its exit says why.
            let _ = stdin?.write_all(input).await;
            Some(())
        };
        let all = async {
            let (_, bytes, complaint) = tokio::join!(write, read(stdout, limit), read(stderr, usize::MAX));
            Ok::<_, io::Error>((bytes?, complaint?, git.wait().await?))
        };
        let ended = timeout(TIME_LIMIT, all).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        let (bytes, complaint, status) = ended.map_err(|error| self.failed(error))?;
        let stderr = text::one_line(text::tail(&lossy(&complaint), ERROR_BYTES), ERROR_BYTES);
        match status.code() {
            Some(1) => Ok(GitOutput { bytes, succeeded: false, stderr }),
            _ if status.success() || bytes.len() == limit => Ok(GitOutput { bytes, succeeded: true, stderr }),
            _ => Err(self.failed(format!("{stderr} ({status})"))),
        }
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.line(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// The files that differ between two trees or commits, in a way that `options` let through.
    pub async fn changed_files(&self, from: &str, to: &str, options: &[&str]) -> Result<Vec<PathBuf>> {
        let args = [&["diff-tree", "-r", "-z", "--name-only"], options, &[from, to]].concat();
        Ok(fields(&self.bytes(self.command(args), &[]).await?).map(os::files::path_of).collect())
    }

    /// A commit of `tree`, on no branch.
    pub async fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        let mut command = self.command(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        match parent {
            Some(parent) => command.args(["-p", parent]),
            // Without a history, the same tree always makes the same commit.
            None => command.env("GIT_AUTHOR_DATE", "@0 +0000").env("GIT_COMMITTER_DATE", "@0 +0000"),
        };
        Ok(lossy(self.bytes(command, &[]).await?.trim_ascii_end()))
    }

    /// Merges what `theirs` changes in `base` into `ours`. Each is a tree or a commit.
    pub async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merge> {
        let on_base = async |side: &str, base| {
            self.commit(&format!("{side}^{{tree}}"), base, "A side of a merge").await
        };
        // Git before 2.40 finds the base of a merge by itself only.
        let base = on_base(base, None).await?;
        let (ours, theirs) = tokio::try_join!(on_base(ours, Some(&base)), on_base(theirs, Some(&base)))?;
        let merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, &theirs];
        let merged = self.ask(merge).await?;
        let mut printed = fields(&merged.bytes).map(lossy);
        let tree = printed.next().ok_or_else(|| self.failed(&merged.stderr))?;
        let conflicts: Vec<_> = printed.collect();
        if !merged.succeeded && conflicts.is_empty() {
            return Err(self.failed("the two sides rename a directory in ways that it cannot merge"));
        }
        Ok(Merge { tree, conflicts })
    }

    pub fn failed(&self, reason: impl ToString) -> Error {
        Error::Git { path: self.work_tree.clone(), reason: reason.to_string() }
    }

    pub fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit as u64).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// The fields of an output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// `names`, as a command takes them with `-z --stdin`.
pub(super) fn nul_terminated<P: AsRef<Path>>(names: impl IntoIterator<Item = P>) -> Vec<u8> {
    let terminated = |name: P| [name.as_ref().as_os_str().as_encoded_bytes(), b"\0"].concat();
    names.into_iter().flat_map(terminated).collect()
}

/// Whether `name` is the whole id of an object.
pub(super) fn is_object(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
