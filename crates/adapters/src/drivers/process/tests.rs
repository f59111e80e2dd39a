use futures_util::FutureExt;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use super::{lines::TooLong, *};

const MAX: usize = 1024;

/// `bytes` as a pipe gives them when they come `size` at a time.
fn pieces(bytes: &[u8], size: usize) -> Vec<String> {
    let mut outlet = OutputPipe::new(None);
    let mut read = |chunk| {
        outlet.pipe = Some(chunk);
        outlet.read().now_or_never().unwrap()
    };
    bytes.chunks(size).chain([&[][..]]).map(&mut read).collect()
}

fn lines(bytes: &[u8], size: usize) -> Vec<Result<String, TooLong>> {
    let mut lines = JsonLines::new(MAX);
    pieces(bytes, size).iter().for_each(|piece| lines.push(piece));
    lines.end_line();
    std::iter::from_fn(|| lines.pop()).collect()
}

fn awkward_bytes() -> impl Strategy<Value = Vec<u8>> {
    let telling =
        ["\"", "\\", "\\u", "\\ud83d", "\\ude00", "\r\n", "泳", "😀"].map(|it| it.as_bytes().to_vec());
    vec(prop_oneof![select(telling.to_vec()), vec(any::<u8>(), 1..9)], 0..900)
        .prop_map(|parts| parts.concat())
}

/// The inside of a JSON string.
fn escaped_text() -> impl Strategy<Value = String> {
    let parts = vec!["a", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83d\\ude00", "泳", "😀", "ud83d"];
    vec(select(parts), 0..1500).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(crate::fixed_cases(256))]

    #[test]
    fn chunks_never_split_a_character(bytes in awkward_bytes(), size in 1..40usize) {
        prop_assert_eq!(pieces(&bytes, size).concat(), String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn any_bytes_stay_bounded_and_spoil_only_their_own_line(mut bytes in awkward_bytes(), size in 1..300usize) {
        bytes.extend(b"\n{\"a\":1}\r\n");
        let mut lines = lines(&bytes, size);
        prop_assert_eq!(lines.pop(), Some(Ok("{\"a\":1}".into())));
        prop_assert!(lines.iter().flatten().all(|line| line.len() <= MAX * 3 / 2));
    }

    #[test]
    fn a_long_string_keeps_both_ends_and_its_line_parses(inside in escaped_text(), size in 1..300usize) {
        let line = format!(r#"{{"text":"{inside}","id":7}}"#);
        let whole: Value = line.parse().unwrap();
        let cut: Value = lines(line.as_bytes(), size).remove(0).unwrap().parse().unwrap();
        if inside.len() <= MAX {
            prop_assert_eq!(cut, whole);
        } else {
            let (head, rest) = cut["text"].as_str().unwrap().split_once("\n[… ").unwrap();
            let (_, tail) = rest.split_once(" bytes cut …]\n").unwrap();
            let whole = whole["text"].as_str().unwrap();
            prop_assert!(whole.starts_with(head) && whole.ends_with(tail) && head.len().min(tail.len()) > 100);
            prop_assert_eq!(&cut["id"], 7);
        }
    }

    #[test]
    fn decoding_in_pieces_changes_nothing(inside in escaped_text(), shift in 0..40usize) {
        let json = format!("\"{}{inside}\"", "x".repeat(CHUNK_BYTES - shift));
        let LongText(text) = serde_json::from_str(&json).unwrap();
        prop_assert_eq!(text, serde_json::from_str::<String>(&json).unwrap());
    }
}

#[test]
fn a_line_that_is_too_long_without_long_strings_is_skipped() {
    let text = format!("{}\n[]", json!(vec![0; MAX]));
    assert_eq!(lines(text.as_bytes(), 100), [Err(TooLong), Ok("[]".into())]);
}

#[test]
fn half_a_surrogate_pair_does_not_cost_the_line() {
    let line = lines(br#""\ud83d \ud83d\ude00 \\ud83d \ude00""#, 5).remove(0).unwrap();
    assert_eq!(line.parse::<Value>().unwrap(), "\u{fffd} 😀 \\ud83d \u{fffd}");
}
