use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::json;
use shogun_tests::{Collector, Model, Provider, Reply, Span, Workspace};
use tokio::net::TcpListener;

use crate::scripts::*;

/// The order's, the gateway's, and one for each of 14 messages and 9 turns.
const SPANS_OF_A_ROUND: usize = 25;
const SECRET: &str = "postern";

fn traced(workspace: &Workspace, url: &str) -> Workspace {
    workspace.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).env("OTEL_BSP_SCHEDULE_DELAY", "20")
}

/// Asserts that the spans are one order's, and returns that order's own.
fn one_trace(spans: &[Span]) -> &Span {
    let (orders, others): (Vec<_>, Vec<_>) = spans.iter().partition(|span| span.name == "order");
    let [order] = orders[..] else { panic!("{spans:#?}") };
    for span in others {
        assert_eq!((&span.trace_id, &span.parent_id), (&order.trace_id, &order.id), "{span:#?}");
    }
    order
}

#[tokio::test]
async fn an_order_is_one_trace_across_every_process_and_file_with_no_text() {
    let model = Model::start(|request| obedient(request, 5)).await;
    let collector = Collector::start().await;
    let workspace = traced(&Workspace::scripted(Provider::OpenAi, &model), collector.url());
    // What is logged must not reach the collector either.
    let army = workspace.env("SHOGUN_LOG_OUTPUT", "1").up().await;

    let sent = army.post("/api/king-message", json!({ "body": SECRET, "title": SECRET })).await;

    let spans = collector.wait_spans(SPANS_OF_A_ROUND).await;
    let order = one_trace(&spans);
    assert_eq!((order.parent_id.as_str(), order.failed), ("", false));
    assert_eq!(order.attributes["shogun.order.status"], "done");
    let mut by_service = BTreeMap::new();
    for span in &spans {
        *by_service.entry(span.attributes["service.name"].as_str()).or_insert(0) += 1;
        assert!(![SECRET, "castle", "its gate"].iter().any(|text| span.raw.contains(text)));
    }
    let expected = [
        ("shogun-agent-runner-ashigaru", 5),
        ("shogun-agent-runner-karou", 2),
        ("shogun-agent-runner-shogun", 2),
        ("shogun-gateway", 1),
        ("shogun-mailbox-watcher", 14),
        ("shogun-thread-registry", 1),
    ];
    assert_eq!(by_service, expected.into());
    let turn = spans.iter().find(|span| span.name == "invoke_agent ashigaru3").unwrap();
    for (name, value) in [
        ("gen_ai.operation.name", "invoke_agent"),
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.agent.name", "ashigaru3"),
        ("gen_ai.request.model", "scripted"),
        ("gen_ai.conversation.id", sent["threadId"].as_str().unwrap()),
        ("gen_ai.usage.input_tokens", "100"),
        ("gen_ai.usage.cache_read.input_tokens", "40"),
        ("gen_ai.usage.output_tokens", "10"),
    ] {
        assert_eq!(turn.attributes[name], value);
    }

    army.send(sent["threadId"].as_str().unwrap(), "", "again").await;
    let spans = collector.wait_spans(2 * SPANS_OF_A_ROUND).await;
    assert_ne!(one_trace(&spans[SPANS_OF_A_ROUND..]).trace_id, order.trace_id);
}

#[tokio::test]
async fn an_order_joins_its_callers_trace_and_keeps_it_through_a_crash() {
    const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
    let collector = Collector::start().await;
    let army = traced(&Workspace::drill(), collector.url()).up().await;

    let request = army.request(Method::POST, "/api/king-message");
    let request = request.header("traceparent", format!("00-{TRACE}-b7ad6b7169203331-01"));
    let answer = request.json(&json!({ "body": UNTIL_GO })).send().await.unwrap();
    file_appears(&army.workspace, "started").await;
    army.crash("thread-registry").await;
    army.workspace.write("go", "");

    let spans = collector.wait_spans(2 + 6 + 5).await;
    let order = one_trace(&spans);
    assert_eq!((order.trace_id.as_str(), order.parent_id.as_str()), (TRACE, "b7ad6b7169203331"));
    assert_eq!(answer.headers()["traceresponse"], format!("00-{TRACE}-{}-01", order.id));
    assert!(!spans.iter().any(|span| span.raw.contains("touch started")));
}

#[tokio::test]
async fn a_dropped_file_starts_a_trace_with_text_when_asked_and_over_http() {
    let model = Model::start(|_| Reply::error(400, "no such model")).await;
    let collector = Collector::start().await;
    let workspace = traced(&Workspace::scripted(Provider::OpenAi, &model), collector.url())
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
        .env("OTEL_SERVICE_NAME", "keep")
        .env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
    let _army = workspace.up().await;

    workspace.drop_mail("king", "shogun", "note.md", SECRET);

    let spans = collector.wait_spans(4).await;
    assert!(one_trace(&spans).failed);
    let names: BTreeSet<_> = spans.iter().map(|span| span.name.as_str()).collect();
    assert_eq!(names, ["deliver king", "deliver shogun", "invoke_agent shogun", "order"].into());
    let turn = spans.iter().find(|span| span.name == "invoke_agent shogun").unwrap();
    assert!(turn.failed && turn.attributes.contains_key("error.type"), "{turn:#?}");
    assert!(turn.attributes["gen_ai.input.messages"].contains(SECRET));
    assert_eq!(turn.attributes["service.name"], "keep");
}

#[tokio::test]
async fn spans_are_sent_at_shutdown_and_none_of_an_order_that_is_not_sampled() {
    let collector = Collector::start().await;
    let workspace = traced(&Workspace::drill(), collector.url());
    let unsampled = workspace.env("OTEL_TRACES_SAMPLER", "parentbased_always_off");
    unsampled.run(&["ask", FIVE_LINES]).await.success();
    assert_eq!(collector.spans().len(), 0);

    workspace.without_env("OTEL_TRACES_SAMPLER").env("OTEL_BSP_SCHEDULE_DELAY", "3600000");
    workspace.run(&["ask", FIVE_LINES]).await.success();
    // The command goes straight to the registry, so the gateway has no span.
    one_trace(&collector.wait_spans(SPANS_OF_A_ROUND - 1).await);
}

#[tokio::test]
async fn nothing_waits_for_a_collector_that_never_answers_or_a_setting_that_is_wrong() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    // Whatever waited for an export would outlast the test's deadline.
    let workspace = traced(&Workspace::drill(), &url).env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    let asked = workspace.run(&["ask", FIVE_LINES]).await.success();
    assert!(asked.stdout.contains("keep") && !asked.stderr.contains("killing it"), "{asked:#?}");

    workspace.env("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon");
    let asked = workspace.run(&["ask", FIVE_LINES]).await.success();
    assert!(asked.stderr.contains("tracing is off: OTEL_EXPORTER_OTLP_PROTOCOL is \"pigeon\""));
}
