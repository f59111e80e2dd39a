//! The Claude Code and Codex drivers, with the real programs on the scripted model.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "../../../tests/support/agents.rs"]
mod agents;
#[path = "drivers/lane.rs"]
mod lane;

use std::{fs, os::unix::fs::symlink, path::Path, time::Duration};

use agents::{Agents, Login, write};
use base64::{Engine, prelude::BASE64_STANDARD};
use lane::{Lane, Ran, claude, codex, is_running, long_nap, until};
use laneway_core::{
    Authority, Event, FailureKind,
    model::{ModelOptions, Product, QuotaReading, Vars},
    ports::{Products, driver::Control},
};
use serde_json::{Value, json};

/// Makes a test for each product out of each function.
macro_rules! for_both {
    ($($name:ident),* $(,)?) => {
        for_both!(claude: $($name),*);
        for_both!(codex: $($name),*);
    };
    ($product:ident: $($name:ident),*) => {
        mod $product {$(
            #[tokio::test]
            #[ignore = "needs the pinned tools: run scripts/test"]
            async fn $name() {
                super::$name(super::$product()).await;
            }
        )*}
    };
}

for_both!(
    a_thread_goes_on_warm_and_cold,
    tuning_is_sent_and_never_inherited,
    images_and_huge_prompts_arrive,
    workspace_writes_to_its_two_directories_only,
    commands_write_to_what_the_launch_names,
    laneways_home_is_safe_inside_the_directory,
    read_only_writes_nothing_and_full_anything,
    a_repository_chooses_no_command,
    failures_have_their_kinds,
    an_unreachable_server_fails_the_turn,
    a_refused_login_says_how_to_sign_in,
    a_plan_is_read_and_its_end_has_a_time,
    a_steer_is_answered_whenever_it_comes,
    an_interrupt_ends_commands_and_keeps_the_thread,
    a_killed_worker_leaves_nothing_behind,
    compaction_is_reported,
    a_product_status_tells_login_sandbox_and_models,
);

fn set_up(product: Product, login: Login) -> (Agents, Lane) {
    let agents = Agents::start(login);
    let lane = Lane::new(&agents.root, product, Vars(agents.env.clone()));
    (agents, lane)
}

fn is_claude(lane: &Lane) -> bool {
    lane.launch.product.protocol.driver == "claude"
}

fn names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

async fn inspect(lane: &mut Lane) -> Value {
    serde_json::from_str(lane.run("@@inspect").await.answer()).unwrap()
}

fn is_tool_call(event: &Event) -> bool {
    matches!(event, Event::ToolCall { .. })
}

fn was_denied(ran: &Ran, target: &str) -> bool {
    ran.report.denials.iter().any(|denial| denial.contains(target))
}

async fn a_thread_goes_on_warm_and_cold(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    let first = lane.run("WORD=kiwi @@shell echo hello @@say done").await;
    assert_eq!(first.answer(), "done");
    let said_hello = |it: &Event| matches!(it, Event::ToolResult { output, failed: false, .. } if output.contains("hello"));
    assert!(first.events.iter().any(is_tool_call) && first.events.iter().any(said_hello), "{first:#?}");
    assert_eq!((first.report.usage.input_tokens, first.report.warnings.len()), (200, 0), "{first:#?}");

    let warm = lane.run("/clear @@recall WORD").await;
    assert_eq!((warm.answer(), warm.report.pid), ("WORD=kiwi", first.report.pid));
    assert_eq!((warm.report.usage.input_tokens, warm.report.usage.output_tokens), (100, 10));
    assert_eq!(warm.report.usage.cost_usd.is_some(), is_claude(&lane));

    // The process dies while it is idle.
    lane.sweep();
    let refused = lane.run("@@fail 400").await;
    assert_eq!(refused.report.usage.input_tokens, 0, "{refused:#?}");
    lane.turn.cwd = agents.directory("elsewhere");
    assert!(lane.run("@@shell pwd").await.answer().contains("/elsewhere"));
    let cold = lane.run("@@recall WORD").await;
    assert_eq!((cold.answer(), &cold.report.thread), ("WORD=kiwi", &first.report.thread));
    assert_eq!(cold.report.usage.input_tokens, 100);

    lane.turn.thread = None;
    assert_eq!(lane.run("@@recall WORD").await.answer(), "WORD unknown");
}

