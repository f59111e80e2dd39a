//! What a worker's commands can reach at `workspace` authority, and what is said of the rest.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use crate::{
    agents::write,
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_mentions, id},
};

for_both!(
    a_test_listens_on_a_loopback_of_its_own,
    the_users_mirror_is_reached_unless_the_job_is_read_only,
    a_refused_host_has_the_line_that_allows_it,
    a_refused_path_has_the_line_that_allows_it,
    git_works_in_a_worktree_as_the_packet_says,
);

/// The port of a server on this machine that answers `hello from outside`.
fn server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 18\r\n\r\nhello from outside");
        }
    });
    port
}

/// A task that asks the server on `port` over plain TCP, which knows nothing of proxies.
fn ask(port: u16) -> String {
    format!(
        r#"@@shell bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && printf "GET / HTTP/1.0\r\n\r\n" >&3 && cat <&3'"#
    )
}

fn reaches(job: &Value) -> bool {
    answer(job).contains("hello from outside")
}

/// The line of the config in a job's only denial, as a config.
fn config_in(job: &Value) -> Value {
    let [denial] = &job["denials"].as_array().unwrap()[..] else { panic!("{job:#}") };
    let (_, line) = denial.as_str().unwrap().split_once(", or ").unwrap_or_else(|| panic!("{denial}"));
    format!("{{ {} }}", line.strip_suffix(" in the config)").unwrap()).parse().unwrap()
}

fn a_test_listens_on_a_loopback_of_its_own(product: Product) {
    let (rig, taken) = (Rig::new(product), server());
    let test = format!(
        "const server = require('node:http').createServer((_, response) => response.end('hello from inside'));\n\
         server.listen({taken}, '127.0.0.1', async () => {{\n\
           console.log(await (await fetch('http://127.0.0.1:{taken}')).text());\n\
           process.exit();\n\
         }});"
    );
    rig.write("project/test.cjs", test);
    assert_mentions(answer(&rig.run("@@shell node test.cjs")), "hello from inside");
    assert!(!reaches(&rig.run(&ask(taken))));
    assert!(reaches(&rig.run_with(&["--allow-net", &format!("127.0.0.1:{taken}")], &ask(taken))));
    assert!(!reaches(&rig.run(&ask(taken))), "the next job is allowed no more");
    rig.stop();
}

fn the_users_mirror_is_reached_unless_the_job_is_read_only(product: Product) {
    let (rig, mirror, other) = (Rig::new(product), server(), server());
    write(&rig.agents.home.join(".npmrc"), &format!("registry=http://127.0.0.1:{mirror}/\n"));
    rig.write("project/.npmrc", format!("registry=http://127.0.0.1:{other}/\n"));
    let job = rig.run(&ask(mirror));
    assert!(reaches(&job) && job["warnings"] == json!([]), "{job:#}");
    assert!(!reaches(&rig.run(&ask(other))), "a job could have written the project's file");
    assert!(!reaches(&rig.run_with(&["--authority", "read-only"], &ask(mirror))));
}

fn a_refused_host_has_the_line_that_allows_it(product: Product) {
    // No such name exists, so the proxy's own answer tells whether it tried.
    let task = "@@shell node -e \"fetch('http://shop.invalid/').catch(() => {})\"";
    let rig = Rig::new(product);
    let job = rig.run(task);
    assert_mentions(&job["denials"], "--allow-net shop.invalid");
    let config = config_in(&job);
    assert_eq!(rig.run_with(&["--allow-net", "shop.invalid"], task)["denials"], json!([]));
    rig.write("home/config.json", config.to_string());
    assert_eq!(rig.run(task)["denials"], json!([]));
    assert_mentions(rig.last_request(), "can reach the package registries, and shop.invalid");
}

fn a_refused_path_has_the_line_that_allows_it(product: Product) {
    let rig = Rig::new(product);
    let outside = rig.agents.directory("out side");
    let touch = |name| format!("@@shell touch '{}/{name}'", outside.display());
    let job = rig.run(&touch("refused"));
    assert_mentions(&job["denials"], &format!("--allow-write '{}'", outside.display()));

    assert_mentions(&rig.run("@@shell echo x > ~/.toolrc")["denials"], "(create it, and allow it with");

    let as_zsh_says =
        format!("@@shell echo 'zsh:1: read-only file system: {}/.toolrc'; false", rig.agents.home.display());
    assert_mentions(&rig.run(&as_zsh_says)["denials"], "(create it, and allow it with");

    let edits = rig.agents.directory("edits");
    let allow = ["--allow-write", outside.to_str().unwrap(), "--allow-write", edits.to_str().unwrap()];
    let allowed = rig.run_with(&allow, &format!("{} @@write {}/edit x", touch("option"), edits.display()));
    assert!(edits.join("edit").exists(), "{allowed:#}");
    rig.text(&["resume", id(&allowed), &touch("follow-up")]);
    rig.write("home/config.json", config_in(&job).to_string());
    rig.run(&touch("config"));
    assert_eq!(crate::rig::names(&outside), ["config", "option"]);
}

fn git_works_in_a_worktree_as_the_packet_says(product: Product) {
    let rig = Rig::new(product);
    write(&rig.agents.home.join(".config/git/ignore"), "*.mine\n");
    rig.check_out(&[
        ("web/a.txt", b"one\n"),
        (".claude/rules/a.md", b"A rule."),
        ("make.sh", b"mkdir -p new/.vscode; echo a | tee x.mine > new/.vscode/a"),
    ]);
    let head = rig.git(&["rev-parse", "HEAD"]);
    let task = "@@shell sh $(git rev-parse --show-cdup)make.sh; s=$(git status --porcelain); git add -A && git commit -qm x; echo \"[$s] $?.\"";
    for (directory, new) in [(".", "new"), ("web", "web/new")] {
        let job = rig.run_with(&["--worktree", "--cwd", directory], task);
        let commits = !rig.last_request().contains("`git add` and `git commit` do not");
        assert_eq!(commits, product == CLAUDE && directory == ".");
        assert_mentions(answer(&job), &format!("[?? {new}/] {}.", if commits { 0 } else { 128 }));
        assert_mentions(rig.text(&["diff", id(&job)]), &format!("b/{new}"));
        assert_eq!(rig.git(&["rev-parse", "HEAD"]), head);
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_users_own_sandbox_settings_still_count_for_codex() {
    let (rig, port) = (Rig::new(CODEX), server());
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    let own = "sandbox_mode = 'danger-full-access'\nsandbox_workspace_write.exclude_tmpdir_env_var = true\n";
    write(&rig.agents.codex_config(), &format!("{own}{config}"));
    assert!(!reaches(&rig.run(&ask(port))));
    assert_mentions(answer(&rig.run("@@shell touch $TMPDIR/x")), "Read-only file system");
    rig.stop();
    write(&rig.agents.codex_config(), &format!("sandbox_workspace_write.network_access = true\n{config}"));
    assert!(reaches(&rig.run(&ask(port))));
}
