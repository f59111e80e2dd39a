//! Another machine's jobs on this one: where they are kept, and how their paths and settings become this one's.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use laneway_core::{
    AttemptId, Entry, Error, Event, Failure, JobId, LaneId,
    config::{Config, Product, Protocol},
    environment::{Environment, Vars},
    event::{End, Ending, Report},
    inspection::Workbench,
    job::layout,
    keeper::{Attempt, Reply},
    ports::{Files, LogKind, Logs},
    worktree::Worktree,
};

use crate::{
    drivers::Drivers,
    files::LocalFiles,
    home::{GUESTS, Home},
    keeper::{job_directory, pool::KeeperPool},
    logs::LogFiles,
    now, paths,
    workbench::{
        LocalWorkbench,
        transfer::{Depot, Parcel},
    },
};

pub(super) struct Guest {
    pub keepers: KeeperPool,
    pub drivers: Arc<Drivers>,
    pub logs: LogFiles,
    /// Where its bare repositories are.
    pub depots: PathBuf,
    home: Home,
    config: Arc<Config>,
    env: Vars,
    files: LocalFiles,
    workspace_root: String,
}

impl Guest {
    pub fn open(
        host: &Home,
        config: Arc<Config>,
        id: &str,
        binary: PathBuf,
        env: Vars,
    ) -> Result<Self, Error> {
        let id: LaneId = id.parse()?;
        let (home, files) = (host.guest(id.as_str())?, LocalFiles::new(host.clone(), env.clone()));
        let drivers = Arc::new(Drivers::new(host.path().to_owned(), [].into()));
        let guests = format!("{}/.{GUESTS}", config.workspace_root);
        let (depots, logs) =
            (files.lane_directory(&guests, &id)?.join(".repositories"), LogFiles::new(&home));
        if let Some(age) = config.limits.log_retention {
            logs.trim(now().before(age), &|_, kind| kind == LogKind::Baseline)?;
        }
        let keepers = KeeperPool::new(home.clone(), drivers.clone(), Some(binary), Vec::new());
        Ok(Self {
            keepers,
            drivers,
            logs,
            depots,
            home,
            config,
            env,
            files,
            workspace_root: format!("{guests}/{id}"),
        })
    }

    /// This machine's settings for a product, if it knows that one, and the environment of its worker.
    pub fn product(&self, theirs: &Product) -> (Product, Vars) {
        let id = theirs.id.local();
        let is_same = |ours: &&Product| {
            !ours.is_built_in || !matches!(theirs.protocol, Protocol::Command(_) | Protocol::Chat(_))
        };
        let product = self
            .config
            .product(&id)
            .filter(is_same)
            .cloned()
            .unwrap_or_else(|| Product { id, ..theirs.clone() });
        let env = self.env.for_product(&product);
        (product, env)
    }

    pub fn out_dir(&self, lane: &LaneId, job: JobId) -> Result<PathBuf, Error> {
        Ok(layout::out(&self.lane_directory(lane)?.join(layout::job(job))))
    }

    pub async fn depot(&self, parcel: Parcel) -> Result<Depot, Error> {
        Depot::open(&self.home, &self.depots, parcel, &self.env).await
    }