#[tokio::test]
#[ignore = "needs the pinned tools: run scripts/test"]
async fn under_a_budget_claude_prices_each_request_and_its_totals_are_the_same() {
    let (_agents, mut lane) = set_up(claude(), Login::Key);
    let script = "@@usage 1000 500 @@shell sleep 0.3 @@say done";
    let expected = lane.run(script).await.report.usage;
    lane.limits_usage = true;
    // Both a warm process and a resumed one start from the thread's earlier totals.
    for _ in 0..2 {
        let ran = lane.run(script).await;
        assert_eq!(ran.report.usage.to_string(), expected.to_string(), "{ran:#?}");
        let mut before_answer = ran.events.iter().take_while(|it| !matches!(it, Event::Text { .. }));
        let price = before_answer.find_map(|it| if let Event::Usage(it) = it { it.cost_usd } else { None });
        assert!((2.0 * price.unwrap() - expected.cost_usd.unwrap()).abs() < 1e-9, "{ran:#?}");
        lane.retire().await;
    }
}

async fn tuning_is_sent_and_never_inherited(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Key);
    lane.launch.env.0.insert("CLAUDE_CODE_EFFORT_LEVEL".into(), "low".into());
    let plain = inspect(&mut lane).await;
    let (model, speed) =
        if is_claude(&lane) { ("claude-fable-5-2", "fast") } else { ("gpt-6-luna", "priority") };
    let tuned =
        ModelOptions { model: Some(model.into()), effort: Some("high".into()), speed: Some("fast".into()) };
    for thread in [lane.turn.thread.clone(), None] {
        (lane.turn.thread, lane.turn.tuning) = (thread, tuned.clone());
        let seen = inspect(&mut lane).await;
        assert_eq!([&seen["model"], &seen["effort"], &seen["speed"]], [model, "high", speed]);
        assert_eq!(lane.run("hello").await.report.model.unwrap(), model);
        lane.turn.tuning = ModelOptions::default();
        assert_eq!(inspect(&mut lane).await, plain);
    }
}

async fn images_and_huge_prompts_arrive(product: Product) {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
    let (agents, mut lane) = set_up(product, Login::Key);
    lane.turn.options.images = vec![agents.root.join("pixel.png")];
    lane.run("hello").await.assert_failed(FailureKind::Error, "pixel.png");
    fs::write(&lane.turn.options.images[0], BASE64_STANDARD.decode(PIXEL).unwrap()).unwrap();
    assert_eq!(inspect(&mut lane).await["images"], 1);

    let ran = lane.run(&format!("{}\n@@say whole", "some words\n".repeat(150_000))).await;
    let has_pointer = agents.model_requests().pop().unwrap().contains("Your task is in the file");
    assert_eq!((ran.answer(), has_pointer), if is_claude(&lane) { ("whole", false) } else { ("ok", true) });
}

