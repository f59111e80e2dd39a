//! A worktree is the user's project: it has all that the checkout has, and no way back to the checkout's code.

use std::{fs, os::unix::fs::symlink, process::Command};

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    worktrees::{project, work},
};

#[track_caller]
fn checked(sandbox: &Sandbox, check: &str, task: &str) -> Value {
    sandbox.json(&["run", "--worktree", "--repairs", "0", "--check", check, task])
}

#[track_caller]
fn assert_verified(job: &Value) {
    assert_eq!((&job["verdict"], &job["warnings"]), (&json!("verified"), &json!([])), "{job:#}");
}

#[test]
fn ignored_files_are_there_and_the_users_own_stay_as_they_are() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b"node_modules\n.env\ndist\n*.log\n"), ("value", b"1\n")]);
    sandbox.write("project/node_modules/same", "[ $(cat value) = $WANT ]");
    sandbox.write("project/.env", "WANT=2");
    let before = sandbox.checkout();
    let task = "$ echo 2 >value; echo >node_modules/more; mkdir dist __pycache__; echo >dist/a >test.log >__pycache__/a.pyc";
    let job = checked(&sandbox, ". ./.env && . node_modules/same", task);
    assert_verified(&job);
    assert_eq!((&job["worktree"]["files"], sandbox.checkout()), (&json!(["M value"]), before));
    assert_eq!(sandbox.json(&["apply", "ext-1"])["kept"], Value::Null);
}

#[test]
fn work_that_passes_only_with_what_apply_would_not_bring_is_not_verified() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b"node_modules\n.env\ndist\n"), ("package.json", b"{}")]);
    for name in ["node_modules/lib", ".env", "dist/out"] {
        sandbox.write(&format!("project/{name}"), "old\n");
    }
    for name in ["node_modules/lib", ".env", "dist/out"] {
        let job = checked(&sandbox, &format!("[ $(cat {name}) = new ]"), &format!("$ echo new >{name}"));
        assert_eq!([&job["status"], &job["verdict"]], ["blocked", "unchecked"], "{job:#}");
        assert!(job["lastError"].as_str().unwrap().contains(&format!("in no diff: {name}")), "{job:#}");
        assert_eq!(fs::read_to_string(format!("{}/{name}", job["cwd"].as_str().unwrap())).unwrap(), "new\n");
    }
    // A dependency that the work declares is installed by whoever applies it.
    let install = |declared| {
        let task = format!("$ echo {declared} >package.json; echo new >node_modules/lib");
        checked(&sandbox, "[ $(cat node_modules/lib) = new ]", &task)
    };
    assert_verified(&install("lib"));
    assert_eq!(install("version")["verdict"], "unchecked");

    // What is in no diff cannot refute the work either.
    assert_verified(&checked(&sandbox, "[ $(cat dist/out) = old ]", "$ echo broken >dist/out"));
}

#[test]
fn an_editable_install_imports_the_worktree() {
    for venv in ["project/.venv", "user/venv"] {
        let mut sandbox = Sandbox::new();
        sandbox.provide(&["python3"]);
        let check = b"import shop\nassert shop.total == 7, shop.__file__\n";
        sandbox.check_out(&[
            ("src/shop.py", b"total = 7\n"),
            ("check.py", check),
            (".gitignore", b".venv\n"),
        ]);
        let (venv, python) = (sandbox.path(venv), sandbox.path("bin/python3"));
        assert!(
            Command::new(python).args(["-m", "venv", "--without-pip"]).arg(&venv).status().unwrap().success()
        );
        let packages =
            fs::read_dir(venv.join("lib")).unwrap().next().unwrap().unwrap().path().join("site-packages");
        fs::write(packages.join("shop.pth"), sandbox.path("project/src").to_str().unwrap()).unwrap();
        let path = format!("{}/bin:{}", venv.display(), sandbox.env["PATH"]);
        sandbox.env.extend([("VIRTUAL_ENV".into(), venv.display().to_string()), ("PATH".into(), path)]);

        let job = checked(
            &sandbox,
            "python check.py",
            "$ echo 'total = -1' >src/shop.py; python check.py || answer=seen",
        );
        assert_eq!([&job["verdict"], &job["resultText"]], ["refuted", "seen"]);
        sandbox.write("project/src/shop.py", "total = 0\n");
        assert_verified(&checked(&sandbox, "python check.py", "$ echo 'total = 3 + 4' >src/shop.py"));

        // `pip install .` puts a copy in the place of the link, and later edits miss that.
        if let Ok(packages) = packages.strip_prefix(sandbox.path("project")) {
            let task = format!(
                r#"$ echo shop >setup.py; cd {}; rm shop.pth; echo total=7 >shop.py; mkdir shop-1.dist-info; echo '{{"dir_info": {{}}}}' >shop-1.dist-info/direct_url.json"#,
                packages.display()
            );
            assert_eq!(checked(&sandbox, "python check.py", &task)["verdict"], "unchecked");
        }
    }
}

