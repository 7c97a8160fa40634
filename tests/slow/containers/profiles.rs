//! The optional services, with stand-ins for their images.

use std::collections::BTreeSet;

use serde_json::json;
use shogun_tests::{Collector, Compose, eventually, expose_to_containers};

use super::{FIVE_LINES, standard_round};

#[tokio::test]
async fn the_traces_profile_alone_sends_an_orders_trace_to_the_viewer() {
    let collector = Collector::start().await;
    let url = expose_to_containers(collector.url()).await;
    let port = url.rsplit(':').next().unwrap();
    let compose =
        Compose::new(&["COMPOSE_PROFILES=traces", "TRACE_VIEWER_IMAGE=shogun-stand-in-node"]);
    let relay = format!(
        "net.createServer(c => stream.pipeline(c, net.connect({port}, 'host'), c, () => 0)).listen(4317)"
    );
    let viewer = json!({ "command": ["node", "-e", relay], "init": true, "extra_hosts": ["host:host-gateway"] });
    let services = json!({ "services": { "trace-viewer": viewer } });
    compose.write("docker-compose.override.yml", &services.to_string());

    standard_round(&compose.up(&[]).await).await;

    let spans = collector.wait_spans(25).await;
    assert_eq!(spans.iter().map(|span| &span.trace_id).collect::<BTreeSet<_>>().len(), 1);
}

#[tokio::test]
async fn the_postgres_profile_takes_a_sqlite_backup_and_a_standby_takes_over() {
    let compose = Compose::new(&[]);
    let thread = standard_round(&compose.up(&[]).await).await;
    compose.run(&["exec", "thread-registry", "shogun", "backup", "saved.tar.gz"]).await;
    compose.run(&["down"]).await;

    let settings = [
        "COMPOSE_PROFILES=postgres",
        "SHOGUN_DATABASE=postgres://shogun@postgres/shogun",
        "POSTGRES_PASSWORD=p@ss/word",
        "POSTGRES_IMAGE=shogun-stand-in-postgres",
    ];
    compose.write(".env", &settings.join("\n"));
    compose.run(&["up", "--wait", "postgres"]).await;
    compose.run(&["run", "--rm", "thread-registry", "shogun", "restore", "saved.tar.gz"]).await;
    let gateway =
        compose.up(&["--scale", "thread-registry=2", "--scale", "mailbox-watcher=2"]).await;
    assert_eq!(gateway.turns(&thread).await.len(), 9);

    let status = gateway.get("/api/status").await;
    let mut services = status["services"].as_array().unwrap().iter();
    let active = services.find(|service| service["name"] == "thread-registry").unwrap();
    compose.docker(&["kill", active["host"].as_str().unwrap()]).await.success();
    eventually("the standby to take over", async || {
        let health = gateway.http.get(format!("{}/healthz", gateway.url)).send().await.ok()?;
        health.status().is_success().then_some(())
    })
    .await;
    gateway.done(&gateway.send(&thread, "", FIVE_LINES).await).await;
    assert_eq!(gateway.messages(&thread).await.len(), 28);
}
