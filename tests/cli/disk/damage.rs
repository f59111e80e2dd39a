//! A store whose files are damaged while no daemon runs.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Output,
};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

const LONG_ANSWER: &str = "$ answer=$(head -c 100000 /dev/zero | tr '\\0' x)";

/// The files under a directory, by their paths from there.
type Files = BTreeMap<PathBuf, Vec<u8>>;

fn read_files(directory: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(directory).into_iter().flatten().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(read_files(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Stops the daemon, and gives the files of its store.
fn stop(sandbox: &Sandbox) -> Files {
    sandbox.text(&["daemon", "stop"]);
    eventually("the store to close", || {
        fs::File::open(sandbox.path("home/store/lock")).unwrap().try_lock().ok()
    });
    read_files(&sandbox.path("home/store"))
}

fn replace_store(sandbox: &Sandbox, files: &Files) {
    fs::remove_dir_all(sandbox.path("home/store")).unwrap();
    files.iter().for_each(|(path, bytes)| sandbox.write(&format!("home/store/{}", path.display()), bytes));
}

fn find(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
}

fn texts(output: Output) -> (String, String) {
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// As an earlier version left it.
fn without_copy(mut files: Files) -> Files {
    files.retain(|path, _| !path.ends_with("copy") && !path.ends_with("closed"));
    files.insert("format".into(), b"1".into());
    files
}

#[test]
fn whichever_file_is_damaged_every_record_is_there_or_is_named_and_nothing_is_destroyed() {
    let sandbox = Sandbox::new();
    for task in ["first", LONG_ANSWER, "third"] {
        sandbox.text(&["run", task]);
    }
    stop(&sandbox);
    sandbox.output(&["run", "--lane", "b", "$ exit 1"]);
    let (export, whole) = (sandbox.text(&["export"]), stop(&sandbox));
    let seed = std::env::var("LANEWAY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);

    for (path, bytes) in whole.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        // sled fills the rest of its file with zeros.
        let used = bytes.iter().rposition(|byte| *byte != 0).unwrap() + 1;
        let mut flipped = bytes.clone();
        flipped[random.usize(..used)] ^= 1 << random.u8(..8);
        let cut = bytes[..random.usize(..used)].to_vec();
        for (kind, damaged) in [("flip", Some(flipped)), ("cut", Some(cut)), ("deletion", None)] {
            let mut files = whole.clone();
            files.remove(path);
            files.extend(damaged.clone().map(|bytes| (path.clone(), bytes)));
            replace_store(&sandbox, &files);

            let (found, said) = texts(sandbox.output(&["export"]));
            let (after, case) =
                (stop(&sandbox), format!("seed {seed}, {kind} of {}: {said}", path.display()));
            if path.starts_with("large") {
                let lost: Vec<_> = export.lines().filter(|line| !found.contains(line)).collect();
                assert!(
                    matches!(lost[..], [line] if line.contains("head -c")) && said.contains("of ext-2"),
                    "{case}"
                );
            } else {
                assert!(found == export, "{case}");
            }
            if path.ends_with("db") {
                assert!(said.contains("Every record was brought back"), "{case}");
            }
            if let Some(damaged) = damaged.filter(|_| !said.is_empty()) {
                assert!(after.values().any(|bytes| *bytes == damaged), "{case}");
            }
            assert!(!said.contains("disk"), "{case}");
        }
    }
}

#[test]
fn a_repair_is_told_by_every_command_until_its_files_are_taken_away() {
    let sandbox = Sandbox::new();
    (0..4).for_each(|n| drop(sandbox.text(&["run", &format!("task {n}")])));
    let mut files = stop(&sandbox);
    let log = files.get_mut(Path::new("sled/db")).unwrap();
    let place = find(log, "task 1");
    log[place] ^= 1;
    replace_store(&sandbox, &files);

    assert_eq!(sandbox.json(&["jobs"]).as_array().unwrap().len(), 4);
    assert_eq!(sandbox.json(&["run", "later"])["id"], "ext-5");
    stop(&sandbox);
    assert!(sandbox.stderr(&["stats"], 0).contains("the store was found damaged"));
    assert!(sandbox.text(&["doctor"]).contains("store: the store was found damaged"));
    let kept = sandbox.json(&["doctor"])["damage"]["repairs"][0]["kept"].clone();
    fs::remove_dir_all(kept.as_str().unwrap()).unwrap();
    assert_eq!(sandbox.stderr(&["stats"], 0), "");
}

#[test]
fn a_lost_answer_fails_its_job_alone_and_an_export_brings_it_back() {
    let sandbox = Sandbox::new();
    for task in ["first", LONG_ANSWER, "third"] {
        sandbox.text(&["run", task]);
    }
    sandbox.text(&["export", "before.jsonl"]);
    fs::remove_dir_all(sandbox.path("home/store/large")).unwrap();
    stop(&sandbox);

    let doctor = sandbox.output(&["doctor", "--json"]);
    assert_eq!(doctor.status.code(), Some(1));
    assert_eq!(
        serde_json::from_slice::<Value>(&doctor.stdout).unwrap()["damage"]["records"][0]["job"],
        "ext-2"
    );
    let job = sandbox.json(&["show", "ext-2"]);
    assert!(job["status"] == "failed" && job["lastError"].as_str().unwrap().contains("is missing"), "{job}");
    assert_eq!(sandbox.json(&["resume", "ext-2", "go on"])["status"], "completed");
    assert!(sandbox.stderr(&["export", "after.jsonl"], 1).contains("of ext-2 is damaged"));
    let other = Sandbox::new();
    other.text(&["import", sandbox.path("project/after.jsonl").to_str().unwrap()]);
    assert_eq!(other.json(&["jobs"]).as_array().unwrap().len(), 4);

    assert_eq!(sandbox.json(&["import", "before.jsonl"])["added"], 1);
    let (answer, said) = texts(sandbox.output(&["wait", "ext-2"]));
    assert!(answer.len() == 100_001 && !said.contains("damaged"), "{said}");
}

#[test]
fn a_store_with_no_copy_gives_what_is_intact_and_names_the_job_that_is_not() {
    let sandbox = Sandbox::new();
    (1..=12).for_each(|n| drop(sandbox.text(&["run", &format!("task {n}.")])));
    let mut files = without_copy(stop(&sandbox));
    let log = files.get_mut(Path::new("sled/db")).unwrap();
    let place = find(log, "task 4.");
    log[place..place + 4096].fill(0);
    replace_store(&sandbox, &files);

    let (jobs, said) = texts(sandbox.output(&["jobs", "--json"]));
    let jobs: Vec<Value> = serde_json::from_str(&jobs).unwrap();
    let completed = jobs.iter().filter(|job| job["status"] == "completed").count();
    assert!(completed >= 11 && said.contains("any job after ext-12 may be missing"), "{completed}: {said}");
    for id in (1..=12).map(|n| format!("ext-{n}")) {
        assert!(jobs.iter().any(|job| job["id"] == id && job["status"] == "completed") || said.contains(&id));
    }
}

#[test]
fn what_a_cut_has_taken_from_a_store_with_no_copy_is_not_done_again() {
    let sandbox = Sandbox::new();
    sandbox.detach("a", "$ echo 1 >>effects; until [ -e go ]; do sleep 0.02; done");
    sandbox.detach("a", "$ echo 2 >>effects");
    sandbox.detach("a", "$ echo 3 >>effects");
    sandbox.text(&["cancel", "ext-3"]);
    sandbox.detach("b", "its id is lost");
    sandbox.write("project/go", "");
    sandbox.text(&["wait", "ext-2"]);
    let mut files = stop(&sandbox);
    files.remove(Path::new("copy"));
    let log = files.get_mut(Path::new("sled/db")).unwrap();
    log.truncate(find(log, "canceled"));
    replace_store(&sandbox, &files);
    // No keeper can tell from its log what has run.
    fs::remove_dir_all(sandbox.path("home/logs")).unwrap();

    let said = sandbox.stderr(&["stats"], 0);
    assert!(said.contains("Stopped, since they may have run: ext-1, ext-2"), "{said}");
    let new = sandbox.json(&["run", "--lane", "a", "after the repair"]);
    assert!(new["id"].as_str().unwrap()[4..].parse::<u64>().unwrap() > 4, "{new}");
    assert_eq!(sandbox.json(&["show", "ext-2"])["status"], json!("retryable"));
    assert_eq!(sandbox.read("project/effects"), "1\n2\n");
}
