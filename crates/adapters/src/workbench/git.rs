//! Runs git on files that workers have written, with an index of its own so that the user's is never touched.
//!
//! A repository's config can name commands, and a confined model may have written it. So hooks are off, no
//! `.git` in a worktree is believed, and git is fenced in to the repository wherever the system can do that.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use laneway_core::{Authority, Error, environment::Vars, limits, text, worktree::Snapshot};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::{fence::Fence, home::Home, os};

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    // What a sparse checkout leaves out would pass for deleted, and would not be written.
    "core.sparseCheckout=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "gc.auto=0",
];
/// Only a filter that hangs takes this long.
const PATIENCE: Duration = Duration::from_mins(15);

/// Git, for one directory of files.
pub(super) struct Git {
    files: PathBuf,
    git_dir: Option<PathBuf>,
    scratch: TempDir,
    fence: Fence,
    env: Vars,
}

/// What a command printed, and whether it answered yes (0) or no (1).
pub(super) struct Printed {
    pub bytes: Vec<u8>,
    pub is_yes: bool,
    stderr: String,
}

impl Git {
    /// For questions about the checkout at `root`, which run nothing that a config names.
    pub fn asking(root: &Path, env: &Vars) -> Result<Self, Error> {
        // Whoever calls from a hook has variables that would point git elsewhere.
        let is_kept = |name: &str| {
            !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG_") || name == "GIT_EXEC_PATH"
        };
        let env = env.without_secrets().0.into_iter().filter(|(name, _)| is_kept(name)).collect();
        let scratch = tempfile::Builder::new().prefix("laneway-git-").tempdir();
        let scratch = scratch.map_err(Error::io("make a directory in", &std::env::temp_dir()))?;
        Ok(Self { files: root.to_owned(), git_dir: None, scratch, fence: Fence::default(), env })
    }

    /// For work on `files`, which are a checkout of the repository of `base`. It can write to `writable` too.
    pub fn on(
        files: &Path,
        writable: &Path,
        base: &Snapshot,
        home: &Home,
        env: &Vars,
    ) -> Result<Self, Error> {
        if !files.exists() {
            return Err(Error::Git { path: files.to_owned(), reason: "that directory is gone".into() });
        }
        let git_dir = if files == base.root { &base.git_dir } else { &base.common_dir };
        let mut git = Self { git_dir: Some(git_dir.clone()), ..Self::asking(files, env)? };
        if Fence::is_available() {
            let also = [base.common_dir.clone(), git.scratch.path().to_owned()];
            git.fence = Fence::new(Authority::Workspace, writable, &also, home.guarded(), &git.env)?;
        }
        Ok(git)
    }

