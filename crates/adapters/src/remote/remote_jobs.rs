//! Another machine's jobs on this one: where they are kept, and how their paths and settings become this one's.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
    sync::Arc,
};

use laneway_core::{
    AttemptId, Authority, Entry, Error, Event, Failure, JobId, LaneId, Result,
    base::{layout, paths::join_inner},
    model::{
        AttemptEnd, AttemptSummary, Config, Ending, Environment, Evidence, Product, Project, Vars,
        WorkdirSpec, Worktree,
    },
    ports::{
        Files, LogKind, Logs, Workdirs,
        keeper_protocol::{Attempt, Reply},
    },
    prompt::packet,
};

use crate::{
    drivers::Drivers,
    files::LocalFiles,
    home::{Home, REMOTE_HOMES},
    keeper::{job_directory, pool::KeeperPool},
    logs::LogFiles,
    now, paths,
    workdir::{
        LocalWorkdirs,
        transfer::{RemoteRepository, WorktreeTrees},
    },
};

pub(super) struct RemoteJobs {
    pub keepers: KeeperPool,
    pub drivers: Arc<Drivers>,
    pub logs: LogFiles,
    /// Where their bare repositories are.
    pub repositories: PathBuf,
    workdirs: LocalWorkdirs,
    home: Home,
    config: Arc<Config>,
    env: Vars,
    files: LocalFiles,
    workspace_root: String,
}

impl RemoteJobs {
    pub fn open(host: &Home, config: Arc<Config>, id: &str, binary: PathBuf, env: Vars) -> Result<Self> {
        let id: LaneId = id.parse()?;
        let (home, files) = (host.for_remote_jobs(id.as_str())?, LocalFiles::new(host.clone(), env.clone()));
        let drivers = Arc::new(Drivers::new(host.path().to_owned(), [].into()));
        let all_roots = format!("{}/.{REMOTE_HOMES}", config.workspace_root);
        let (repositories, logs) =
            (files.lane_directory(&all_roots, &id)?.join(".repositories"), LogFiles::new(&home));
        if let Some(age) = config.limits.log_retention {
            logs.trim(now().before(age), &|_, kind| kind == LogKind::Baseline)?;
        }
        let keepers = KeeperPool::new(home.clone(), drivers.clone(), Some(binary), Vec::new());
        let (workdirs, workspace_root) = (LocalWorkdirs::new(home.clone()), format!("{all_roots}/{id}"));
        Ok(Self { keepers, drivers, logs, repositories, workdirs, home, config, env, files, workspace_root })
    }

    /// This machine's settings for a product, if it knows that one, and the environment of its worker.
    pub fn product(&self, theirs: &Product) -> (Product, Vars) {
        let product = self.drivers.local_product(theirs, self.config.product(&theirs.id.local()));
        let env = self.env.for_product(&product);
        (product, env)
    }

    pub fn out_dir(&self, lane: &LaneId, job: JobId) -> Result<PathBuf> {
        Ok(layout::out(&self.lane_directory(lane)?.join(layout::job(job))))
    }

    pub async fn repository(&self, trees: WorktreeTrees) -> Result<RemoteRepository> {
        RemoteRepository::open(&self.home, &self.repositories, trees, &self.env).await
    }

    /// Makes an attempt this machine's. `files` are its images, and then its worktree's pack.
    pub async fn localize_attempt(
        &self,
        lane: &LaneId,
        attempt: &mut Attempt,
        trees: Option<WorktreeTrees>,
        files: Vec<io::Result<File>>,
    ) -> Result<()> {
        let files = files.into_iter().collect::<io::Result<Vec<_>>>();
        let mut files = files.map_err(Error::io("write to", &std::env::temp_dir()))?.into_iter();
        let paths = self.paths(lane, &attempt.turn.out_dir)?;
        // A home that was restored gives out ids again, and a keeper would take an earlier job's log for this one's.
        let job = attempt.id.job;
        let directory = paths.ours.join(layout::job(job));
        if self.logs.path(attempt.id).exists() && !directory.exists() {
            self.logs.trim(now(), &|other, _| other != job)?;
        }
        let turn = &mut attempt.turn;
        let mut renamed = vec![(paths.theirs.clone(), paths.ours.clone())];
        for path in [&mut turn.cwd, &mut turn.out_dir, &mut turn.prompt_file] {
            *path = paths.translate(path);
        }
        for (number, (image, mut file)) in turn.options.images.iter_mut().zip(&mut files).enumerate() {
            let name = image.file_name().unwrap_or_default().display();
            let copy = turn.out_dir.with_file_name(format!("image-{}-{name}", number + 1));
            let save = |mut to| file.rewind().and_then(|()| io::copy(&mut file, &mut to));
            let saved = job_directory::create_beside(&turn.out_dir, &copy).and_then(save);
            saved.map_err(Error::io("write", &copy))?;
            renamed.push((std::mem::replace(image, copy.clone()), copy));
        }
        for text in attempt.packet.iter_mut().chain([&mut turn.prompt]) {
            *text = packet::replace_paths(text, &renamed);
        }

        let (product, _) = self.product(&attempt.launch.product);
        let needed = attempt.workdir_spec.as_ref().map_or(&[][..], |spec| spec.project.pass_env());
        let (environment, secrets) = Environment::split(&self.env, &product, needed);
        attempt.secret_names = environment.names_to_redact(&product);
        attempt.launch.env = environment.for_worker(&product, |name| secrets.0.get(name).cloned());
        attempt.launch.withheld = environment.withheld_api_vars(&product);
        attempt.launch.product = product;
        match &mut attempt.workdir_spec {
            Some(spec) => {
                let pack = trees.zip(files.next());
                self.localize_spec(&paths, &attempt.launch.product, spec, pack).await?;
            }
            None => check_directory(&turn.cwd)?,
        }
        if let Some(trust) = &mut attempt.launch.trust {
            let worktree = attempt.workdir_spec.as_ref().and_then(|spec| spec.worktree.as_ref());
            trust.directory = worktree.map_or_else(|| turn.cwd.clone(), |it| it.base.source());
            let project = match &attempt.workdir_spec {
                Some(spec) => spec.project.clone(),
                None => self.project(&turn.cwd)?,
            };
            trust.project = Project { repo: trust.project.repo.take(), ..project };
        }
        Ok(())
    }

