use std::os::unix::fs::symlink;

use super::*;

/// Directories side by side, in a place that is not temporary to an OS sandbox.
struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        Self::within(std::env::current_exe().unwrap().parent().unwrap())
    }

    fn within(parent: &Path) -> Self {
        let fixture = Self(tempfile::tempdir_in(parent).unwrap());
        for name in ["work/src", "work/.dsh/home/run", "home/run", "outside"] {
            fs::create_dir_all(fixture.path(name)).unwrap();
        }
        fs::write(fixture.path("outside/kept"), "kept").unwrap();
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn sandbox(&self, authority: Authority, cwd: &str, writable: &[&str], home: &str) -> OsSandbox {
        let writable: Vec<_> = writable.iter().map(|name| self.path(name)).collect();
        let (cwd, home) = (self.path(cwd), self.path(home));
        OsSandbox::new(&SandboxAccess::new(authority, &cwd, &writable, &home), &Vars::default()).unwrap()
    }

    fn limited(&self, [hidden, shown, frozen, writable]: [&[PathBuf]; 4]) -> OsSandbox {
        let (cwd, home) = (self.path("work"), self.path("home"));
        let access = SandboxAccess::new(Authority::Workspace, &cwd, writable, &home);
        OsSandbox::new(&SandboxAccess { hidden, shown, frozen, ..access }, &Vars::default()).unwrap()
    }

    async fn check(&self, sandbox: &OsSandbox, allowed: &[&str], denied: &[&str]) {
        let env = Vars::from_iter([("PATH", "/usr/bin:/bin")]);
        for line in allowed.iter().chain(denied) {
            let mut command = crate::os::shell(line, &env);
            command.current_dir(self.path("")).stderr(std::process::Stdio::null());
            let status = sandbox.spawn(command).unwrap().wait().await.unwrap();
            assert_eq!(status.success(), allowed.contains(line), "{line}");
        }
    }
}

const TEMPORARY: &str = "rm $(mktemp) && echo >/dev/null";

#[tokio::test]
async fn each_authority_writes_where_it_may() {
    let fixture = Fixture::new();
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
    let sandbox = |authority| fixture.sandbox(authority, "work", &["state"], "home");
    fixture.check(&sandbox(Authority::Workspace), &[inside, "touch state/a", TEMPORARY], &outside).await;
    let denied = [&outside[..], &[inside]].concat();
    fixture.check(&sandbox(Authority::ReadOnly), &["touch state/b", TEMPORARY], &denied).await;
    fixture.check(&sandbox(Authority::Full), &outside[..4], &[]).await;
}

#[tokio::test]
async fn a_home_under_the_working_directory_stays_closed() {
    let fixture = Fixture::new();
    symlink(fixture.path("outside"), fixture.path("work/link")).unwrap();
    let sandbox = fixture.sandbox(Authority::Workspace, "work", &["work/.dsh/workers"], "work/.dsh/home");
    let denied = ["touch work/.dsh/home/run/proof", "mv work/.dsh work/src", "touch work/link/new"];
    fixture.check(&sandbox, &["touch work/src/a work/.dsh/workers/a"], &denied).await;
    assert_eq!(sandbox.warnings().count(), 1);
}

#[tokio::test]
async fn a_temporary_directory_opens_neither_the_home_nor_a_read_only_project() {
    let (fixture, elsewhere) = (Fixture::within("/tmp".as_ref()), Fixture::new());
    let sandbox = fixture.sandbox(Authority::Workspace, "work", &[], "home");
    fixture.check(&sandbox, &["touch work/a", TEMPORARY], &["touch home/run/proof", "mv home other"]).await;

    let sandbox = fixture.sandbox(Authority::ReadOnly, "work", &[], elsewhere.path("home").to_str().unwrap());
    fixture.check(&sandbox, &[TEMPORARY], &["touch work/b"]).await;
}

#[tokio::test]
async fn work_inside_the_home_does_not_open_its_records() {
    let fixture = Fixture::new();
    for cwd in ["home", "home/run"] {
        let sandbox = fixture.sandbox(Authority::Workspace, cwd, &["home/lanes"], "home");
        fixture
            .check(&sandbox, &["touch home/lanes/a"], &["touch home/run/proof", "touch home/config.json"])
            .await;
    }
}

#[tokio::test]
async fn a_link_that_a_worker_left_opens_nothing_for_the_next() {
    let fixture = Fixture::new();
    symlink(fixture.path("outside"), fixture.path("work/jobs")).unwrap();
    let sandbox = fixture.sandbox(Authority::Workspace, "work", &["work/jobs"], "home");
    fixture.check(&sandbox, &[], &["touch outside/new"]).await;
}

#[tokio::test]
async fn what_is_hidden_cannot_be_read_but_for_its_exceptions() {
    let fixture = Fixture::new();
    fs::write(fixture.path("outside/shown"), "").unwrap();
    fs::write(fixture.path("home/other"), "").unwrap();
    let (hidden, shown) = ([fixture.path("outside")], [fixture.path("outside/shown")]);
    let sandbox = fixture.limited([&hidden, &shown, &[], &[]]);
    let allowed = ["cat outside/shown home/other", "echo >work/a && mv work/a work/src && cat work/src/a"];
    fixture.check(&sandbox, &allowed, &["cat outside/kept", "echo >outside/shown"]).await;
}

#[tokio::test]
async fn inside_its_directory_nothing_hidden_is_read_and_nothing_frozen_is_changed() {
    let fixture = Fixture::new();
    for name in ["work/key", "work/.dsh/key", "work/src/hook"] {
        fs::write(fixture.path(name), "text").unwrap();
    }
    let (hidden, frozen) =
        ([fixture.path("work/key"), fixture.path("work/.dsh")], [fixture.path("work/src")]);

    let sandbox = fixture.limited([&hidden, &[], &frozen, &[fixture.path("work/src/out")]]);
    let denied = [
        "cat work/key",
        "cat work/.dsh/key",
        "ln work/key work/copy",
        "touch work/.dsh/new",
        "echo >work/src/hook",
        "mv work/src work/other",
        "umount work/src",
    ];
    fixture.check(&sandbox, &["cat work/src/hook", "touch work/new work/src/out/new"], &denied).await;

    assert!(sandbox.is_current());
    fs::rename(fixture.path("work/new"), fixture.path("work/key")).unwrap();
    assert!(!sandbox.is_current());
}

#[tokio::test]
async fn a_program_can_signal_only_what_it_has_started() {
    let fixture = Fixture::new();
    let sandbox = fixture.sandbox(Authority::Workspace, "work", &[], "home");
    fixture.check(&sandbox, &["sleep 9 & kill $!"], &["kill -0 $PPID"]).await;
}
