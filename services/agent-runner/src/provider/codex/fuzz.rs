use super::stream::Stream;
use crate::provider::fuzz::transcripts;

#[test]
fn fuzz_codex_stream() {
    const END: &str = r#"{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}"#;

    transcripts("codex").fuzz_text(|text| {
        let mut stream = Stream::new(None);
        // No damage may keep the end of the turn from being seen, or the turn would hang.
        let read = text.lines().chain([END]).try_for_each(|line| stream.read(line).map(drop));
        assert!(read.is_err() || stream.take_outcome().is_some());
    });
}
