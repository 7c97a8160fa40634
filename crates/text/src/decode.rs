//! Reads files as people save them.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

const BOM: char = '\u{feff}';

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("it is damaged {0} text; save it as UTF-8")]
    Damaged(&'static str),
    #[error("it holds binary data, not text")]
    Binary,
}

/// Decodes UTF-8, UTF-16, Shift_JIS or another legacy encoding, then [`normalize`]s the text.
///
/// Bytes that fit no encoding are an error, never replacement characters: an order with holes in
/// it is worse than one that is sent back.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let (encoding, bom_length) = match Encoding::for_bom(bytes) {
        Some(marked) => marked,
        None => (detect(bytes)?, 0),
    };
    encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[bom_length..])
        .map(|text| normalize(&text))
        .ok_or(DecodeError::Damaged(encoding.name()))
}

/// Gives text the one form in which it is stored: no BOM, `\n` line ends and no NUL.
///
/// Normalized text survives being written as UTF-8 and [`decode`]d, byte for byte.
pub fn normalize(text: &str) -> String {
    let text = text.trim_start_matches(BOM);
    if !text.contains(['\r', '\0']) {
        return text.to_owned();
    }
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}

fn detect(bytes: &[u8]) -> Result<&'static Encoding, DecodeError> {
    if bytes.contains(&0) {
        return unmarked_utf16(bytes).ok_or(DecodeError::Binary);
    }
    if is_mostly_utf8(bytes) {
        return Ok(UTF_8);
    }
    if bytes.iter().any(|byte| matches!(byte, 0x01..=0x08 | 0x0e..=0x19)) {
        return Err(DecodeError::Binary);
    }
    if reads_as_japanese(bytes) {
        return Ok(SHIFT_JIS);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    Ok(detector.guess(None, Utf8Detection::Deny))
}

/// In UTF-16 the zero halves of ASCII characters fall on one side, and no character is a control.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let zeros = |side: usize| bytes.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
    let encoding = if zeros(1) >= zeros(0) { UTF_16LE } else { UTF_16BE };
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    let is_plain = |c: char| !c.is_control() || c.is_whitespace();
    // UTF-8 with a stray NUL would pair up into a run of ideographs.
    let is_stray_nul = str::from_utf8(bytes).is_ok() && (zeros(0) + zeros(1)) * 8 < bytes.len();
    (text.chars().all(is_plain) && !is_stray_nul).then_some(encoding)
}

/// True also for UTF-8 with a few broken bytes, which a legacy decoder would turn into mojibake.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return true;
    }
    let (mut wide, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        wide += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    wide > broken * 3
}

/// The detector needs a sentence or so. An order may be a single word.
fn reads_as_japanese(bytes: &[u8]) -> bool {
    let Some(text) = SHIFT_JIS.decode_without_bom_handling_and_without_replacement(bytes) else {
        return false;
    };
    let is_full_width = |c: char| matches!(c, '\u{3000}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}');
    text.chars().zip(text.chars().skip(1)).any(|(a, b)| is_full_width(a) && is_full_width(b))
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CLEAN: &str = "家老へ\nrun the tests\n";

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let crlf = CLEAN.replace('\n', "\r\n");
        let marked = format!("{BOM}{crlf}");
        for bytes in [
            CLEAN.into(),
            CLEAN.replace('\n', "\r").into_bytes(),
            marked.clone().into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(&crlf, u16::to_le_bytes),
            utf16(&crlf, u16::to_be_bytes),
            SHIFT_JIS.encode(&crlf).0.into_owned(),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Ok(CLEAN), "{bytes:x?}");
        }
    }

    #[test]
    fn short_legacy_text_is_told_apart() {
        for word in ["家老", "はい", "出陣"] {
            assert_eq!(decode(&SHIFT_JIS.encode(word).0).as_deref(), Ok(word));
        }
        let western = "Don’t touch the résumés in the café";
        assert_eq!(decode(&WINDOWS_1252.encode(western).0).as_deref(), Ok(western));
    }

    #[test]
    fn damage_is_an_error() {
        let cut = &"将軍からの命令です".as_bytes()[..25];
        assert_eq!(decode(cut), Err(DecodeError::Damaged("UTF-8")));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), Err(DecodeError::Binary));
        assert_eq!(decode(b"plain words\0and more"), Err(DecodeError::Binary));
        assert_eq!(decode("Fix the café page\0\n".as_bytes()), Err(DecodeError::Binary));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn normalized_text_survives_a_file(text in "(?s)[\r\n\0\u{feff}a]{0,4}.*") {
            let normal = normalize(&text);
            prop_assert_eq!(decode(normal.as_bytes()), Ok(normal));
        }
    }
}
