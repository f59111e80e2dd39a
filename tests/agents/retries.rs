//! Outages with work between them.

use serde_json::json;

use crate::rig::{Product, Rig, assert_has};

for_both!(real_work_between_outages_keeps_a_job_going);

fn real_work_between_outages_keeps_a_job_going(product: Product) {
    let rig = Rig::new(product);
    rig.shorten_retries();
    // Each attempt takes one step and then meets an outage, until the fifth step ends the script.
    let cues = rig.agents.root.join("cues.json");
    let step = format!("echo >> steps; [ $(wc -l < steps) -lt 5 ] || rm {}", cues.display());
    let script = format!("@@usage 100 2000 @@shell {step} @@fail 429 @@afterwards");
    rig.agents.set_cues(&json!({ "# Task packet": script }).to_string());
    let job = rig.run_with(&["--authority", "full"], "Take five steps.");
    assert_has(&job, json!({ "status": "completed", "attempts": 5 }));
}
