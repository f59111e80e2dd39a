//! Turns a user's bytes into text, in whatever encoding they were saved: UTF-8, UTF-16 with the byte order mark that
//! Windows gives it, or a code page such as GBK.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EUC_KR, Encoding, UTF_8, WINDOWS_1250, WINDOWS_1252, WINDOWS_1254};

/// Windows' code pages for Western and Central Europe, and for Turkish.
static LATIN: [&Encoding; 3] = [WINDOWS_1252, WINDOWS_1250, WINDOWS_1254];

/// The text in `bytes`, which may end in the middle of a character. `None` if they are binary.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let encoding = match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding,
        None if bytes.contains(&0) => return None,
        None if is_utf8(bytes) => UTF_8,
        None => guess([bytes]),
    };
    Some(encoding.decode(bytes).0).filter(|text| !text.contains('\0'))
}

/// The text of a file to which different programs may have added lines, each in its own encoding.
pub fn decode_lines(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = Encoding::for_bom(bytes).filter(|_| is_utf16(bytes)) {
        return encoding.decode(bytes).0.into_owned();
    }
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let other = guess(lines().filter(|line| !is_utf8(line)));
    lines()
        .map(|line| if is_utf8(line) { UTF_8 } else { other }.decode_without_bom_handling(line).0)
        .collect()
}

/// The text in `end`, which stands at `offset` in a file whose first two bytes are `start`. `None` if it is binary.
/// Unless `end` is the whole file, the text's first line is not whole.
pub fn decode_end(start: &[u8], offset: u64, end: &[u8]) -> Option<String> {
    let bytes = if offset == 0 {
        end.into()
    } else if is_utf16(start) {
        [start, end.get(usize::from(offset % 2 == 1)..)?].concat()
    } else {
        // In a code page, only after a line's end is a byte sure to start a character.
        end[end.trim_ascii_end().iter().position(|byte| *byte == b'\n').unwrap_or(0)..].into()
    };
    decode(&bytes).map(Cow::into_owned)
}

/// Whether `bytes` start with the mark of UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// The detector rules UTF-8 out at the first invalid byte, which would garble all the rest. So that takes more invalid
/// bytes than the other characters make up for. Short text in GBK has characters of two bytes by chance.
fn is_utf8(bytes: &[u8]) -> bool {
    const INVALID_WEIGHT: usize = 4;
    let invalid = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    let weight = |c: char| if c.len_utf8() > 2 || c <= 'ÿ' { INVALID_WEIGHT } else { 1 };
    let characters = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|c| !c.is_ascii());
    invalid == 0 || characters.map(weight).sum::<usize>() >= invalid * INVALID_WEIGHT
}

fn guess<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> &'static Encoding {
    let (mut detector, mut is_common_chinese) = (EncodingDetector::new(Iso2022JpDetection::Deny), true);
    for part in parts {
        detector.feed(part, false);
        // In GBK, punctuation and the characters of everyday use start with these bytes.
        let is_common = |pair: &[u8]| matches!(pair, [0xa1..=0xd7, _]);
        is_common_chinese &= part.split(u8::is_ascii).flat_map(|run| run.chunks(2)).all(is_common);
    }
    // Many a short Chinese text is valid Korean or Cyrillic too. With the hint from the start, Latin text would be GBK.
    let first = detector.guess(None, Utf8Detection::Allow);
    if first == EUC_KR || (is_common_chinese && first.is_single_byte() && !LATIN.contains(&first)) {
        return detector.guess(Some(b"cn"), Utf8Detection::Allow);
    }
    first
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, WINDOWS_1251};

    use super::*;

    /// `text` in each encoding that Windows saves Chinese in.
    fn saved(text: &str) -> [Vec<u8>; 5] {
        let marked = format!("\u{feff}{text}");
        [
            text.into(),
            GBK.encode(text).0.into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into(),
        ]
    }

    #[test]
    fn text_is_read_in_each_encoding() {
        for text in [
            "",
            "plain",
            "你好",
            "请检查路径",
            "删除目录",
            "执行 npm test",
            "审核 main.rs",
            "error: 测试失败\r\n",
        ] {
            for bytes in saved(text) {
                assert_eq!(decode(&bytes).as_deref(), Some(text), "{bytes:x?}");
            }
        }
        for (text, page) in [
            ("Größe überschritten", WINDOWS_1252),
            ("Błąd połączenia", WINDOWS_1250),
            ("Файл не найден", WINDOWS_1251),
            ("Почини сборку", WINDOWS_1251),
        ] {
            assert_eq!(decode(&page.encode(text).0).as_deref(), Some(text));
        }
    }

    #[test]
    fn an_invalid_byte_costs_only_itself() {
        for text in ["测试失败", "café"] {
            let bytes = [text.as_bytes(), b" \xff ", text.as_bytes()].concat();
            assert_eq!(decode(&bytes).unwrap(), format!("{text} \u{fffd} {text}"));
        }
    }

    #[test]
    fn binary_files_are_no_text() {
        for bytes in
            [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], b"\x7fELF\x02\x01\x01\0", b"\xff\xfe\x01\x02\0\0"]
        {
            assert_eq!(decode(bytes), None);
        }
    }

    #[test]
    fn the_end_of_a_file_is_read_wherever_it_is_cut() {
        let line = "测试失败: 找不到配置文件";
        for bytes in saved(&format!("{line}\r\n").repeat(20)) {
            for length in 100..150 {
                let offset = bytes.len() - length;
                let text = decode_end(&bytes[..2], offset as u64, &bytes[offset..]).unwrap();
                let whole: Vec<_> = text.lines().skip(1).collect();
                assert!(!whole.is_empty() && whole.iter().all(|read| *read == line), "{length}: {text}");
            }
        }
    }

    #[test]
    fn each_line_is_read_in_the_encoding_that_it_was_added_in() {
        let bytes =
            ["第一行\n".as_bytes(), &GBK.encode("找不到配置文件\r\n").0, "第三行\n".as_bytes()].concat();
        assert_eq!(decode_lines(&bytes), "第一行\n找不到配置文件\r\n第三行\n");
    }
}