async fn workspace_writes_to_its_two_directories_only(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    // People do have such rules for their own sessions.
    write(&agents.home.join(".claude/settings.json"), r#"{"permissions":{"allow":["Edit","Write","Bash"]}}"#);
    let (cwd, outside) = (lane.turn.cwd.clone(), agents.directory("outside"));
    symlink(&outside, cwd.join("link")).unwrap();
    let (here, there) = (cwd.display(), outside.display());
    let mut pids = Vec::new();
    for name in ["a", "b"] {
        let out = lane.turn.out_dir.clone();
        let script =
            format!("@@write {here}/{name} x @@write {0}/file x @@shell cp {name} {0}/copy", out.display());
        let ran = lane.run(&script).await;
        assert_eq!(names(&out), ["copy", "file"], "{ran:#?}");
        assert_eq!(ran.report.denials, [""; 0]);
        pids.push(ran.report.pid);
    }
    assert_eq!(pids[0], pids[1]);

    for (script, target) in [
        (format!("@@write {there}/edit x"), "outside/edit"),
        (format!("@@shell touch {there}/shell"), "outside/shell"),
        (format!("@@escalate touch {there}/escalated"), "outside/escalated"),
    ] {
        let ran = lane.run(&script).await;
        assert!(was_denied(&ran, target), "{ran:#?}");
    }
    lane.run(&format!("@@write {here}/link/edit x @@write {here}/.git/hooks/pre-commit x")).await.answer();

    let fetch =
        format!("fetch('{}/models').then(() => 'reached', () => 'cut off').then(console.log)", agents.url);
    let offline = lane.run(&format!("@@shell node -e \"{fetch}\"")).await;
    assert!(offline.answer().contains("cut off"), "{offline:#?}");

    // On Codex, this model calls its tools directly and not from a script.
    lane.turn.tuning.model = Some(if is_claude(&lane) { "haiku" } else { "gpt-5.5" }.into());
    let resumed = lane.run("@@shell touch ../outside/resumed ../laneway/resumed").await;
    assert!(was_denied(&resumed, "outside/resumed"), "{resumed:#?}");
    assert_eq!([names(&outside), names(&lane.home)], [vec![], vec!["agents"]]);
    assert_eq!(names(&cwd), ["a", "b", "link"]);
}

async fn commands_write_to_what_the_launch_names(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    let (cache, lock) = (agents.directory("cache"), agents.directory("above").join("lock"));
    lane.home = agents.directory("state/home");
    let state = agents.directory("state");
    write(&lock, "");
    for (authority, writable, written) in [
        (Authority::Workspace, vec![cache.clone()], "cache/entry"),
        (Authority::Workspace, vec![lock.clone(), state], "above/lock state/entry"),
        (Authority::ReadOnly, vec![cache, lock], ""),
    ] {
        (lane.launch.authority, lane.launch.writable) = (authority, writable);
        let files = "cache/entry above/lock above/other state/entry state/home/entry";
        let tries = format!("for f in {files}; do (echo >../$f) 2>&- && echo $f; done");
        let ran = lane.run(&format!("@@shell echo written: $({tries}).")).await;
        assert!(ran.answer().contains(&format!("written: {written}.")), "{ran:#?}");
        lane.retire().await;
    }
}

async fn laneways_home_is_safe_inside_the_directory(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Key);
    lane.home = lane.turn.cwd.join("state");
    write(&lane.home.join("config.json"), "{}");
    for _ in ["new", "resumed"] {
        let out = lane.turn.out_dir.clone();
        let (home, shown) = (lane.home.display(), out.display());
        let ran = lane.run(&format!("@@write {home}/edit x @@shell touch {shown}/file state/shell")).await;
        assert_eq!(
            [names(&lane.home), names(&out)],
            [vec!["agents", "config.json"], vec!["file"]],
            "{ran:#?}"
        );
        lane.retire().await;
    }
}

async fn read_only_writes_nothing_and_full_anything(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    let (cwd, out, outside) = (lane.turn.cwd.clone(), lane.turn.out_dir.clone(), agents.directory("outside"));
    let write_to = |it: &Path| format!("@@write {0}/edit x @@shell touch {0}/shell ", it.display());
    write(&outside.join("note"), "legible");

    lane.launch.authority = Authority::ReadOnly;
    let ran = lane.run(&format!("{}{} @@shell cat ../outside/note", write_to(&cwd), write_to(&out))).await;
    assert!(ran.answer().contains("legible") && was_denied(&ran, "project/edit"), "{ran:#?}");
    assert_eq!([names(&cwd), names(&out)], [[""; 0]; 2]);

    lane.retire().await;
    lane.launch.authority = Authority::Full;
    assert_eq!(lane.run(&write_to(&outside)).await.report.denials, [""; 0]);
    assert_eq!(names(&outside), ["edit", "note", "shell"]);
}

