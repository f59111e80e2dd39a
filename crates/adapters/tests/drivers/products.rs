use std::{collections::BTreeMap, fs::File, time::SystemTime};

use laneway_adapters::drivers::Drivers;
use laneway_core::{
    FailureKind,
    model::{Product, Vars},
    ports::Products,
};
use serde_json::json;

use crate::{
    lane::{Lane, claude, codex, executable},
    stand_in::{env, product},
};

fn drivers() -> Drivers {
    Drivers::new("/nonexistent".into(), BTreeMap::new())
}

#[test]
fn the_newest_program_under_a_root_beats_the_path() {
    let home = tempfile::tempdir().unwrap();
    let at = |name: &str| home.path().join(name);
    let env =
        Vars::from_iter([("HOME", at("").display().to_string()), ("PATH", at("bin").display().to_string())]);
    let fig = product(
        &json!({ "bin": { "names": ["fig"], "roots": ["~/apps"], "hint": "get fig" }, "stdin": true }),
    );
    let missing = drivers().locate(&fig, &env).unwrap_err();
    assert_eq!(missing.message, "fig was not found; install it (get fig), or set `workers.fig.cliPath`");

    executable(&at("bin/fig"), "");
    assert_eq!(drivers().locate(&fig, &env), Ok(Some(at("bin/fig"))));
    ["apps/1/fig", "apps/2/fig", "apps/too/deep/fig"].iter().for_each(|name| executable(&at(name), ""));
    File::open(at("apps/2/fig")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(drivers().locate(&fig, &env), Ok(Some(at("apps/1/fig"))));

    executable(&at(".local/bin/claude"), "");
    assert_eq!(drivers().locate(&claude(), &env), Ok(Some(at(".local/bin/claude"))));
}

#[test]
fn codex_is_found_where_cargo_and_its_desktop_app_put_it() {
    let home = tempfile::tempdir().unwrap();
    let env = Vars::from_iter(["HOME", "USERPROFILE"].map(|name| (name, home.path().display().to_string())));
    for program in [".cargo/bin/codex", ".codex/plugins/app/codex"].map(|name| home.path().join(name)) {
        executable(&program, "");
        assert_eq!(drivers().locate(&codex(), &env), Ok(Some(program)));
    }
}

#[tokio::test]
async fn a_product_that_takes_no_jobs_says_why() {
    for (product, kind, words) in [
        (Product { enabled: false, ..codex() }, FailureKind::Disabled, "workers.gpt.enabled"),
        (product(&json!({ "enabled": false })), FailureKind::Disabled, "products.fig.enabled"),
        (product(&json!({ "stdin": true })), FailureKind::Config, "products.fig.bin"),
    ] {
        assert_eq!(drivers().locate(&product, &env()).unwrap_err().kind, kind);
        assert!(drivers().check(&product, &env()).await.problems[0].contains(words));
        let root = tempfile::tempdir().unwrap();
        Lane::new(root.path(), product, env()).run("hello").await.assert_failed(kind, words);
    }
}

#[tokio::test]
async fn a_recipe_lists_its_models() {
    for (stdout, mut models) in [
        (r"a\tFirst\r\n\nb\n", json!({})),
        (r"Models:\n- a (new)\n- b\n", json!({ "pattern": "^- (\\S+)" })),
        (r#"{"data":["a",{"slug":"b"},7]}"#, json!({ "format": "json", "path": "data" })),
    ] {
        models["command"] = json!([stdout]);
        let fig = product(&json!({ "bin": { "names": ["printf"] }, "stdin": true, "models": models }));
        let listed = drivers().models(&fig, &env()).await.unwrap();
        assert_eq!(listed.iter().map(|model| &model.id).collect::<Vec<_>>(), ["a", "b"]);
    }
}
