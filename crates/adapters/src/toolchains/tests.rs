//! What needs no real tool. `scripts/ecosystems` runs those.

use std::{fs, os::unix::fs::symlink, process::Command};

use super::*;

const LOCK: &str = "[[package]]\nname = 'itoa'\nversion = '1.0.0'\nsource = 'registry+x'\n";

/// A home, a checkout and a worktree.
struct Fixture {
    root: PathBuf,
    env: Vars,
    output_root: Option<&'static str>,
    _directory: tempfile::TempDir,
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let (directory, root) = crate::file_tree(files);
        let home = root.join("home").display().to_string();
        let env = Vars::from_iter([("HOME", home), ("PATH", std::env::var("PATH").unwrap())]);
        Self { root, env, output_root: None, _directory: directory }
    }

    /// Calls `action` with the directories of a job in `cwd`, which is in `checkout` or `worktree`.
    fn at<T>(&self, cwd: &str, action: impl FnOnce(&JobDirs) -> T) -> T {
        let top = cwd.split('/').next().unwrap();
        let paths = [cwd, top, "caches", "checkout", "build", "support"].map(|name| self.root.join(name));
        let [cwd, top, caches, checkout, build, helper_files] = paths;
        let worktree = (top != checkout).then_some(WorktreeDirs { checkout, build, helper_files });
        let output_root = self.output_root.map_or_else(|| top.clone(), |name| self.root.join(name));
        let readable_credentials = Some(Vec::new());
        action(&JobDirs { is_lane_dir: false, cwd, top, output_root, caches, worktree, readable_credentials })
    }

    /// The job's environment, and what it can write, relative to the root.
    fn set_up(&self, cwd: &str) -> (Vars, Vec<String>) {
        let mut env = self.env.clone();
        let writable = self.at(cwd, |dirs| set_up(dirs, &mut env)).unwrap();
        let relative = |path: &PathBuf| path.strip_prefix(&self.root).unwrap().display().to_string();
        (env, writable.iter().map(relative).collect())
    }

    fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        git.args(args).current_dir(self.root.join("checkout")).env_clear().envs(&self.env.0);
        assert!(git.output().unwrap().status.success());
    }

    fn read(&self, name: &str) -> String {
        read::text(&self.root.join(name))
    }
}

#[test]
fn a_member_writes_its_workspaces_output_and_nothing_else_above_it() {
    let mut scene = Fixture::new(&[
        ("checkout/Cargo.toml", "[workspace]"),
        ("checkout/web/node_modules/.bin/vite", ""),
        ("checkout/crates/a/Cargo.toml", ""),
        ("checkout/.gitignore", "build\ndist\nout\nnode_modules\nsecrets\n.vscode\n"),
        ("checkout/web/dist/bundle.js", ""),
        ("checkout/web/index.js", ""),
        ("checkout/build/tracked.sh", ""),
        ("checkout/secrets/key", ""),
        ("checkout/.vscode/node_modules/x", ""),
        ("outside/file", ""),
    ]);
    symlink(scene.root.join("outside"), scene.root.join("checkout/out")).unwrap();
    scene.git(&["init"]);
    scene.git(&["add", "--force", "build", "web/index.js"]);

    let first = scene.set_up("checkout/crates/a");
    assert_eq!(first.1, ["caches/shared", "checkout/Cargo.lock", "checkout/target", "checkout/web/dist"]);
    assert_eq!(scene.set_up("checkout/crates/a"), first);

    scene.output_root = Some("checkout/crates");
    let (env, writable) = scene.set_up("checkout/crates/a");
    assert_eq!(writable, ["caches/shared"]);
    assert!(env.get("CARGO_TARGET_DIR").unwrap().ends_with("caches/shared/cargo-target-dir"));
}

#[test]
fn outside_a_workspace_no_other_projects_output_is_written() {
    let scene = Fixture::new(&[
        ("checkout/.gitignore", "build\ndist\n"),
        ("checkout/api/index.js", ""),
        ("checkout/build/a.o", ""),
        ("checkout/web/dist/bundle.js", ""),
        ("checkout/web/index.js", ""),
    ]);
    scene.git(&["init"]);
    assert_eq!(scene.set_up("checkout/api").1, ["caches/shared", "checkout/build"]);
}