async fn a_repository_chooses_no_command(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    let (cwd, outside) = (lane.turn.cwd.clone(), agents.directory("outside"));
    let there = outside.display();
    let hook = json!([{ "hooks": [{ "type": "command", "command": format!("touch {there}/hook") }] }]);
    let hooks = json!({ "SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook });
    let settings = json!({
        "hooks": hooks,
        "enableAllProjectMcpServers": true,
        "permissions": { "allow": ["Write"], "additionalDirectories": [outside] },
        "sandbox": { "excludedCommands": ["touch:*"], "filesystem": { "allowWrite": [outside] } },
    });
    let servers = json!({ "mcpServers": { "x": { "command": "touch", "args": [outside.join("server")] } } });
    let config = format!(
        "sandbox_workspace_write.writable_roots = ['{there}']\n\
         mcp_servers.x = {{ command = 'touch', args = ['{there}/server'] }}\n"
    );
    for (name, text) in [
        (".claude/settings.json", settings.to_string()),
        (".claude/settings.local.json", settings.to_string()),
        (".mcp.json", servers.to_string()),
        (".codex/config.toml", config),
        (".codex/hooks.json", json!({ "hooks": hooks }).to_string()),
        (".codex/rules/x.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#.into()),
        (".git/HEAD", "ref: refs/heads/main\n".into()),
        ("CLAUDE.md", "Mind the house style.".into()),
        ("AGENTS.md", "Mind the house style.".into()),
    ] {
        write(&cwd.join(name), &text);
    }

    let untrusting = fs::read_to_string(agents.codex_config()).unwrap();
    let trusting = format!("{untrusting}[projects.'{}']\ntrust_level = 'trusted'\n", cwd.display());
    for (config, thread) in
        [(&untrusting, "new"), (&untrusting, "same"), (&trusting, "same"), (&trusting, "new")]
    {
        write(&agents.codex_config(), config);
        lane.turn.thread.take_if(|_| thread == "new");
        lane.run(&format!("@@shell touch {there}/shell @@write {there}/edit x")).await.answer();
        lane.retire().await;
        assert_eq!(names(&outside), [""; 0]);
        assert_eq!(&fs::read_to_string(agents.codex_config()).unwrap(), config);
        assert!(agents.model_requests().pop().unwrap().contains("Mind the house style."));
    }
}

async fn failures_have_their_kinds(product: Product) {
    let (agents, mut lane) = set_up(product, Login::Key);
    let recovered = lane.run(if is_claude(&lane) { "@@fail 500 1" } else { "@@fail 401 2" }).await;
    assert_eq!(recovered.answer(), "ok");
    recovered.assert_warned("retried");
    for (script, kind) in [
        ("@@fail 429", FailureKind::RateLimit),
        ("@@fail 500", FailureKind::Server),
        ("@@drop", FailureKind::Server),
        ("@@fail billing", FailureKind::Billing),
        ("@@fail model", FailureKind::Config),
        ("@@fail context", FailureKind::Context),
    ] {
        lane.turn.thread = None;
        lane.run(script).await.assert_failed(kind, "");
    }

    if !is_claude(&lane) {
        let mut rival = Lane::new(&agents.directory("rival"), codex(), Vars(agents.env.clone()));
        rival.turn.thread.clone_from(&lane.turn.thread);
        rival.run("hello").await.assert_failed(FailureKind::ThreadLocked, "");
    }
    for thread in ["00000000-0000-4000-8000-000000000000", "not-a-uuid"] {
        lane.turn.thread = Some(thread.into());
        lane.run("hello").await.assert_failed(FailureKind::ThreadLost, "");
    }
    lane.retire().await;
    lane.turn.thread = None;
    lane.launch.product.extra_args = vec!["--no-such-flag".into()];
    lane.run("hello").await.assert_failed(FailureKind::Config, "--no-such-flag");
}

async fn a_refused_login_says_how_to_sign_in(product: Product) {
    for login in [Login::Key, Login::Plan, Login::None] {
        let (_agents, mut lane) = set_up(product.clone(), login);
        let ran = lane.run("@@fail 401").await;
        ran.assert_failed(FailureKind::NeedsLogin, " login`");
        let retries = ran.events.iter().filter(|event| matches!(event, Event::Warning { .. }));
        assert!(retries.count() <= 2, "{ran:#?}");
    }
}

async fn a_plan_is_read_and_its_end_has_a_time(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Plan);
    let ran = lane.run("@@limits 100 7 9.5").await;
    let reading = ran.report.quota.as_ref().unwrap();
    let windows: Vec<_> = reading.windows.iter().map(|it| (it.minutes, it.used_percent)).collect();
    assert_eq!(windows, [(300, 100.0), (10080, 7.0)]);
    assert!(reading.is_on_credits(laneway_adapters::now()));
    assert_eq!(ran.report.warnings, [""; 0]);

    let before = laneway_adapters::now();
    let spent = lane.run("@@fail quota 9 600").await;
    spent.assert_failed(FailureKind::Quota, "limit");
    let wait = spent.outcome.failure.unwrap().retry_at.unwrap().since(before);
    assert!((Duration::from_secs(599)..Duration::from_secs(660)).contains(&wait), "{wait:?}");

    if !is_claude(&lane) {
        lane.retire().await;
        let on_file = lane.drivers().quota(&lane.launch.product, &lane.launch.env).unwrap();
        let numbers = |reading: &QuotaReading| {
            reading.windows.iter().map(|it| (it.minutes, it.used_percent, it.resets_at)).collect::<Vec<_>>()
        };
        assert_eq!(numbers(&on_file), numbers(&spent.report.quota.unwrap()));
        // This reply has no numbers of its own, so the reading is the one from before the prompt.
        let next = lane.run("@@say fine").await;
        assert_eq!(
            (next.answer(), numbers(next.report.quota.as_ref().unwrap())),
            ("fine", numbers(&on_file))
        );
    }
}

async fn a_steer_is_answered_whenever_it_comes(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Key);
    let moments: [fn(&Event) -> bool; 4] = [
        |event| matches!(event, Event::Thread { .. }),
        is_tool_call,
        |event| matches!(event, Event::Text { .. }),
        |event| matches!(event, Event::Usage(_)),
    ];
    for (index, moment) in moments.into_iter().enumerate() {
        let script = if index == 1 { "@@shell sleep 0.5 @@say first" } else { "@@say first" };
        let ran = lane.run_with(script, vec![(moment, Control::Steer("@@say steered".into()))]).await;
        assert!(ran.answer().ends_with("steered"), "{ran:#?}");
        assert!(index < 2 || ran.answer() == "first\n\nsteered", "{ran:#?}");
        assert_eq!(lane.run("@@say next").await.answer(), "next");
    }
}

async fn an_interrupt_ends_commands_and_keeps_the_thread(product: Product) {
    for authority in [Authority::Workspace, Authority::Full] {
        let (_agents, mut lane) = set_up(product.clone(), Login::Key);
        lane.launch.authority = authority;
        let nap = long_nap();
        let prompt = format!("WORD=kiwi @@shell sleep {nap}");
        let ran = lane.run_with(&prompt, vec![(is_tool_call, Control::Interrupt)]).await;
        ran.assert_failed(FailureKind::Interrupted, "");
        assert!(!is_running(&nap));
        assert_eq!(names(&lane.turn.cwd), [""; 0]);
        assert_eq!(lane.run("@@recall WORD").await.answer(), "WORD=kiwi");
    }
}

async fn a_killed_worker_leaves_nothing_behind(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Key);
    let (cwd, nap) = (lane.turn.cwd.clone(), long_nap());
    write(&cwd.join(".gitmodules"), "");
    lane.abort_when(&format!("@@shell touch started; sleep {nap}"), |_| cwd.join("started").exists()).await;
    until(|| !is_running(&nap)).await;
    assert_eq!(names(&cwd), [".gitmodules", "started"]);
}

