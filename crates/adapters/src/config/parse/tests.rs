use laneway_core::Authority;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

fn parse(json: &Value) -> Result<Config, ConfigError> {
    super::parse(Path::new("config.json"), json, &[])
}

fn paths(error: &ConfigError) -> Vec<&str> {
    let mut paths: Vec<_> = error.mistakes.iter().map(|mistake| mistake.path.as_str()).collect();
    paths.sort_unstable();
    paths
}

fn lanes(config: &Config) -> Vec<&str> {
    config.lanes.iter().map(|lane| lane.id.as_str()).collect()
}

fn with_recipe(recipe: Value) -> (Config, Product) {
    let config = parse(&json!({ "products": { "fig": recipe } })).unwrap();
    let product = config.find_product("fig").unwrap().clone();
    (config, product)
}

#[test]
fn no_file_gives_each_product_a_confined_lane() {
    let config = parse(&Value::Null).unwrap();
    assert_eq!(lanes(&config)[..3], ["claude", "gpt", "google"]);
    assert_eq!(config.lanes.len(), config.products.len());
    assert!(!config.products.iter().any(|product| config.mentions_product(product)));
    assert!(config.products.iter().all(|product| product.authority == Authority::Workspace));
    assert_eq!(config.hold_at_percent, Some(90.0));
}

#[test]
fn the_ladder_plugins_command_names_a_program_unless_cli_path_does() {
    let config = parse(&json!({
        "supa": { "codexCommand": "/old/codex", "claudeCommand": "/old/claude" },
        "workers": { "claude": { "cliPath": "/new/claude" }, "gpt": { "cliPath": null } },
    }))
    .unwrap();
    let programs = ["gpt", "claude"].map(|id| config.find_product(id).unwrap().cli_path.as_deref());
    assert_eq!(programs, [Some("/old/codex"), Some("/new/claude")]);
}

#[test]
fn every_mistake_is_reported_at_once() {
    let error = parse(&json!({
        "_note": "ignored",
        "Scope": {},
        "logTailLines": "200",
        "quota": { "warnAtPercent": 150 },
        "workers": { "gpt": { "sandboxMode": "yolo" }, "nope": {} },
        "lanes": [{ "id": "a", "worker": "gpt" }, { "id": "A", "worker": "nope", "model": "--yolo" }],
        "products": { "fig": { "stdin": true } },
    }))
    .unwrap_err();
    let expected = [
        "Scope",
        "lanes[1].id",
        "lanes[1].model",
        "lanes[1].worker",
        "logTailLines",
        "products.fig.bin",
        "quota.warnAtPercent",
        "workers.gpt.sandboxMode",
        "workers.nope",
    ];
    assert_eq!(paths(&error), expected);
    assert!(error.to_string().contains("Scope: is not a setting; did you mean `scope`?"), "{error}");
}

#[test]
fn one_mistake_makes_no_other_setting_unknown() {
    let lane = json!({ "id": "a b", "worker": "-", "host": "box", "role": "r", "cwd": "/", "env": {} });
    let tier = json!({ "worker": "gpt", "provider": "p", "host": "box" });
    let error = parse(&json!({ "lanes": [lane], "supa": { "ladder": [tier] }, "quota": 1 })).unwrap_err();
    assert_eq!(paths(&error), ["lanes[0].id", "lanes[0].worker", "quota", "supa.ladder[0]"]);
    assert_eq!(paths(&parse(&json!({ "lanes": {} })).unwrap_err()), ["lanes"]);
}

#[test]
fn the_vendors_modes_map_to_authority() {
    let workers =
        json!({ "claude": { "permissionMode": "plan" }, "gpt": { "sandboxMode": "Danger-Full-Access" } });
    let config = parse(&json!({ "workers": workers })).unwrap();
    let levels: Vec<_> = config.products.iter().map(|product| product.authority).collect();
    assert_eq!(levels[..2], [Authority::ReadOnly, Authority::Full]);
}

#[test]
fn a_bad_recipe_stops_only_its_product() {
    let (config, product) = with_recipe(json!({
        "tool": "worker_config",
        "bin": { "names": ["/bin/fig"] },
        "args": { "base": ["{model}"], "resume": [], "speed": ["{image}"], "other": 1 },
        "output": { "sessionPattern": "(?:id)" },
        "state": { "dir": ["~/.fig", "cache"] },
    }));
    let fields = [
        "args",
        "args.base",
        "args.resume",
        "args.speed",
        "bin.names",
        "output.sessionPattern",
        "state.dir",
        "tool",
    ];
    assert_eq!(
        paths(&config.mistakes_in(&product).unwrap()),
        fields.map(|field| format!("products.fig.{field}"))
    );
}