    /// A command that uses the private index.
    pub fn command<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = self.plain(args);
        command.env("GIT_INDEX_FILE", self.index());
        if self.git_dir.is_some() {
            command.env("GIT_WORK_TREE", &self.files);
        }
        command
    }

    /// A command that names the repository and nothing else.
    pub fn plain<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = os::command("git".as_ref(), &self.env);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args).current_dir(&self.files);
        command.envs(self.git_dir.iter().map(|path| ("GIT_DIR", path)));
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Laneway")
                .env(format!("GIT_{role}_EMAIL"), "laneway@localhost");
        }
        command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The output of a command that must succeed, without its last line break.
    pub async fn line(&self, args: &[&str]) -> Result<String, Error> {
        let bytes = self.bytes(self.command(args), &[]).await?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into_owned())
    }

    /// The output of a command that must succeed.
    pub async fn bytes(&self, command: Command, input: &[u8]) -> Result<Vec<u8>, Error> {
        let printed = self.run(command, input, usize::MAX).await?;
        if printed.is_yes { Ok(printed.bytes) } else { Err(self.failed(printed.stderr)) }
    }

    /// The commit that `name` stands for, if any.
    pub async fn resolve(&self, name: &str) -> Result<Option<String>, Error> {
        let printed =
            self.run(self.command(["rev-parse", "--quiet", "--verify", name]), &[], usize::MAX).await?;
        Ok(printed.is_yes.then(|| String::from_utf8_lossy(&printed.bytes).trim().to_owned()))
    }

    /// Runs a command, or as much of it as prints `limit` bytes.
    pub async fn run(&self, command: Command, input: &[u8], limit: usize) -> Result<Printed, Error> {
        let spawned = self.fence.spawn(command);
        let mut git = spawned.map_err(|error| {
            self.failed(format!("it cannot be started ({error}); install git 2.38 or later"))
        })?;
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
        let ended = tokio::time::timeout(PATIENCE, all).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        let (bytes, complaint, status) = ended.map_err(|error| self.failed(error))?;
        let stderr = text::one_line(
            text::tail(&String::from_utf8_lossy(&complaint), limits::ERROR_BYTES),
            limits::ERROR_BYTES,
        );
        match status.code() {
            Some(1) => Ok(Printed { bytes, is_yes: false, stderr }),
            _ if status.success() || bytes.len() == limit => Ok(Printed { bytes, is_yes: true, stderr }),
            _ => Err(self.failed(format!("{stderr} ({status})"))),
        }
    }

    /// Starts the private index as a copy of the checkout's, which spares reading the unchanged files.
    pub async fn copy_index(&self, git_dir: &Path) -> Result<(), Error> {
        let original = git_dir.join("index");
        if !original.exists() {
            return Ok(());
        }
        let copy = || {
            // Git trusts an entry only if it is older than its index, so the copy must not look any newer.
            let written = original.metadata()?.modified()?;
            fs::copy(&original, self.index())?;
            File::options().write(true).open(self.index())?.set_modified(written)
        };
        copy().map_err(Error::io("copy", &original))?;

        // A file that git has been told not to look at is part of the checkout all the same.
        let entries = self.bytes(self.command(["ls-files", "-z", "-v"]), &[]).await?;
        let hidden = fields(&entries)
            .filter(|entry| matches!(entry[0], b'S' | b's' | b'h'))
            .filter_map(|entry| entry.get(2..));
        let present = hidden.filter(|name| self.files.join(lossy(name)).exists());
        let names: Vec<_> = present.flat_map(|name| [name, b"\0"].concat()).collect();
        for flag in ["--no-skip-worktree", "--no-assume-unchanged"].into_iter().filter(|_| !names.is_empty())
        {
            self.bytes(self.command(["update-index", flag, "-z", "--stdin"]), &names).await?;
        }
        Ok(())
    }

    /// Notes which files are as the private index has them, so that they are not read again.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.line(&["update-index", "-q", "--ignore-missing", "--refresh"]).await.map(drop)
    }

    /// Brings the private index up to date with the files that are not ignored, and gives its tree. `git add`
    /// would also run git inside each submodule, on whatever config a worker has put there.
    pub async fn stage(&self) -> Result<String, Error> {
        for which in [&["--others", "--exclude-standard"][..], &["--modified"]] {
            let names = self.bytes(self.command(["ls-files", "-z"].iter().chain(which)), &[]).await?;
            if !names.is_empty() {
                let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
                self.bytes(self.command(update), &names).await?;
            }
        }
        self.line(&["write-tree"]).await
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String, Error> {
        self.line(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// A commit of `tree`, on no branch.
    pub async fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String, Error> {
        let parent = parent.into_iter().flat_map(|parent| ["-p", parent]);
        let args: Vec<_> =
            ["commit-tree", "--no-gpg-sign", "-m", message, tree].into_iter().chain(parent).collect();
        self.line(&args).await
    }

    pub fn failed(&self, reason: impl ToString) -> Error {
        Error::Git { path: self.files.clone(), reason: reason.to_string() }
    }

    /// A directory that goes when this does.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn index(&self) -> PathBuf {
        self.scratch().join("index")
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

pub(super) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
