use std::os::unix::fs::symlink;

use super::*;

/// Directories side by side, in a place that is not temporary to a OS sandbox.
struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        Self::within(std::env::current_exe().unwrap().parent().unwrap())
    }

    fn within(parent: &Path) -> Self {
        let yard = Self(tempfile::tempdir_in(parent).unwrap());
        for name in ["work/src", "work/.dsh/home/run", "home/run", "outside"] {
            fs::create_dir_all(yard.path(name)).unwrap();
        }
        fs::write(yard.path("outside/kept"), "kept").unwrap();
        yard
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn os_sandbox(&self, authority: Authority, cwd: &str, writable: &[&str], home: &str) -> OsSandbox {
        let writable: Vec<_> = writable.iter().map(|name| self.path(name)).collect();
        OsSandbox::new(authority, &self.path(cwd), &writable, &self.path(home), &Vars::default()).unwrap()
    }

    fn limited(&self, limits: &Limits<'_>, writable: &[PathBuf]) -> OsSandbox {
        let (cwd, home) = (self.path("work"), self.path("home"));
        OsSandbox::within(limits, Authority::Workspace, &cwd, writable, &home, &Vars::default()).unwrap()
    }

    async fn check(&self, os_sandbox: &OsSandbox, allowed: &[&str], denied: &[&str]) {
        let env = Vars::from_iter([("PATH", "/usr/bin:/bin")]);
        for line in allowed.iter().chain(denied) {
            let mut command = crate::os::shell(line, &env);
            command.current_dir(self.path("")).stderr(std::process::Stdio::null());
            let status = os_sandbox.spawn(command).unwrap().wait().await.unwrap();
            assert_eq!(status.success(), allowed.contains(line), "{line}");
        }
    }
}

const TEMPORARY: &str = "rm $(mktemp) && echo >/dev/null";

#[tokio::test]
async fn each_authority_writes_where_it_may() {
    let yard = Fixture::new();
    let inside = "touch work/a && mv work/a work/src/a && rm work/src/a";
    let outside = [
        "touch outside/new",
        "echo >>outside/kept",
        "truncate -s0 outside/kept",
        "rm outside/kept",
        "ln outside/kept state/kept",
        "ln -sf ../outside/kept state/link && echo >state/link",
        "touch home/run/proof",
    ];
    let os_sandbox = |authority| yard.os_sandbox(authority, "work", &["state"], "home");
    yard.check(&os_sandbox(Authority::Workspace), &[inside, "touch state/a", TEMPORARY], &outside).await;
    let denied = [&outside[..], &[inside]].concat();
    yard.check(&os_sandbox(Authority::ReadOnly), &["touch state/b", TEMPORARY], &denied).await;
    yard.check(&os_sandbox(Authority::Full), &outside[..4], &[]).await;
}

#[tokio::test]
async fn a_home_under_the_working_directory_stays_closed() {
    let yard = Fixture::new();
    symlink(yard.path("outside"), yard.path("work/link")).unwrap();
    let os_sandbox = yard.os_sandbox(Authority::Workspace, "work", &["work/.dsh/workers"], "work/.dsh/home");
    let denied = ["touch work/.dsh/home/run/proof", "mv work/.dsh work/src", "touch work/link/new"];
    yard.check(&os_sandbox, &["touch work/src/a work/.dsh/workers/a"], &denied).await;
    assert_eq!(os_sandbox.warnings().count(), 1);
}

#[tokio::test]
async fn a_temporary_directory_opens_neither_the_home_nor_a_read_only_project() {
    let (yard, elsewhere) = (Fixture::within("/tmp".as_ref()), Fixture::new());
    let os_sandbox = yard.os_sandbox(Authority::Workspace, "work", &[], "home");
    yard.check(&os_sandbox, &["touch work/a", TEMPORARY], &["touch home/run/proof", "mv home other"]).await;

    let os_sandbox =
        yard.os_sandbox(Authority::ReadOnly, "work", &[], elsewhere.path("home").to_str().unwrap());
    yard.check(&os_sandbox, &[TEMPORARY], &["touch work/b"]).await;
}

#[tokio::test]
async fn work_inside_the_home_does_not_open_its_records() {
    let yard = Fixture::new();
    for cwd in ["home", "home/run"] {
        let os_sandbox = yard.os_sandbox(Authority::Workspace, cwd, &["home/lanes"], "home");
        yard.check(&os_sandbox, &["touch home/lanes/a"], &["touch home/run/proof", "touch home/config.json"])
            .await;
    }
}

#[tokio::test]
async fn a_link_that_a_worker_left_opens_nothing_for_the_next() {
    let yard = Fixture::new();
    symlink(yard.path("outside"), yard.path("work/jobs")).unwrap();
    let os_sandbox = yard.os_sandbox(Authority::Workspace, "work", &["work/jobs"], "home");
    yard.check(&os_sandbox, &[], &["touch outside/new"]).await;
}

#[tokio::test]
async fn what_is_hidden_cannot_be_read_but_for_its_exceptions() {
    let yard = Fixture::new();
    fs::write(yard.path("outside/shown"), "").unwrap();
    fs::write(yard.path("home/other"), "").unwrap();
    let (hidden, shown) = ([yard.path("outside")], [yard.path("outside/shown")]);
    let os_sandbox = yard.limited(&Limits { hidden: &hidden, shown: &shown, ..Limits::default() }, &[]);
    let allowed = ["cat outside/shown home/other", "echo >work/a && mv work/a work/src && cat work/src/a"];
    yard.check(&os_sandbox, &allowed, &["cat outside/kept", "echo >outside/shown"]).await;
}

#[tokio::test]
async fn inside_its_directory_nothing_hidden_is_read_and_nothing_frozen_is_changed() {
    let yard = Fixture::new();
    for name in ["work/key", "work/.dsh/key", "work/src/hook"] {
        fs::write(yard.path(name), "text").unwrap();
    }
    let (hidden, frozen) = ([yard.path("work/key"), yard.path("work/.dsh")], [yard.path("work/src")]);
    let limits = Limits { hidden: &hidden, frozen: &frozen, ..Limits::default() };
    let os_sandbox = yard.limited(&limits, &[yard.path("work/src/out")]);
    let denied = [
        "cat work/key",
        "cat work/.dsh/key",
        "ln work/key work/copy",
        "touch work/.dsh/new",
        "echo >work/src/hook",
        "mv work/src work/other",
        "umount work/src",
    ];
    yard.check(&os_sandbox, &["cat work/src/hook", "touch work/new work/src/out/new"], &denied).await;

    assert!(os_sandbox.is_current());
    fs::rename(yard.path("work/new"), yard.path("work/key")).unwrap();
    assert!(!os_sandbox.is_current());
}

#[tokio::test]
async fn a_program_can_signal_only_what_it_has_started() {
    let yard = Fixture::new();
    let os_sandbox = yard.os_sandbox(Authority::Workspace, "work", &[], "home");
    yard.check(&os_sandbox, &["sleep 9 & kill $!"], &["kill -0 $PPID"]).await;
}