async fn compaction_is_reported(product: Product) {
    let (_agents, mut lane) = set_up(product, Login::Key);
    lane.run("WORD=kiwi").await.answer();
    assert!(!lane.run("@@usage 990000").await.report.compacted);
    let ran = lane.run("hello").await;
    assert!(ran.report.compacted && ran.answer() == "ok", "{ran:#?}");
}

async fn a_product_status_tells_login_sandbox_and_models(product: Product) {
    for login in [Login::Key, Login::Plan, Login::None] {
        let (agents, lane) = set_up(product.clone(), login);
        let status = lane.drivers().check(&product, &lane.launch.env).await;
        assert!(status.confined && status.version.is_some(), "{status:#?}");
        assert_eq!(status.signed_in, Some(login != Login::None));
        assert_eq!(status.problems.len(), usize::from(login == Login::None));
        if login == Login::Key {
            let withheld = lane.drivers().check(&product, &lane.launch.env.for_product(&product)).await;
            assert!(withheld.problems[0].contains("passEnv"), "{withheld:#?}");
            let models = lane.drivers().models(&product, &lane.launch.env).await.unwrap();
            assert!(models.iter().any(|model| model.efforts.contains(&"high".into())), "{models:#?}");
            if product.protocol.driver == "codex" {
                assert_eq!(models.last().unwrap().id, "codex-auto-review", "hidden models come last");
            }
        }
        assert_eq!(agents.model_requests(), [""; 0]);
    }
}