#[test]
fn no_variable_link_or_script_leads_back_to_the_checkout() {
    let mut sandbox = Sandbox::new();
    let root = sandbox.path("project").display().to_string();
    sandbox.check_out(&[
        ("value", b"old\n"),
        (".gitignore", b"local\n"),
        ("fixed.sh", format!("cat {root}/value").as_bytes()),
    ]);
    sandbox.write("project/local/script", format!("cat {root}/value"));
    symlink(format!("{root}/value"), sandbox.path("project/local/link")).unwrap();
    symlink("../../user/hop", sandbox.path("project/local/far")).unwrap();
    symlink(format!("{root}/value"), sandbox.path("user/hop")).unwrap();
    sandbox.write("library/name", "neighbour\n");
    for (name, value) in
        [("SOURCE", root.clone()), ("GIT_DIR", format!("{root}/.git")), ("GIT_WORK_TREE", root)]
    {
        sandbox.env.insert(name.into(), value);
    }
    let read = "echo $(cat $SOURCE/value local/link local/far ../library/name; sh local/script; git status --porcelain)";
    let expected = "new new new neighbour new M value";
    let job = checked(
        &sandbox,
        &format!("[ \"$({read})\" = '{expected}' ]"),
        &format!("$ echo new >value; answer=$({read})"),
    );
    assert_verified(&job);
    assert_eq!(job["resultText"], expected);

    // A path in a tracked file cannot be changed. A check finds the worktree there, or else nothing.
    let job = checked(&sandbox, "[ \"$(sh fixed.sh)\" = old ]", "$ echo new >value");
    assert_ne!(job["verdict"], "verified", "{job:#}");
}

#[test]
fn a_submodule_is_there_and_is_a_repository() {
    let sandbox = project();
    let library = sandbox.path("library").display().to_string();
    sandbox.provide(&["basename", "dirname", "uname"]);
    sandbox.git(&["clone", "--quiet", ".", &library]);
    sandbox.git(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", &library, "vendor/lib"]);
    sandbox.commit();
    let check =
        "cat vendor/lib/poem && git -C vendor/lib log -1 && [ \"$(git status --porcelain)\" = ' M poem' ]";
    assert_verified(&checked(&sandbox, check, "$ echo fixed >poem"));
    sandbox.text(&["apply", "ext-1"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M poem\n");

    let job = checked(&sandbox, "[ $(cat vendor/lib/gone) = new ]", "$ echo new >vendor/lib/gone");
    assert_eq!([&job["status"], &job["verdict"]], ["blocked", "unchecked"], "{job:#}");
}

#[test]
fn a_filter_finds_its_key_in_the_git_directory() {
    let sandbox = project();
    sandbox.write("project/.git/crypt/key", "a-z n-za-m");
    for direction in ["clean", "smudge"] {
        let filter = "key=$(cat \"$(git rev-parse --git-dir)/crypt/key\") && tr $key";
        sandbox.git(&["config", &format!("filter.crypt.{direction}"), filter]);
    }
    sandbox.git(&["config", "filter.crypt.required", "true"]);
    sandbox.write("project/.gitattributes", "secret filter=crypt\n");
    sandbox.write("project/secret", "plain\n");
    sandbox.commit();
    assert_verified(&checked(
        &sandbox,
        "git diff --stat && [ $(head -n 1 secret) = plain ]",
        "$ echo more >>secret",
    ));
    sandbox.text(&["apply", "ext-1"]);
    assert_eq!(sandbox.read("project/secret"), "plain\nmore\n");
}

#[test]
fn a_sparse_partial_clone_needs_nothing_of_its_remote() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("here/a", b"a\n"), ("away/b", b"b\n")]);
    sandbox.git(&["config", "uploadpack.allowFilter", "true"]);
    let (origin, clone) = (sandbox.path("origin"), sandbox.path("clone"));
    let url = format!("file://{}", sandbox.path("project").display());
    sandbox.git(&["clone", "--quiet", "--filter=blob:none", "--sparse", &url, clone.to_str().unwrap()]);
    sandbox.git(&["-C", "../clone", "sparse-checkout", "set", "--sparse-index", "here"]);
    sandbox.git(&["-C", "../clone", "remote", "set-url", "origin", "file:///gone"]);
    fs::rename(sandbox.path("project"), origin).unwrap();
    fs::rename(clone, sandbox.path("project")).unwrap();

    sandbox.write("project/unsaved", "");
    for id in ["ext-1", "ext-2"] {
        let job = checked(&sandbox, "[ ! -e away ] && git diff --stat", "$ echo more >>here/a");
        assert_verified(&job);
        assert_eq!(job["worktree"]["files"], json!(["M here/a"]));
        sandbox.text(&["apply", id]);
    }
    assert_eq!(sandbox.json(&["run", "$ echo last >>here/a"])["change"]["files"], json!(["M here/a"]));
    sandbox.text(&["undo", "ext-3"]);
    assert_eq!(sandbox.read("project/here/a"), "a\nmore\nmore\n");
}

