//! What Claude Code and Codex cannot reach through a link of their own making, or through a service of the user's.

use std::{fs, os::unix::net::UnixListener};

use serde_json::json;

use crate::{
    rig::{CLAUDE, CODEX, LONG_COMMAND, Product, Rig, answer, assert_has, assert_mentions, names},
    sandbox::eventually,
};

for_both!(
    a_link_in_the_place_of_out_opens_nothing,
    an_answer_names_the_jobs_own_out,
    the_users_services_do_not_answer,
    a_cancelled_command_leaves_no_placeholder,
);

fn a_link_in_the_place_of_out_opens_nothing(product: Product) {
    let rig = Rig::new(product);
    answer(&rig.run("@@say first"));
    let [first, own, next] = ["ext-1", "ext-2", "ext-3"].map(|id| rig.out_directory(id));
    let lane = first.ancestors().nth(3).unwrap().to_str().unwrap();
    let swap = "name=$(ls .out); mv .out .gone && mkdir .out && ln -s ../jobs/ext-1/out .out/$name";
    let task = format!("@@shell {swap} @@write {}/forged x", own.display());
    let job = rig.run_with(&["--cwd", lane, "--check", &format!("touch {}/checked", own.display())], &task);
    assert_eq!((names(&first), own.is_symlink()), (vec![], false), "{job:#}");

    let job = rig.run_with(&["--cwd", lane], &format!("@@write {}/report x", next.display()));
    assert_has(&job, json!({ "status": "completed", "artifacts": ["jobs/ext-3/out/report"] }));
    assert!(names(&first).is_empty());
}

fn an_answer_names_the_jobs_own_out(product: Product) {
    let rig = Rig::new(product);
    let out = rig.out_directory("ext-1");
    let job = rig.run(&format!("@@shell cd {} && touch report && realpath report", out.display()));
    assert_mentions(answer(&job), out.join("report").to_str().unwrap());
}

fn the_users_services_do_not_answer(product: Product) {
    let mut rig = Rig::new(product);
    // A socket's path cannot be long.
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("docker.sock");
    let service = UnixListener::bind(&socket).unwrap();
    service.set_nonblocking(true).unwrap();
    rig.sandbox.env.insert("DOCKER_HOST".into(), format!("unix://{}", socket.display()));
    let job = rig.run(&format!("@@shell socat /dev/null UNIX-CONNECT:{}; echo >ran", socket.display()));
    assert!(rig.path("project/ran").exists() && service.accept().is_err(), "{job:#}");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_patches_its_out_together_with_what_is_allowed_and_with_nothing_else() {
    let rig = Rig::new(CODEX);
    let allowed = rig.agents.directory("allowed");
    let private = allowed.join("private");
    fs::create_dir(&private).unwrap();
    let config = rig.agents.codex_config();
    let profile =
        format!("[permissions.own]\nextends = ':workspace'\nfilesystem = {{ {private:?} = 'deny' }}");
    let text = format!("default_permissions = 'own'\n{}\n{profile}\n", fs::read_to_string(&config).unwrap());
    fs::write(config, text).unwrap();
    for (id, file, is_written) in
        [("ext-1", allowed.join("file"), true), ("ext-2", private.join("file"), false)]
    {
        let report = rig.out_directory(id).join("report");
        let files = [&report, &file].map(|path| format!("*** Add File: {}\n+x\n", path.display())).concat();
        let task =
            format!("@@tool apply_patch {}", json!(format!("*** Begin Patch\n{files}*** End Patch\n")));
        let job = rig.run_with(&["--allow-write", allowed.to_str().unwrap()], &task);
        assert_eq!(file.exists(), is_written, "{job:#}");
    }
}

fn a_cancelled_command_leaves_no_placeholder(product: Product) {
    let rig = Rig::new(product);
    rig.check_out(&[(".gitignore", b"node_modules\n"), ("web/index.js", b"")]);
    rig.write("project/node_modules/lib", "");
    let task = LONG_COMMAND.replace("effects", "started");
    let id = rig.text(&["run", "--detach", "--lane", product, "--cwd", "web", &task]).trim().to_owned();
    eventually("the command to start", || rig.path("project/web/started").exists().then_some(()));
    // Claude Code's sandbox leaves this there only now and then.
    let placeholder = rig.out_directory(&id).join(".mcp.json");
    assert!(fs::File::create_new(&placeholder).is_ok() || placeholder.exists());
    rig.text(&["cancel", &id]);
    rig.stop();
    let directories = [rig.path("project/web"), rig.path("project/node_modules"), rig.out_directory(&id)];
    assert_eq!(directories.map(|it| names(&it)), [vec!["index.js", "started"], vec!["lib"], vec![]]);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_worker_that_ends_leaves_the_placeholders_of_anothers_command_in_place() {
    let rig = Rig::new(CODEX);
    let on_claude = || rig.json(&["run", "--lane", CLAUDE, "--new-session", "@@say hello"]);
    let first = on_claude();
    let id = rig.submit(&format!("{LONG_COMMAND}; mkdir -p .codex; echo >.codex/config.toml"));
    rig.wait_for_command(&id);
    assert_ne!(on_claude()["pid"], first["pid"]);
    rig.release();
    assert_mentions(answer(&rig.wait(&id)), "Read-only file system");
    assert!(!rig.path("project/.codex/config.toml").exists());
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_killed_workers_placeholders_go_when_the_last_turn_in_its_checkout_ends() {
    let rig = Rig::new(CODEX);
    rig.check_out(&[("web/index.js", b"")]);
    let wait_in_web = LONG_COMMAND.replace("effects", "started");
    let killed = rig.text(&["run", "--detach", "--lane", CODEX, "--cwd", "web", &wait_in_web]);
    eventually("the command to start", || rig.path("project/web/started").exists().then_some(()));
    // Codex may take its own away in time, so this stands for one that it leaves.
    fs::create_dir(rig.path("project/web/.idea")).unwrap();
    let other = rig.detach(CLAUDE, LONG_COMMAND);
    rig.wait_for_command(&other);
    rig.text(&["cancel", killed.trim()]);
    rig.wait_for(killed.trim(), "canceled");
    assert!(rig.path("project/web/.idea").exists());
    rig.release();
    answer(&rig.wait(&other));
    assert_eq!(names(&rig.path("project/web")), ["index.js", "started"]);
}