    /// Makes an attempt this machine's. `files` are its images, and then its worktree's pack.
    pub async fn settle(
        &self,
        lane: &LaneId,
        attempt: &mut Attempt,
        parcel: Option<Parcel>,
        files: Vec<io::Result<File>>,
    ) -> Result<(), Error> {
        let files = files.into_iter().collect::<io::Result<Vec<_>>>();
        let mut files = files.map_err(Error::io("write to", &std::env::temp_dir()))?.into_iter();
        let theirs = layout::lane_around(&attempt.turn.out_dir).unwrap_or(Path::new("/")).to_owned();
        let ours = self.lane_directory(lane)?;
        let translate =
            |path: &Path| match (path.strip_prefix(&theirs), path.strip_prefix("~"), self.user_home()) {
                (Ok(inner), ..) => ours.components().chain(inner.components()).collect(),
                (_, Ok(inner), Some(home)) => home.components().chain(inner.components()).collect(),
                _ => path.to_owned(),
            };
        let turn = &mut attempt.turn;
        let mut renamed = vec![(theirs.clone(), ours.clone())];
        for path in [&mut turn.cwd, &mut turn.out_dir, &mut turn.prompt_file] {
            *path = translate(path);
        }
        for (number, (image, mut file)) in turn.images.iter_mut().zip(&mut files).enumerate() {
            let name =
                format!("image-{}-{}", number + 1, image.file_name().unwrap_or_default().to_string_lossy());
            let copy = turn.out_dir.with_file_name(name);
            job_directory::save_beside(&turn.out_dir, &copy, &mut file).map_err(Error::io("write", &copy))?;
            renamed.push((std::mem::replace(image, copy.clone()), copy));
        }
        for text in attempt.packet.iter_mut().chain([&mut turn.prompt]) {
            *text = rename(text, &renamed);
        }

        let (product, env) = self.product(&attempt.launch.product);
        attempt.secrets = Environment::split(&self.env, &product).0.hidden_names(&product);
        if let Some(inspection) = &mut attempt.inspection {
            (inspection.cwd, inspection.out_dir) = (turn.cwd.clone(), turn.out_dir.clone());
            inspection.env = env.without(&attempt.secrets);
        }
        (attempt.launch.product, attempt.launch.env) = (product, env);

        let worktree = attempt.inspection.as_mut().and_then(|inspection| inspection.worktree.as_mut());
        let Some(((worktree, parcel), pack)) = worktree.zip(parcel).zip(files.next()) else {
            return check_directory(&turn.cwd);
        };
        let depot = self.depot(parcel).await?;
        *worktree = depot.localize(worktree, translate(&worktree.path));
        depot.receive(pack, worktree).await
    }

    pub async fn remove(
        &self,
        lane: &LaneId,
        worktree: &Worktree,
        parcel: Parcel,
        spare_work: bool,
    ) -> Result<(), Error> {
        let path = self.lane_directory(lane)?.join(layout::worktree(worktree.opener));
        let (worktree, bench) =
            (self.depot(parcel).await?.localize(worktree, path), LocalWorkbench::new(self.home.clone()));
        if spare_work && bench.is_dirty(&worktree, &self.env).await? {
            return Err(Error::Usage(format!("{} holds more than its diff", worktree.path.display())));
        }
        bench.remove(&worktree, &self.env).await
    }

    fn lane_directory(&self, lane: &LaneId) -> Result<PathBuf, Error> {
        self.files.lane_directory(&self.workspace_root, lane)
    }

    fn user_home(&self) -> Option<PathBuf> {
        dunce::canonicalize(paths::user_home(&self.env)?).ok()
    }
}

/// The end of an attempt that could not be begun.
pub(super) fn refusal(attempt: AttemptId, failure: Failure) -> Reply {
    let event = Event::End(End::bare(Ending::Failed(failure), Report::default()).into());
    Reply::Event(Entry { attempt: attempt.number, seq: 1, at: now(), event })
}

/// A link is not followed, since nobody has allowed the job wherever it leads.
fn check_directory(cwd: &Path) -> Result<(), Error> {
    let advice = match dunce::canonicalize(cwd) {
        Ok(real) if real == cwd && real.is_dir() => return Ok(()),
        Ok(real) if real.is_dir() => format!("it is a link, so name {}", real.display()),
        _ => "send your files along with a worktree, or set the lane's `cwd` to a directory there".into(),
    };
    Err(Error::Usage(format!("the lane's machine has no directory {}; {advice}", cwd.display())))
}

/// Replaces each path where the packet quotes it.
fn rename(text: &str, renamed: &[(PathBuf, PathBuf)]) -> String {
    let one = |text: String, (from, to): &(PathBuf, PathBuf)| {
        let (from, to) = (from.display(), to.display());
        text.replace(&format!("`{from}/"), &format!("`{to}/"))
            .replace(&format!("`{from}`"), &format!("`{to}`"))
    };
    renamed.iter().rev().fold(text.to_owned(), one)
}