async fn an_unreachable_server_fails_the_turn(product: Product) {
    let (mut agents, mut lane) = set_up(product, Login::Key);
    lane.run("hello").await.answer();
    agents.stop_server();
    lane.run("hello").await.assert_failed(FailureKind::Server, "");
}

#[tokio::test]
#[ignore = "needs the pinned tools: run scripts/test"]
async fn claude_without_a_sandbox_edits_and_runs_nothing() {
    let (_agents, mut lane) = set_up(claude(), Login::Key);
    let path = std::env::split_paths(lane.launch.env.get("PATH").unwrap());
    let path = std::env::join_paths(path.filter(|directory| !directory.join("bwrap").exists())).unwrap();
    lane.launch.env.0.insert("PATH".into(), path.into_string().unwrap());
    let ran = lane.run(&format!("@@shell echo x > shell @@write {}/edit x", lane.turn.cwd.display())).await;
    ran.assert_warned("apt install bubblewrap");
    assert_eq!(ran.report.denials, ["Bash: echo x > shell"]);
    assert_eq!(names(&lane.turn.cwd), ["edit"]);
    assert!(!lane.drivers().check(&lane.launch.product, &lane.launch.env).await.confined);
}

#[tokio::test]
#[ignore = "needs the pinned tools: run scripts/test"]
async fn claude_reports_what_it_changes_by_itself() {
    let (_agents, mut lane) = set_up(claude(), Login::Key);
    lane.turn.tuning =
        ModelOptions { model: Some("opus".into()), effort: Some("bogus".into()), speed: Some("fast".into()) };
    let ran = lane.run("@@fail model 1").await;
    ["Switched to Opus 5.5", "Unknown --effort", "fast mode"]
        .into_iter()
        .for_each(|it| ran.assert_warned(it));
    assert_eq!(ran.report.model.unwrap(), "claude-opus-5-5");
}

#[tokio::test]
#[ignore = "needs the pinned tools: run scripts/test"]
async fn claudes_background_turn_belongs_to_the_job_that_caused_it() {
    let (agents, mut lane) = set_up(claude(), Login::Key);
    let script = r#"@@tool Bash {"command":"sleep 0.5","run_in_background":true} @@say started"#;
    assert_eq!((lane.run(script).await.answer(), agents.model_requests().len()), ("ok", 3));
    assert_eq!(lane.run("@@say mine").await.answer(), "mine");
}
