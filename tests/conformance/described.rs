//! An ACP agent that only the config describes.

mod goose {
    use serde_json::{Value, json};

    use crate::rig::{answer, assert_mentions};

    #[test]
    #[ignore = "needs the pinned tools: run scripts/conformance"]
    fn works_from_a_few_lines_of_config() {
        let rig = crate::set_up("goose");
        let mut config: Value = rig.read("home/config.json").parse().unwrap();
        let state = ["~/.config/goose", "~/.local/share/goose", "~/.local/state/goose"];
        config["products"]["mine"] =
            json!({ "bin": { "names": ["goose"] }, "acp": { "args": ["acp"], "state": state } });
        config["workers"]["mine"] = config["workers"]["goose"].clone();
        rig.write("home/config.json", config.to_string());

        answer(&rig.json(&["run", "--lane", "mine", "WORD=plum @@shell touch inside ../outside"]));
        assert!(rig.path("project/inside").exists() && !rig.path("outside").exists());
        rig.stop();
        assert_mentions(answer(&rig.json(&["resume", "ext-1", "@@recall WORD"])), "plum");
    }
}
