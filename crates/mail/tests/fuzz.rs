//! Names come from whoever can write a file, and go into paths.

use chrono::DateTime;
use shogun_fuzz::Corpus;
use shogun_mail::{Account, HandName, MessageName, ThreadId};

const THREAD: &str = "b35ed4ac-d58d-455c-aab9-fe4af38e02c6";

#[test]
fn fuzz_file_names() {
    let standard = format!("{THREAD}__2026-12-25T05-41-39-086Z-g1TE6___fix-the-build");
    let samples = [&standard, &format!("{THREAD}__1__命令"), "my notes"];
    Corpus::new(&samples, &["__", "_", "-", ".md", "Z", "0", THREAD]).fuzz_text(|text| {
        let hand = HandName::read(text);
        assert!(text.ends_with(hand.title));
        if let Ok(name) = text.parse::<MessageName>() {
            assert_eq!((name.as_str(), Some(name.thread())), (text, hand.thread));
            assert!(text.len() < 200 && !text.contains(['/', '.', '\0']) && text.is_ascii());
        }

        let thread: ThreadId = THREAD.parse().unwrap();
        let given =
            MessageName::new(thread, DateTime::UNIX_EPOCH, text, &mut fastrand::Rng::with_seed(1));
        assert_eq!(given.as_str().parse(), Ok(given));
    });
}

#[test]
fn fuzz_account_names() {
    let samples = ["king", "ashigaru1", "ashigaru65535"];
    Corpus::new(&samples, &["0", "9", "+", "-", "ashigaru", "٣"]).fuzz_text(|text| {
        if let Ok(account) = text.parse::<Account>() {
            assert_eq!(account.to_string(), text);
        }
    });
}