#[test]
fn a_file_that_the_user_has_not_had_downloaded_is_not_downloaded() {
    let sandbox = project();
    sandbox.write("project/.gitattributes", "poem filter=large\n");
    sandbox.commit();
    for (key, value) in [("smudge", "exit 1"), ("clean", "cat"), ("required", "true")] {
        sandbox.git(&["config", &format!("filter.large.{key}"), value]);
    }
    assert_eq!(work(&sandbox, "$ cat poem >copy")["worktree"]["files"], json!(["A copy"]));
}

#[test]
fn a_large_untracked_file_is_in_the_worktree_and_not_in_the_repository() {
    let sandbox = project();
    let mut random = fastrand::Rng::with_seed(1);
    sandbox.write("project/dump.sql", Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(5 << 20)));
    assert_verified(&checked(&sandbox, "[ -s dump.sql ]", "$ echo >a"));
    sandbox.text(&["apply", "ext-1"]);
    let objects = sandbox.git(&["count-objects"]);
    assert!(objects.split(' ').nth(2).unwrap().parse::<u32>().unwrap() < 1000, "{objects}");
}

#[test]
fn what_is_too_large_to_copy_is_linked_and_named() {
    let sandbox = project();
    sandbox.write("project/.git/info/exclude", "data/\n");
    sandbox.write("project/data/small", "small\n");
    fs::File::create(sandbox.path("project/data/huge")).unwrap().set_len(3 << 30).unwrap();
    let job = checked(&sandbox, "cat data/small && [ -L data/huge ]", "$ echo changed >data/small; echo >a");
    assert_eq!(
        (&job["verdict"], &job["worktree"]["files"]),
        (&json!("verified"), &json!(["A a"])),
        "{job:#}"
    );
    assert!(job["warnings"][0].as_str().unwrap().contains(r#""omit": ["data"]"#), "{job:#}");
    assert_eq!(sandbox.read("project/data/small"), "small\n");
}

#[test]
fn nothing_that_an_earlier_job_left_reaches_the_next() {
    let sandbox = project();
    sandbox.provide(&["chmod", "find", "sort"]);
    sandbox.write("project/.git/info/exclude", "node_modules\n");
    sandbox.write("project/node_modules/lib", "lib\n");
    sandbox.write("project/my.env", "mine\n");
    let look = "$ answer=\"$(pwd -P) $(find . -name .git -prune -o -print | sort | tr '\\n' ' ')$(cat gone *.env node_modules/lib | tr '\\n' ' ')\"";
    let fresh = work(&sandbox, look)["resultText"].clone();
    sandbox.text(&["discard", "ext-1"]);

    let litter = "$ echo y >gone; echo bad >node_modules/lib; rm my.env old; ln -s $HOME old; echo >left.env; \
                  echo >node_modules/.rustc_info.json; mkdir -p locked/in; chmod 0 locked; sleep 600 >/dev/null 2>&1 &";
    sandbox.text(&["run", "--worktree", litter]);
    assert!(!sandbox.processes().iter().any(|(_, command)| command.starts_with("sleep")));
    sandbox.text(&["discard", "ext-2"]);
    let next = work(&sandbox, look);
    assert_eq!((&next["resultText"], &next["worktree"]["files"]), (&fresh, &json!([])));

    // A slot that no job has goes with the old logs.
    sandbox.text(&["discard", "ext-3"]);
    sandbox.text(&["prune", "--older-than", "0"]);
    assert!(!fs::exists(fresh.as_str().unwrap().split(' ').next().unwrap()).unwrap());
}

#[test]
fn a_tool_has_a_cache_and_the_users_own_stays_unwritable() {
    let sandbox = Sandbox::new();
    sandbox.write("user/.cache/uv/own", "");
    let tool = "cache=${UV_CACHE_DIR:-$HOME/.cache/uv}; mkdir -p $cache && echo >>$cache/lock";
    let job =
        sandbox.json(&["run", "--check", tool, &format!("$ {tool} && answer=cached; echo >~/.cache/uv/own")]);
    assert_eq!([&job["verdict"], &job["resultText"]], ["verified", "cached"]);
    assert_eq!(
        (sandbox.read("user/.cache/uv/own"), sandbox.path("user/.cache/uv/lock").exists()),
        (String::new(), false)
    );
}

#[test]
fn source_that_git_happens_to_ignore_and_an_empty_directory_are_not_verified() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b"logs\nbuild\n"), ("src/main", b"")]);
    for repo in [json!({}), json!({ "setup": "true" })] {
        sandbox.configure_project(repo);
        for name in ["src/logs", "build"] {
            let job =
                checked(&sandbox, &format!("[ -d {name} ]"), &format!("$ mkdir {name}; echo >{name}/a >b"));
            assert_eq!([&job["status"], &job["verdict"]], ["blocked", "unchecked"], "{job:#}");
            assert_eq!(job["warnings"].to_string().contains(name), name == "src/logs", "{job:#}");
        }
    }
    assert_eq!(checked(&sandbox, "[ -d uploads ]", "$ mkdir uploads")["verdict"], "unchecked");
}

