//! A power cut and a full disk, on file systems of their own. Mounting needs root: `scripts/power-cut` runs these.
//! The tests of damaged files need no root.

mod damage;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use serde_json::{Value, json};

use crate::{
    night,
    sandbox::{Sandbox, eventually},
};

/// Below and above the limits of a record, of a value in sled, and of a page in sled.
const SIZES: [usize; 6] = [10, 3000, 30_000, 40_000, 300_000, 4_200_000];

/// A file system in a sandbox, on its home unless another place is named.
struct Mount(PathBuf);

impl Mount {
    fn new(sandbox: &Sandbox, options: &[&str], source: &Path) -> Self {
        Self::at(sandbox, "home", options, source)
    }

    fn at(sandbox: &Sandbox, name: &str, options: &[&str], source: &Path) -> Self {
        fs::create_dir_all(sandbox.path(name)).unwrap();
        run(Command::new("mount").args(options).arg(source).arg(sandbox.path(name)));
        Self(sandbox.path(name))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

/// A task of about `size` bytes, whose answer is that long too.
fn task(name: &str, size: usize) -> String {
    format!("$ echo {name} >>effects; answer=$(head -c {size} /dev/zero | tr '\\0' r)\n{}", "t".repeat(size))
}

fn submit(sandbox: &Sandbox, lane: &str, task: &str) -> Result<String, String> {
    let output = sandbox.output_with_stdin(&["run", "--detach", "--lane", lane, "-"], task.as_bytes());
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
#[ignore = "needs root: run scripts/power-cut"]
fn a_power_cut_loses_no_acknowledged_job_or_result() {
    for cut_after in [1, 4, 13, 40, 75] {
        let sandbox = Sandbox::new();
        let (image, copy) = (sandbox.path("disk.img"), sandbox.path("copy.img"));
        fs::File::create(&image).unwrap().set_len(1 << 30).unwrap();
        run(Command::new("mkfs.ext4").arg("-q").arg(&image));
        // The journal commits only when asked to, so the image holds what was synced and little else.
        let mount = Mount::new(&sandbox, &["-o", "loop,commit=600"], &image);
        sandbox.configure(json!({}));
        run(Command::new("sync").arg("-f").arg(sandbox.path("home")));

        let acknowledged = work_until_cut(&sandbox, cut_after);
        run(Command::new("cp").arg("--sparse=always").arg(&image).arg(&copy));
        drop(mount);
        let _mount = Mount::new(&sandbox, &["-o", "loop"], &copy);

        for (id, task, result) in &acknowledged {
            let job = sandbox.json(&["wait", id]);
            assert!(job["task"] == *task, "the task of {id} is damaged");
            assert!(
                result.as_ref().is_none_or(|result| job["resultText"] == *result),
                "the result of {id} is lost"
            );
            assert!(
                job["status"] == "completed" || (result.is_none() && job["status"] == "retryable"),
                "{id}: {}",
                job["lastError"]
            );
        }
        assert!(!sandbox.path("home/store/damaged").exists(), "a power cut was taken for damage");
        let effects = sandbox.read("project/effects");
        assert!(
            effects.lines().all(|effect| effects.lines().filter(|other| *other == effect).count() == 1),
            "{effects}"
        );
        sandbox.kill_everything();
    }
}

#[test]
#[ignore = "needs root: run scripts/power-cut"]
fn each_task_of_a_plan_lands_once_through_power_cuts() {
    let sandbox = Sandbox::new();
    let mut image = sandbox.path("disk-0.img");
    fs::File::create(&image).unwrap().set_len(1 << 29).unwrap();
    run(Command::new("mkfs.ext4").arg("-q").arg(&image));
    // The store, the worktrees and the repository are all on the disk. A worker's threads are its vendor's business.
    let mount_all = |image: &Path| {
        let disk = Mount::at(&sandbox, "disk", &["-o", "loop,commit=600"], image);
        let bind = |name| {
            fs::create_dir_all(disk.0.join(name)).unwrap();
            Mount::at(&sandbox, name, &["--bind"], &disk.0.join(name))
        };
        (["home", "user", "project"].map(bind), disk)
    };
    let mut mounts = mount_all(&image);
    sandbox.configure(json!({}));
    night::set_up(&sandbox);
    run(Command::new("sync").arg("-f").arg(sandbox.path("home")));

    let plan = night::write_plan(&sandbox, "night");
    let count = |name: &str| fs::read_dir(sandbox.path(name)).unwrap().count();
    let commits = || sandbox.git(&["rev-list", "--branches"]).lines().count();
    // The first cut comes as the workers start, and each of the others after one more commit.
    for cut in 1..=6 {
        sandbox.text(&["plan", "--detach", &plan]);
        eventually("the moment of the cut", || (count("threads") > 5 && commits() >= cut).then_some(()));
        sandbox.kill_everything();
        let copy = sandbox.path(&format!("disk-{cut}.img"));
        run(Command::new("cp").arg("--sparse=always").arg(&image).arg(&copy));
        drop(mounts);
        fs::remove_file(std::mem::replace(&mut image, copy)).unwrap();
        mounts = mount_all(&image);
    }
    night::see_through(&sandbox, &plan);
    night::assert_landed(&sandbox, "night");
    sandbox.kill_everything();
}

/// Runs jobs on two lanes, and kills everything right after the `cut_after`th acknowledgement. Gives each
/// acknowledged job's id and task, and its result if that was acknowledged too.
fn work_until_cut(sandbox: &Sandbox, cut_after: usize) -> Vec<(String, String, Option<Value>)> {
    let (acknowledged, is_cut) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let acknowledge = |record| {
        let mut acknowledged = acknowledged.lock().unwrap();
        if !is_cut.load(Ordering::SeqCst) {
            acknowledged.push(record);
            is_cut.store(acknowledged.len() == cut_after, Ordering::SeqCst);
        }
        if is_cut.load(Ordering::SeqCst) {
            sandbox.kill_everything();
        }
        (!is_cut.load(Ordering::SeqCst)).then_some(())
    };
    let work = |lane: &str| -> Option<()> {
        for (n, size) in SIZES.into_iter().cycle().enumerate() {
            let task = task(&format!("{lane}{n}"), size);
            let id = submit(sandbox, lane, &task).ok()?;
            acknowledge((id.clone(), task.clone(), None))?;
            let job: Value = serde_json::from_slice(&sandbox.output(&["wait", &id, "--json"]).stdout).ok()?;
            acknowledge((id, task, Some(job["resultText"].clone())))?;
        }
        None
    };
    thread::scope(|scope| {
        scope.spawn(|| work("a"));
        work("b");
    });
    let acknowledged = acknowledged.into_inner().unwrap();
    assert_eq!(acknowledged.len(), cut_after);
    acknowledged
}

#[test]
#[ignore = "needs root: run scripts/power-cut"]
fn a_full_disk_is_a_clear_error_and_all_that_was_acknowledged_is_there_afterwards() {
    for size in [1000, 100_000] {
        let sandbox = Sandbox::new();
        let _mount = Mount::new(&sandbox, &["-t", "tmpfs", "-o", "size=32m"], Path::new("tmpfs"));
        sandbox.configure(json!({}));
        let mut ids = vec![submit(&sandbox, "a", &task("first", size)).unwrap()];
        sandbox.text(&["wait", &ids[0]]);
        ids.push(sandbox.detach("b", &format!("$ mkfifo go; cat go\n{}", task("paused", size))));
        eventually("the paused job", || sandbox.path("project/go").exists().then_some(()));

        assert!(fs::write(sandbox.path("home/ballast"), vec![1; 32 << 20]).is_err());
        let refusal =
            eventually("a refusal", || match submit(&sandbox, "b", &task(&ids.len().to_string(), size)) {
                Ok(id) => {
                    ids.push(id);
                    None
                }
                Err(refusal) => Some(refusal),
            });
        assert!(
            refusal.contains("No space left on device") && refusal.contains("Free some disk space"),
            "{refusal}"
        );
        fs::write(sandbox.path("project/go"), "").unwrap();
        eventually("the paused job's work", || {
            sandbox.read("project/effects").contains("paused").then_some(())
        });

        fs::remove_file(sandbox.path("home/ballast")).unwrap();
        for id in &ids {
            assert_eq!(sandbox.text(&["wait", id]).len(), size + 1);
        }
        assert_eq!(sandbox.read("project/effects").lines().count(), ids.len());
        assert!(!sandbox.path("home/store/damaged").exists(), "a full disk was taken for damage");
        sandbox.kill_everything();
    }
}

#[test]
#[ignore = "needs root: run scripts/power-cut"]
fn an_apply_to_a_full_disk_changes_nothing() {
    let sandbox = Sandbox::new();
    run(Command::new("mount").args(["-t", "tmpfs", "-o", "size=4m", "tmpfs"]).arg(sandbox.path("project")));
    let _mount = Mount(sandbox.path("project"));
    sandbox.check_out(&[("a", b"one\n")]);
    sandbox.write("project/mine", "unsaved\n");
    // Git would write zeros as a hole, which takes no space.
    sandbox.text(&[
        "run",
        "--worktree",
        r"$ echo two >>a; head -c 3000000 /dev/zero | tr '\0' x >>mine; echo >z",
    ]);
    sandbox.write("project/.git/ballast", vec![1; 2_500_000]);
    let before = sandbox.checkout();
    assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains("mine"));
    assert_eq!(sandbox.checkout(), before);

    fs::remove_file(sandbox.path("project/.git/ballast")).unwrap();
    sandbox.text(&["apply", "ext-1"]);
    assert_eq!(
        (sandbox.read("project/a"), sandbox.read("project/mine").len()),
        ("one\ntwo\n".into(), 3_000_008)
    );
}
