//! What a task costs from its submission until it is on a branch, beside sloop, and in plans of two sizes.

use std::{
    os::unix::fs::symlink,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    measure::{count, figure, milliseconds, outcome, percentile, print_table},
    rig::{commit_packed, locate, settle, with_worker},
    sandbox::Sandbox,
    worktrees::write_sources,
};

const ROUNDS: usize = 3;
/// The work of each task.
const ADD_FILE: &str = r#"file=$(mktemp task-XXXXXXXX) && echo "$file" >"$file""#;
/// Work after which the repository is as large as before, so that a plan's last task is no more work than its first.
const REWRITE_FILE: &str = "mktemp -u >task";
/// How long the tasks of one round may take.
const PATIENCE: Duration = Duration::from_mins(5);

pub fn all() {
    let heading = ["For each landed task", "sloop", "Laneway", "Ratio", "Target", ""];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for (label, files, tasks, target) in [("200", 200, 12, 0.5), ("10,000", 10_000, 8, 0.25)] {
        eprintln!("Timing a repository of {label} files");
        let round = |_| [Runner::Sloop, Runner::Laneway].map(|it| it.round(count(files), count(tasks)));
        let rounds: Vec<_> = (0..count(ROUNDS)).map(round).collect();
        let row = |name: String, column: usize, target: Option<f64>| {
            let median =
                |side: usize| percentile(&Vec::from_iter(rounds.iter().map(|it| it[side][column])), 50);
            let (theirs, ours) = (median(0), median(1));
            vec![
                name,
                format!("{} ms", figure(theirs)),
                format!("{} ms", figure(ours)),
                format!("{:.2}", ours / theirs),
                target.map(|target| target.to_string()).unwrap_or_default(),
                target.map(|target| outcome(ours / theirs <= target)).unwrap_or_default(),
            ]
        };
        rows.push(row(format!("{label} files, {tasks} tasks"), 1, Some(target)));
        rows.push(row(format!("{label} files, the first task"), 0, None));
    }
    print_table(rows);

    let mut rows =
        vec![["A plan", "100 tasks", "1,000 tasks", "Ratio", "Target", ""].map(String::from).to_vec()];
    let plans = [
        ("Independent tasks", REWRITE_FILE, false),
        ("One chain of `after`", REWRITE_FILE, true),
        ("Independent tasks that each add a file", ADD_FILE, false),
    ];
    for (label, work, is_chain) in plans {
        eprintln!("Timing plans: {label}");
        let [short, long] = [100, 1000].map(|tasks| plan(count(tasks), work, is_chain) / 1000.0);
        let [short_text, long_text] = [short, long].map(|took| format!("{} s", figure(took)));
        let ratio = long / short;
        rows.push(vec![
            label.into(),
            short_text,
            long_text,
            figure(ratio),
            "10".into(),
            outcome(ratio <= 10.0),
        ]);
    }
    println!();
    print_table(rows);
}

/// The milliseconds that a plan takes in a new repository of 200 files.
fn plan(tasks: usize, work: &str, is_chain: bool) -> f64 {
    let project = Project::new(Runner::Laneway, 200, work);
    let mut text = String::from("---\nonto: night\ncheck: \"true\"\n---\n");
    for n in 0..tasks {
        let after = if is_chain && n > 0 { format!("after: task{}\n", n - 1) } else { String::new() };
        text += &format!("## task{n}\n{after}\nDo the work.\n\n");
    }
    project.sandbox.write("plan.md", text);
    settle(&project.sandbox);
    let took = milliseconds(|| drop(project.sandbox.text(&["plan", "../plan.md"])));
    assert_eq!(project.sandbox.git(&["rev-list", "main..night"]).lines().count(), tasks);
    took
}

#[derive(Clone, Copy)]
enum Runner {
    Sloop,
    Laneway,
}

impl Runner {
    /// The milliseconds of the first task in a new repository, and of each of the `tasks` after it.
    fn round(self, files: usize, tasks: usize) -> [f64; 2] {
        let project = Project::new(self, files, ADD_FILE);
        [project.land(1), project.land(tasks) / tasks as f64]
    }

