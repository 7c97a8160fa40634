//! An installed binary, which `scripts/slow/install.sh` names in `SHOGUN_BIN`.

use std::fs;
use std::path::Path;

use reqwest::Method;
use shogun_tests::{Workspace, shogun_binary};

#[tokio::test]
async fn it_serves_the_real_ui_and_runs_a_round() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    assert!(!shogun_binary().starts_with(checkout), "use `scripts/test-slow install`");
    let workspace = Workspace::new();
    let army = workspace.up().await;

    let assets = checkout.join("gateway/assets");
    let files = workspace.files_under(&assets);
    assert!(files.len() > 3, "{files:?}");
    for file in files {
        let name = file.strip_prefix(&assets).unwrap().to_str().unwrap();
        // The test's client does not unpack, so a packed file must come as it is stored.
        let (name, encoding) = name.strip_suffix(".gz").map_or((name, "identity"), |n| (n, "gzip"));
        let request = army.request(Method::GET, &format!("/{name}"));
        let served = request.header("accept-encoding", encoding).send().await.unwrap();
        assert!(served.bytes().await.unwrap() == fs::read(&file).unwrap(), "{name} differs");
    }

    let order = ["ask", "--json", "--provider", "drill", "a\nb\nc\nd\n$ echo $((6 * 7))"];
    let report = workspace.run(&order).await.success().json();
    assert!(report["answer"].as_str().unwrap().contains("exit code 0\n42"), "{report}");
    assert_eq!(army.messages(report["threadId"].as_str().unwrap()).await.len(), 14);
}