    /// Runs the checks of a job that has worked here. `pack` has the files of its worktree.
    pub async fn check(
        &self,
        lane: &LaneId,
        product: &Product,
        mut spec: WorkdirSpec,
        pack: Option<(WorktreeTrees, File)>,
    ) -> Result<Vec<Evidence>> {
        let paths = self.paths(lane, &spec.out_dir)?;
        self.localize_spec(&paths, &self.product(product).0, &mut spec, pack).await?;
        self.workdirs.prepare(&spec).await?;
        let mut results = self.workdirs.check_and_record(&spec).await?;
        // Files go back only with a turn, so the work that would land is not the work that has passed.
        if spec.is_landing && results.is_rewritten {
            let outcome = "the checks change the merged files; run them, and keep what they write";
            results.evidence.push(Evidence::new("worktree", false, outcome, ""));
        }
        Ok(results.evidence)
    }

    pub async fn remove(
        &self,
        lane: &LaneId,
        worktree: &Worktree,
        trees: WorktreeTrees,
        keep_if_dirty: bool,
    ) -> Result<()> {
        let path = self.lane_directory(lane)?.join(layout::worktree(worktree.opener));
        let repository = self.repository(trees).await?;
        let worktree = repository.localize(worktree, path, &self.project(&repository.base.root)?).await?;
        if keep_if_dirty && self.workdirs.is_dirty(&worktree, &self.env).await? {
            return Err(Error::Usage(format!("{} holds more than its diff", worktree.path.display())));
        }
        self.workdirs.remove(&worktree, &self.env).await
    }

    async fn localize_spec(
        &self,
        paths: &PathTranslation,
        product: &Product,
        spec: &mut WorkdirSpec,
        pack: Option<(WorktreeTrees, File)>,
    ) -> Result<()> {
        (spec.cwd, spec.out_dir) = (paths.translate(&spec.cwd), paths.translate(&spec.out_dir));
        spec.env = self.env.for_checks(product, spec.project.pass_env());
        let project = if let Some((worktree, (trees, pack))) = spec.worktree.as_mut().zip(pack) {
            let repository = self.repository(trees).await?;
            let project = self.project(&repository.base.root)?;
            // A review's worktree is in its author's lane, whose paths are not translated.
            let path = paths.ours.join(layout::worktree(worktree.opener));
            *worktree = repository.localize(worktree, path, &project).await?;
            repository.receive(pack, worktree).await?;
            project
        } else {
            check_directory(&spec.cwd)?;
            let project = self.project(&spec.cwd)?;
            spec.records_in_place = project.is_checkout && spec.authority > Authority::ReadOnly;
            project
        };
        spec.project = Project { repo: spec.project.repo.take(), ..project };
        Ok(())
    }

    /// How the paths of the job with this `out_dir` become this machine's.
    fn paths(&self, lane: &LaneId, out_dir: &Path) -> Result<PathTranslation> {
        let theirs = layout::lane_of_out_dir(out_dir).unwrap_or(Path::new("/")).to_owned();
        let user_home = paths::real_user_home(&self.env);
        Ok(PathTranslation { theirs, ours: self.lane_directory(lane)?, user_home })
    }

    /// The project of `directory`, with this machine's own credentials that a job's environment does not lead to.
    fn project(&self, directory: &Path) -> Result<Project> {
        let projects_dir = self.files.projects_dir(&self.workspace_root)?;
        Ok(self.workdirs.project(directory, &projects_dir, &self.config, &self.env))
    }

    fn lane_directory(&self, lane: &LaneId) -> Result<PathBuf> {
        self.files.lane_directory(&self.workspace_root, lane)
    }
}

/// A lane's directory on the daemon's machine and on this one.
struct PathTranslation {
    theirs: PathBuf,
    ours: PathBuf,
    user_home: Option<PathBuf>,
}

impl PathTranslation {
    fn translate(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix(&self.theirs), path.strip_prefix("~"), &self.user_home) {
            (Ok(inner), ..) => join_inner(&self.ours, inner),
            (_, Ok(inner), Some(home)) => join_inner(home, inner),
            _ => path.to_owned(),
        }
    }
}

/// The end of an attempt that could not be begun.
pub(super) fn refused_attempt(attempt: AttemptId, failure: Failure) -> Reply {
    let event = Event::End(AttemptEnd::bare(Ending::Failed(failure), AttemptSummary::default()).into());
    Reply::Event(Entry { attempt: attempt.number, seq: 1, at: now(), event })
}

/// A link is not followed, since nobody has allowed the job wherever it leads.
fn check_directory(cwd: &Path) -> Result<()> {
    let advice = match dunce::canonicalize(cwd) {
        Ok(real) if real == cwd && real.is_dir() => return Ok(()),
        Ok(real) if real.is_dir() => format!("it is a link, so name {}", real.display()),
        _ => "send your files along with a worktree, or set the lane's `cwd` to a directory there".into(),
    };
    Err(Error::Usage(format!("the lane's machine has no directory {}; {advice}", cwd.display())))
}