    fn branch(self) -> &'static str {
        match self {
            Self::Sloop => "main",
            Self::Laneway => "night",
        }
    }
}

/// A repository with packed objects, and its runner's daemon.
struct Project {
    runner: Runner,
    sandbox: Sandbox,
}

impl Project {
    fn new(runner: Runner, files: usize, work: &str) -> Self {
        let project = Self { runner, sandbox: with_worker(1, work) };
        let sandbox = &project.sandbox;
        for program in ["git", "mktemp", "true"] {
            symlink(locate(program), sandbox.path("bin").join(program)).unwrap();
        }
        let settings = "[user]\nname = Bench\nemail = bench@localhost\n[init]\ndefaultBranch = main\n";
        sandbox.write("user/.gitconfig", settings);
        write_sources(&sandbox.path("project"), files);
        sandbox.write("project/.gitignore", "/node_modules\n/.worktrees\n");
        match runner {
            Runner::Sloop => project.start_sloop(),
            Runner::Laneway => project.start_laneway(),
        }
        sandbox.git(&["branch", "night"]);
        project
    }

    fn start_sloop(&self) {
        self.sloop(&["init"]);
        let work = format!("{ADD_FILE} && git add \"$file\" && git commit --quiet -m Task");
        let config = serde_json::json!({
            "version": 1,
            "scheduler": { "max_parallel_tasks": 1 },
            "agent": { "default_target": "instant", "targets": { "instant": { "cmd": ["sh", "-c", work, "{prompt}"] } } },
        });
        self.sandbox.write("project/.agents/sloop/config.yaml", config.to_string());
        commit_packed(&self.sandbox, ".");
        self.sloop(&["daemon"]);
    }

    fn start_laneway(&self) {
        let mut config: Value = serde_json::from_str(&self.sandbox.read("home/config.json")).unwrap();
        config["workers"]["instant"]["maxConcurrent"] = 1.into();
        self.sandbox.write("home/config.json", config.to_string());
        commit_packed(&self.sandbox, ".");
        self.sandbox.text(&["daemon", "start"]);
    }

    /// The milliseconds from submitting the first of `tasks` until the last is on the branch.
    fn land(&self, tasks: usize) -> f64 {
        // Counting the lines of the branch's log takes neither runner's time.
        let log = format!("project/.git/logs/refs/heads/{}", self.runner.branch());
        let moves = || self.sandbox.read(&log).lines().count();
        let (earlier, last_move) = (self.landed(), moves() + tasks);
        settle(&self.sandbox);
        let start = Instant::now();
        let took = milliseconds(|| {
            (earlier..earlier + tasks).for_each(|number| self.submit(number));
            while moves() < last_move {
                assert!(start.elapsed() < PATIENCE, "only {} tasks have landed", self.landed());
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        assert_eq!(self.landed(), earlier + tasks);
        took
    }

    fn submit(&self, number: usize) {
        match self.runner {
            Runner::Sloop => {
                let ticket = format!(".agents/sloop/tickets/task-{number}.md");
                let text = format!("---\nname: Task {number}\nblocked_by: []\n---\nAdd a file.\n");
                self.sandbox.write(&format!("project/{ticket}"), text);
                self.sloop(&["post", "--flow", "train", &ticket]);
            }
            Runner::Laneway => {
                self.sandbox.text(&["run", "--detach", "--onto", "night", "--check", "true", "Add a file."]);
            }
        }
    }

    /// How many tasks' files the branch has.
    fn landed(&self) -> usize {
        let names = self.sandbox.git(&["ls-tree", "--name-only", self.runner.branch()]);
        names.lines().filter(|name| name.starts_with("task-")).count()
    }

    fn sloop(&self, args: &[&str]) {
        let output = self.sloop_command(args).output().unwrap();
        assert!(output.status.success(), "sloop {args:?}: {output:?}");
    }

    fn sloop_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(locate("sloop"));
        command.args(args).env_clear().envs(&self.sandbox.env).current_dir(self.sandbox.path("project"));
        command
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if matches!(self.runner, Runner::Sloop) {
            let _ = self.sloop_command(&["stop", "--force"]).output();
        }
    }
}
