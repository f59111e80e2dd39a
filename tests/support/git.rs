//! A sandbox's project as a git checkout.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use crate::sandbox::Sandbox;

impl Sandbox {
    /// Commits these files, and puts on the `PATH` a git that first runs `.git/before` if there is one.
    pub fn check_out(&self, files: &[(&str, &[u8])]) {
        let path = std::env::var_os("PATH").unwrap();
        let real =
            std::env::split_paths(&path).map(|directory| directory.join("git")).find(|git| git.exists());
        let script = format!(
            "#!/bin/sh\nbefore=${{GIT_DIR:-.git}}/before\n[ -e \"$before\" ] && . \"$before\"\nexec {:?} \"$@\"\n",
            real.expect("git")
        );
        // Written by a child, since a file that this process has open for writing cannot be run.
        self.write("git.txt", script);
        assert!(
            Command::new("cp").args([self.path("git.txt"), self.path("bin/git")]).status().unwrap().success()
        );
        fs::set_permissions(self.path("bin/git"), fs::Permissions::from_mode(0o755)).unwrap();
        self.git(&["init", "--quiet", "--initial-branch=main"]);
        self.git(&["config", "user.name", "Test"]);
        self.git(&["config", "user.email", "test@localhost"]);
        for (name, contents) in files {
            let path = self.path("project").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        if !files.is_empty() {
            self.commit();
        }
    }

    /// Commits all that is in the project.
    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "-m", "More"]);
    }

    /// Writes the stand-in's config, with this entry for the project under `repos`.
    pub fn configure_project(&self, repo: serde_json::Value) {
        self.configure(serde_json::json!({ "repos": { self.path("project").display().to_string(): repo } }));
    }

    /// Puts more of the system's programs on the `PATH`.
    pub fn provide(&self, programs: &[&str]) {
        for program in programs {
            let path = ["/usr/bin", "/bin", "/usr/local/bin"].map(|root| Path::new(root).join(program));
            let path = path.into_iter().find(|path| path.exists()).expect(program);
            std::os::unix::fs::symlink(path, self.path("bin").join(program)).unwrap();
        }
    }

    /// The output of a git command in the project, which must succeed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new(self.path("bin/git"));
        let output =
            git.args(args).env_clear().envs(&self.env).current_dir(self.path("project")).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The subjects of the commits that `branch` has and `main` lacks, oldest first.
    pub fn commits_on(&self, branch: &str) -> Vec<String> {
        let log = self.git(&["log", "--reverse", "--format=%s", &format!("main..{branch}")]);
        log.lines().map(str::to_owned).collect()
    }

    /// The project's files with their contents, less `.git`.
    pub fn checkout(&self) -> BTreeMap<String, Vec<u8>> {
        fn walk(root: &Path, directory: &Path, files: &mut BTreeMap<String, Vec<u8>>) {
            for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
                match () {
                    () if path.ends_with(".git") => {}
                    () if path.is_dir() => walk(root, &path, files),
                    () => drop(files.insert(
                        path.strip_prefix(root).unwrap().display().to_string(),
                        fs::read(&path).unwrap(),
                    )),
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.path("project"), &self.path("project"), &mut files);
        files
    }
}
