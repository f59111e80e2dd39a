//! Memory under a flood of output. It has a process to itself, because it reads that process's peak.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "drivers/lane.rs"]
mod lane;
#[path = "drivers/stand_in.rs"]
#[expect(dead_code, reason = "only its lane is used here")]
mod stand_in;

use laneway_core::base::limits::ANSWER_BYTES;

fn peak_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
}

#[tokio::test]
async fn floods_keep_both_ends_in_bounded_memory() {
    let json =
        r#"printf '{"out":[{"text":"start'; head -c 50000000 /dev/zero | tr '\0' x; echo '\\nend"}]}'"#;
    let text = "echo start; head -c 200000000 /dev/zero | tee /dev/stderr; echo end";
    let before = peak_bytes();
    for (format, script) in [("json", json), ("jsonl", json), ("text", text)] {
        let (_root, mut lane) = stand_in::recipe_lane(format, script);
        let ran = lane.run("hello").await;
        let answer = ran.answer();
        assert!(answer.starts_with("start") && answer.ends_with("end") && answer.len() <= ANSWER_BYTES);
        ran.assert_warned("middle was cut");
        let growth = peak_bytes() - before;
        // Room for what the allocator keeps between runs, yet less than the smallest flood.
        assert!(growth < 5 * ANSWER_BYTES, "{format}: {growth} bytes");
    }
}