#[test]
fn a_product_without_a_declared_lane_has_its_default_one() {
    let declared = json!([{ "id": "deep", "worker": "gpt" }, { "id": "google", "worker": "gpt" }]);
    let config = parse(&json!({ "lanes": declared, "workers": { "aider": { "cliPath": "/a" } } })).unwrap();
    assert_eq!((&lanes(&config)[..3], config.declared_lanes().len()), (&["deep", "google", "claude"][..], 2));
    assert_eq!(lanes(&config).iter().filter(|id| ["gpt", "google"].contains(id)).count(), 1);
    let asked = config.products.iter().filter(|it| config.mentions_product(it)).map(|it| it.id.as_str());
    assert_eq!(asked.collect::<Vec<_>>(), ["gpt", "aider"]);
}

#[test]
fn a_recipe_replaces_a_built_in_product_of_its_name() {
    let recipe = json!({ "bin": { "names": ["x"] }, "stdin": true });
    let config = parse(&json!({ "products": { "aider": recipe } })).unwrap();
    assert_eq!(config.find_product("aider").unwrap().protocol.driver, "command");
    assert_eq!(paths(&parse(&json!({ "products": { "claude": recipe } })).unwrap_err()), ["products.claude"]);
}

#[test]
fn a_key_in_the_config_is_a_mistake_that_does_not_repeat_it() {
    let url = "https://example.com/v1";
    for (api, field) in [
        (json!({ "baseUrl": url, "apiKey": "hunter2" }), "apiKey"),
        (json!({ "baseUrl": url, "keyEnv": "gsk_hunter2_key" }), "keyEnv"),
        (json!({ "baseUrl": url, "keyEnv": "MY_LLM" }), "keyEnv"),
        (json!({ "baseUrl": url, "keyFile": "sk-hunter2" }), "keyFile"),
        (json!({ "baseUrl": "https://me:hunter2@example.com" }), "baseUrl"),
        (json!({ "baseUrl": "https://example.com?api-key=hunter2" }), "baseUrl"),
    ] {
        let (config, product) = with_recipe(json!({ "api": api }));
        let error = config.mistakes_in(&product).unwrap();
        assert_eq!(paths(&error), [format!("products.fig.api.{field}")]);
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
    let products = json!({ "fig": { "api": { "baseUrl": url, "keyEnv": "FIG_KEY" } } });
    let config = json!({ "products": products, "workers": { "fig": { "env": { "FIG_KEY": "hunter2" } } } });
    assert_eq!(paths(&parse(&config).unwrap_err()), ["workers.fig.env.FIG_KEY"]);
}

#[test]
fn a_recipe_that_is_switched_off_is_not_checked() {
    let (config, product) = with_recipe(json!({ "enabled": false, "bin": 7 }));
    assert_eq!((product.enabled, config.mistakes_in(&product)), (false, None));
}

#[test]
fn a_protocol_is_sent_as_earlier_releases_read_it() {
    let (config, fig) = with_recipe(json!({ "enabled": false }));
    let sent = |product: &Product| {
        let json = json!(product);
        assert_eq!(serde_json::from_value::<Product>(json.clone()).unwrap().protocol, product.protocol);
        json["protocol"].clone()
    };
    let of = |id| sent(config.find_product(id).unwrap());
    assert_eq!(["claude", "gpt", "google", "aider"].map(of), ["claude", "codex", "agy", "aider"]);
    assert_eq!(of("qwen")["acp"]["bin"]["file"], "qwen");
    assert_eq!([sent(&fig), sent(&Product::no_worker())], [json!({ "skipped": [] }), json!("custom")]);
}

fn any_json() -> impl Strategy<Value = Value> {
    let key = "lanes|id|worker|workers|gpt|env|products|fig|bin|names|args|base|output|sessionPattern|limits|warmMinutes|api|baseUrl|body|state|dir";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[{}()泳a-z\\\\-]{0,8}|\\{prompt\\}".prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 60, 6, move |inner| {
        let object = prop::collection::btree_map(key, inner.clone(), 0..6).prop_map(|map| json!(map));
        prop_oneof![3 => object, 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_json_is_a_sound_config_or_a_list_of_mistakes(json in any_json()) {
        for json in [json.clone(), json!({ "products": { "fig": json } })] {
            match parse(&json) {
                Ok(config) => prop_assert!(config.lanes.iter().all(|lane| config.product(&lane.product).is_some())),
                Err(error) => prop_assert!(!error.mistakes.is_empty()),
            }
        }
    }
}
