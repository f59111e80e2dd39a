//! What a worktree costs a job, through the command line, beside what git and `cp` take for the same files.

use std::{
    array,
    fs::{self, File},
    io::Write,
    path::Path,
    process::Command,
    time::SystemTime,
};

use crate::{
    agents::write,
    measure::{count, figure, outcome, percentile, print_table, timed},
    rig::{commit_packed, locate, settle},
    sandbox::{LANEWAY, Sandbox},
};

const ROUNDS: usize = 7;
/// How many files a job edits.
const EDITS: usize = 3;
/// The share of the plain tool's time that Laneway's must stay under.
const TARGET: f64 = 0.25;

pub fn all() {
    let heading = ["Measure", "Laneway", "Beside", "That takes", "Ratio", "Target", ""];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for (label, files) in [("10,000 files", 10_000), ("100,000 files", 100_000)] {
        eprintln!("Timing a checkout of {label}");
        rows.extend(checkout(label, count(files)));
    }
    rows.extend([node_modules(), cargo()]);
    print_table(rows);
}

type Row = Vec<String>;

fn checkout(label: &str, files: usize) -> [Row; 6] {
    let project = Project::of_sources(files);
    // Each of these two fills a new slot, which the project then keeps, so they are timed once.
    let (first, beside) = (project.run(&["--worktree"]), project.run(&["--worktree"]));
    project.sandbox.text(&["discard", &beside.id]);
    project.apply(&first);

    let [add, start, whole, apply] = medians(|| {
        let add = project.time_copy(&["git", "worktree", "add", "--detach", "../copy"]);
        project.sandbox.git(&["worktree", "prune"]);
        let (job, apply) = project.next_worktree_job();
        [add, job.start, job.whole, apply]
    });

    let elsewhere = project.sandbox.path("no-checkout");
    (0..EDITS).for_each(|n| write(&elsewhere.join(source(n)), ""));
    let [status, in_place] = medians(|| {
        let (job, floor) = (project.run(&[]), project.run(&["--cwd", elsewhere.to_str().unwrap()]));
        assert!(project.sandbox.text(&["diff", &job.id]).contains("+// An edit"));
        [project.time(&["git", "status"]), job.whole - floor.whole]
    });

    let add = ("`git worktree add`", add);
    let row = |name, took, beside, target| timing(&format!("{label}: {name}"), took, beside, target);
    [
        row("the second job starts", start, add, Some(TARGET)),
        row("the first job starts", first.start, add, None),
        row("a second starts while the first is open", beside.start, add, None),
        row("the second job, to its end", whole, add, None),
        row("`apply` of its change", apply, ("`git status`", status), None),
        row("what its diff adds to a job in place", in_place, ("`git status`", status), None),
    ]
}

/// Two projects that differ only in an ignored `node_modules`.
fn node_modules() -> Row {
    let projects = [(); 2].map(|()| Project::of_sources(count(10_000)));
    write_sources(&projects[1].sandbox.path("project/node_modules"), count(30_000));
    for project in &projects {
        project.next_worktree_job();
    }
    let [copy, added] = medians(|| {
        let copy = projects[1].time_copy(&["cp", "-a", "node_modules", "../copy"]);
        let [without, with] = projects.each_ref().map(|project| project.next_worktree_job().0.start);
        [copy, with - without]
    });
    let last = format!("$ [ -f node_modules/{} ] || exit 1", source(count(30_000) - 1));
    projects[1].sandbox.text(&["run", "--worktree", &last]);
    timing("What a `node_modules` of 30,000 files adds to the start", added, ("`cp -a`", copy), Some(TARGET))
}

/// A workspace in which `app` depends on six parts, and each of those on `base`.
fn cargo() -> Row {
    let sandbox = Sandbox::new();
    let parts = ["part1", "part2", "part3", "part4", "part5", "part6"];
    let mut crates = vec![("base", &[][..]), ("app", &parts)];
    crates.extend(parts.map(|name| (name, &["base"][..])));
    for (name, needs) in &crates {
        let needs: String = needs.iter().map(|it| format!("{it}.path = '../{it}'\n")).collect();
        let manifest = format!("package = {{ name = '{name}', edition = '2024' }}\n[dependencies]\n{needs}");
        write(&sandbox.path(&format!("project/crates/{name}/Cargo.toml")), &manifest);
        write(&sandbox.path(&format!("project/crates/{name}/src/lib.rs")), "#[test]\nfn passes() {}\n");
    }
    sandbox.write("project/Cargo.toml", "workspace = { members = ['crates/*'], resolver = '3' }\n");
    let project = Project::commit(sandbox);
    project.time(&["cargo", "generate-lockfile"]);

    let library = |name| format!("crates/{name}/src/lib.rs");
    // Only the end of a passing check's output is kept, so the check does the counting.
    let check = r#"log=$(cargo test 2>&1) && echo "$log" | grep Compiling | wc -l"#;
    let compiled = |edited| {
        let task = format!("$ echo '// An edit' >>{}", library(edited));
        let job = project.sandbox.json(&["run", "--worktree", "--check", check, &task]);
        assert_eq!(job["verdict"], "verified", "{job:#}");
        project.sandbox.text(&["apply", job["id"].as_str().unwrap()]);
        job["checks"][0]["output"].as_str().unwrap().trim().parse::<usize>().unwrap()
    };
    let first = compiled("part1");
    assert_eq!(first, crates.len());
    project.edit(&library("part2"));
    // The user's part and the job's have changed, and `app` depends on them.
    let (second, changed) = (compiled("part3"), 3);
    vec![
        "Crates that the second job's `cargo test` compiles".into(),
        second.to_string(),
        "The first job's".into(),
        first.to_string(),
        format!("{:.2}", second as f64 / first as f64),
        format!("the {changed} that changed"),
        outcome(second == changed),
    ]
}