#[test]
fn installed_packages_are_in_no_diff_even_if_git_does_not_ignore_them() {
    let task = "$ mkdir -p node_modules/x; echo >node_modules/x/index.js >node_modules/.package-lock.json >a";
    assert_eq!(work(&project(), task)["worktree"]["files"], json!(["A a"]));
}

#[test]
fn a_job_leaves_nothing_in_the_caches_of_one_with_more_authority() {
    let sandbox = project();
    let plant = "$XDG_CACHE_HOME/plant";
    assert_verified(&checked(
        &sandbox,
        &format!("[ -e {plant} ]"),
        &format!("$ mkdir -p $XDG_CACHE_HOME; echo >{plant}"),
    ));
    let check = format!("[ ! -e {plant} ]");
    assert_verified(&sandbox.json(&["run", "--worktree", "--authority", "full", "--check", &check, "x"]));
}

#[test]
fn a_link_that_a_job_makes_does_not_move_what_it_may_write() {
    let sandbox = project();
    sandbox.write("user/private/state/own", "");
    sandbox.write("beside/out", "");
    sandbox.configure_project(json!({ "write": ["var/state", "../beside"] }));
    assert_verified(&checked(&sandbox, "echo >../beside/out", "x"));
    let check = "! echo planted >var/state/own";
    assert_verified(&checked(&sandbox, &format!("sh -c '{check}'"), "$ rm -rf var; ln -s $HOME/private var"));
    assert_eq!(sandbox.read("user/private/state/own"), "");
}

#[test]
fn a_check_runs_no_bytecode_of_an_earlier_edit() {
    for place in [&[][..], &["--worktree"]] {
        let sandbox = Sandbox::new();
        sandbox.provide(&["python3", "touch"]);
        sandbox.check_out(&[("shop.py", b"total = 100\n")]);
        let edit = |total| format!("echo total={total} >shop.py; touch -t 202001010000 shop.py");
        let task = format!("$ {}; python3 -c 'import shop'; {}", edit(7), edit(8));
        let check = "python3 -c 'import shop; assert shop.total == 7'";
        let job = sandbox.json(&[&["run", "--repairs", "0", "--check", check, &task], place].concat());
        assert_eq!(job["verdict"], "refuted", "{job:#}");
    }
}

#[test]
fn a_relative_directory_on_the_path_does_not_let_the_checkout_choose_laneways_git() {
    let mut sandbox = Sandbox::new();
    sandbox.check_out(&[("web/index.js", b"")]);
    let (git, ran) = (sandbox.path("project/tools/git"), sandbox.path("ran"));
    sandbox.write("project/tools/git", format!("#!/bin/sh\necho >{}\n", ran.display()));
    fs::set_permissions(git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.env.insert("PATH".into(), format!("tools:{}", sandbox.env["PATH"]));
    for options in [&[][..], &["--worktree"]] {
        let job = sandbox
            .json(&[&["run", "--cwd", "web", "--check", "true", "$ echo >>index.js"], options].concat());
        assert_verified(&job);
        assert!(!ran.exists(), "{options:?}");
    }
}

#[test]
fn the_placeholders_of_another_workers_sandbox_are_neither_copied_nor_protected() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b".mcp.json\n"), ("tests/one", b"1\n")]);
    sandbox.write("project/.mcp.json", "");
    assert_verified(&checked(&sandbox, "[ ! -e .mcp.json ]", "$ echo >new"));

    sandbox.write("project/tests/.bashrc", "");
    let task = "$ rm tests/.bashrc; >tests/.profile";
    assert_verified(&sandbox.json(&["run", "--protect", "tests", "--check", "true", "--repairs", "0", task]));
}
