//! Any bytes may be saved as mail.

use shogun_fuzz::Corpus;
use shogun_text::{decode, head, headline};

#[test]
fn fuzz_decoding() {
    let samples = ["Run the tests.\r\n", "\u{feff}家老へ\n", "R\0u\0n\0\n\0", "\0R\0u\0n"];
    Corpus::new(&samples, &["\u{feff}", "\0", "\u{fffe}", "é", "👨‍👩‍👧"]).fuzz(|bytes| {
        for mark in [&b""[..], b"\xff\xfe", b"\xfe\xff", b"\x89\xc6\x98\x56"] {
            let Ok(text) = decode(&[mark, bytes].concat()) else { continue };
            // The registry knows a repeated file by comparing it with what it stored.
            assert_eq!(decode(text.as_bytes()).as_ref(), Ok(&text));
            assert!(head(&text, 7).len() <= 7 && !headline(&text, 7).contains('\n'));
        }
    });
}