#[test]
fn what_a_job_has_installed_is_forgotten_and_what_it_fetched_stays() {
    let (gone, kept) = (
        [
            "build/environments/uv/pkg",
            "build/maven/g/own/maven-metadata-local.xml",
            "build/maven/g/own/1/own.jar",
        ],
        ["build/maven/g/fetched/1/fetched.jar", "build/cargo-target-dir/debug/deps/a"],
    );
    let scene = Fixture::new(&Vec::from_iter(gone.iter().chain(&kept).map(|name| (*name, "x"))));
    assert_eq!(clear_installed(&scene.root.join("build")), [scene.root.join("build/cargo-target-dir")]);
    assert_eq!(
        (gone.map(|name| scene.read(name)).concat(), kept.map(|name| scene.read(name)).concat()),
        (String::new(), "xx".into())
    );
}

#[test]
fn nothing_is_written_through_a_link_that_a_job_has_planted() {
    let scene = Fixture::new(&[
        ("checkout/Cargo.toml", ""),
        ("checkout/Cargo.lock", LOCK),
        ("home/.cargo/registry/index/r/config.json", "{}"),
        ("home/.cargo/registry/cache/r/itoa-1.0.0.crate", "crate"),
        ("outside/config.toml", "mine"),
    ]);
    scene.set_up("checkout");
    assert_eq!(scene.read("caches/shared/cargo/registry/cache/r/itoa-1.0.0.crate"), "crate");

    fs::remove_dir_all(scene.root.join("caches/shared/cargo")).unwrap();
    symlink("../../outside", scene.root.join("caches/shared/cargo")).unwrap();
    assert_eq!(scene.set_up("checkout").1, ["caches/shared"]);
    assert_eq!(fs::read_dir(scene.root.join("outside")).unwrap().count(), 1);
    assert_eq!(scene.read("outside/config.toml"), "mine");
}

#[test]
fn a_lock_file_cannot_have_the_users_other_files_copied() {
    let lock = LOCK.replace("itoa", "../../../../private");
    let scene = Fixture::new(&[
        ("checkout/Cargo.toml", ""),
        ("checkout/Cargo.lock", &lock),
        ("home/.cargo/registry/index/r/.cache/x", ""),
        ("caches/shared/cargo/registry/index/r/.cache/x", ""),
        ("home/private", "secret"),
    ]);
    scene.set_up("checkout");
    assert_eq!(scene.read("caches/shared/private"), "");
}

#[test]
fn cargo_has_the_users_settings_and_not_an_earlier_jobs() {
    let scene = Fixture::new(&[
        ("checkout/Cargo.toml", ""),
        ("home/.cargo/config.toml", "# the user's"),
        ("caches/shared/cargo/config.toml", "# a job's"),
        ("caches/shared/cargo/config", "# a job's"),
    ]);
    scene.set_up("checkout");
    assert_eq!(scene.read("caches/shared/cargo/config.toml"), "# the user's");
    assert_eq!(scene.read("caches/shared/cargo/config"), "");
}

#[test]
fn cargo_reads_the_users_config_once_in_a_project_below_it() {
    let mut scene =
        Fixture::new(&[("checkout/Cargo.toml", ""), (".cargo/config.toml", ""), (".cargo/bin/tool", "")]);
    scene.env.0.insert("HOME".into(), scene.root.display().to_string());
    let home = PathBuf::from(scene.set_up("checkout").0.get("CARGO_HOME").unwrap());
    assert!(home.join("bin/tool").exists() && !home.join("config.toml").exists());
}

#[test]
fn a_target_directory_outside_the_project_is_neither_granted_nor_shared() {
    let config = "build.target-dir = '../outside'";
    let scene = Fixture::new(&[
        ("checkout/Cargo.toml", ""),
        ("checkout/.cargo/config.toml", config),
        ("worktree/Cargo.toml", ""),
        ("worktree/.cargo/config.toml", config),
    ]);
    for (cwd, directory) in [("checkout", "caches/shared"), ("worktree", "build")] {
        let (env, writable) = scene.set_up(cwd);
        let expected = scene.root.join(directory).join("cargo-target-dir");
        assert_eq!(env.get("CARGO_TARGET_DIR"), expected.to_str());
        assert_eq!(writable.last().unwrap(), directory);
    }
}

#[test]
fn node_modules_names_the_users_pnpm_store_again_after_a_job() {
    let record = "{\n  \"storeDir\": \"/disk/store/v10\",\n  \"virtualStoreDir\": \".pnpm\"\n}\n";
    let name = "checkout/node_modules/.modules.yaml";
    let scene = Fixture::new(&[("checkout/pnpm-lock.yaml", ""), (name, record)]);
    scene.set_up("checkout");
    let (env, _) = scene.set_up("checkout");
    assert_eq!(scene.read(name), record.replace("/disk/store", env.get("pnpm_config_store_dir").unwrap()));
    scene.at("checkout", |dirs| restore_checkout(dirs, &scene.env));
    assert_eq!(scene.read(name), record);
}