/// A git checkout with packed objects, and a daemon that is running.
struct Project {
    sandbox: Sandbox,
}

/// A job that has ended, with the milliseconds from launching the command until its worker ran, and until its end.
struct Job {
    id: String,
    start: f64,
    whole: f64,
}

impl Project {
    fn of_sources(files: usize) -> Self {
        let sandbox = Sandbox::new();
        write_sources(&sandbox.path("project"), files);
        Self::commit(sandbox)
    }

    fn commit(mut sandbox: Sandbox) -> Self {
        // The toolchain's own Cargo comes first, since rustup's would look for it in the scratch home.
        let cargo = Path::new(env!("CARGO")).parent().unwrap().display();
        let path = format!("{cargo}:{}:{}", std::env::var("PATH").unwrap(), sandbox.env["PATH"]);
        sandbox.env.insert("PATH".into(), path);
        std::os::unix::fs::symlink(locate("git"), sandbox.path("bin/git")).unwrap();
        sandbox.write("project/.gitignore", "/node_modules\n/target\n");
        commit_packed(&sandbox, ".");
        sandbox.text(&["daemon", "start"]);
        Self { sandbox }
    }

    /// Runs a job that edits a few files. Its worker answers with the time at which it began.
    fn run(&self, options: &[&str]) -> Job {
        let files = (0..EDITS).map(source).collect::<Vec<_>>().join(" ");
        let task = format!("$ answer=$(date +%s.%N); echo '// An edit' | tee -a {files} >/dev/null");
        settle(&self.sandbox);
        let launched = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let (whole, job) = timed(|| self.sandbox.json(&[&["run", &task], options].concat()));
        assert_eq!(job["status"], "completed", "{job:#}");
        let began: f64 = job["resultText"].as_str().unwrap().parse().unwrap();
        Job { id: job["id"].as_str().unwrap().into(), start: (began - launched) * 1000.0, whole }
    }

    /// The user edits a file, and a job then runs in a worktree. Also gives the time of applying that.
    fn next_worktree_job(&self) -> (Job, f64) {
        self.edit(&source(EDITS));
        let job = self.run(&["--worktree"]);
        let apply = self.apply(&job);
        (job, apply)
    }

    fn apply(&self, job: &Job) -> f64 {
        let text = || self.sandbox.read(&format!("project/{}", source(0)));
        let before = text();
        let took = self.time(&[LANEWAY, "apply", &job.id]);
        assert_eq!(text(), before + "// An edit\n");
        took
    }

    fn edit(&self, name: &str) {
        let mut file = File::options().append(true).open(self.sandbox.path("project").join(name)).unwrap();
        writeln!(file, "// The user's edit").unwrap();
    }

    /// The milliseconds that a command takes in the project. It must succeed.
    fn time(&self, words: &[&str]) -> f64 {
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .envs(&self.sandbox.env)
            .current_dir(self.sandbox.path("project"));
        settle(&self.sandbox);
        let (took, output) = timed(|| command.output().unwrap());
        assert!(output.status.success(), "{words:?}: {output:?}");
        took
    }

    /// The time of a command that makes `../copy`, which is then deleted.
    fn time_copy(&self, words: &[&str]) -> f64 {
        let took = self.time(words);
        fs::remove_dir_all(self.sandbox.path("copy")).unwrap();
        took
    }
}

/// A file's path, in a tree of three levels with about twelve files in each directory at the bottom.
fn source(n: usize) -> String {
    format!("packages/p{}/src/m{}/d{}/f{n}.ts", n / 1200, n / 120 % 10, n / 12 % 10)
}

/// Writes text like source code, from 300 bytes to 40 KB a file. Most files are small.
pub fn write_sources(root: &Path, files: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for n in 0..files {
        let (bytes, mut text) = (300.0 * 128f64.powf(random.f64().powi(2)), String::new());
        while text.len() < bytes as usize {
            let [name, call, argument] = array::from_fn(|_| random.u16(..1000));
            text += &format!("export const value{name} = compute{call}(input, {argument});\n");
        }
        write(&root.join(source(n)), &text);
    }
}

/// The median of each time that a round gives.
fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..count(ROUNDS)).map(|_| round()).collect();
    array::from_fn(|index| percentile(&rounds.iter().map(|times| times[index]).collect::<Vec<_>>(), 50))
}

fn timing(name: &str, took: f64, (tool, tool_took): (&str, f64), target: Option<f64>) -> Row {
    let ratio = took / tool_took;
    vec![
        name.into(),
        format!("{} ms", figure(took)),
        tool.into(),
        format!("{} ms", figure(tool_took)),
        format!("{ratio:.2}"),
        target.map(|target| format!("under {target}")).unwrap_or_default(),
        target.map(|target| outcome(ratio < target)).unwrap_or_default(),
    ]
}
