use shogun_fuzz::Corpus;

use super::completion::Completion;
use crate::provider::Events;

#[test]
fn fuzz_openai_stream() {
    let calls = r#"data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{"}}]}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}]}
data: {"usage":{"prompt_tokens":1,"completion_tokens":1,"cost":0.5}}"#;
    let error = r#"data: {"error":{"code":429,"message":"Rate limit. Try again in 2s."}}"#;
    let samples = [include_str!("../../../transcripts/llama/text.sse"), calls, error];
    Corpus::new(&samples, &["data: ", "[DONE]", "9999999999", "\\u5bb6"]).fuzz_text(|text| {
        let (mut completion, events) = (Completion::new(0), Events::new(drop));
        let mut frames = text.lines().filter_map(|line| line.strip_prefix("data: "));
        let streamed = frames.try_for_each(|frame| completion.read(frame, &events));
        if let Ok(answer) = completion.finish(streamed, &events) {
            // A call with no id could never be answered.
            assert!(answer.tool_calls.iter().all(|call| !call.id.is_empty()));
        }
    });
}
