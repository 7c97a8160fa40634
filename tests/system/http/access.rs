use reqwest::Method;
use serde_json::json;
use shogun_tests::{TOKEN, Workspace};
use tokio_tungstenite::{
    connect_async,
    tungstenite::{Error, client::IntoClientRequest},
};

use super::refused;

#[tokio::test]
async fn every_route_that_is_not_declared_open_needs_the_token() {
    let army = Workspace::drill().up().await;
    let document = army.get("/api/openapi.json").await;

    let mut open = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            if operation.get("security").is_some() {
                open.push(path.as_str());
                continue;
            }
            let method: Method = method.to_uppercase().parse().unwrap();
            let url = format!("{}{}", army.url, path.replace("{id}", "1"));
            let request = || army.http.request(method.clone(), &url);
            refused(request(), 401, "a token is required").await;
            refused(request().bearer_auth("wrong"), 401, "wrong token").await;
        }
    }
    open.sort_unstable();
    assert_eq!(open, ["/healthz", "/login"]);
}

#[tokio::test]
async fn the_login_link_sets_a_cookie_that_only_our_own_page_can_use() {
    let army = Workspace::drill().up().await;
    let port = army.url.rsplit(':').next().unwrap();
    refused(army.http.get(format!("{}/login?token=wrong", army.url)), 401, "login link").await;

    let login = army.http.get(&army.login_link).send().await.unwrap();
    assert_eq!(login.status(), 303);
    assert_eq!(login.headers()["location"], "/");
    let set_cookie = login.headers()["set-cookie"].to_str().unwrap();
    let (cookie, attributes) = set_cookie.split_once("; ").unwrap();
    assert!(cookie.starts_with(&format!("shogun_{port}=")) && !cookie.contains(TOKEN), "{cookie}");
    assert!(attributes.ends_with("HttpOnly; SameSite=Lax"), "{attributes}");

    army.crash("gateway").await;
    let create = |cookie: &str| {
        army.http
            .post(format!("{}/api/threads", army.url))
            .header("cookie", format!("a=b; {cookie}"))
    };
    assert_eq!(create(cookie).header("origin", &army.url).send().await.unwrap().status(), 200);
    refused(create(&format!("shogun_{port}=guess")), 401, "token").await;
    refused(create(cookie).header("origin", "http://127.0.0.1:1"), 403, "allowedOrigins").await;
    refused(create(cookie).header("host", "foreign.test"), 403, "allowedHosts").await;

    for (name, value, status) in [
        ("origin", army.url.as_str(), 101),
        ("origin", "https://foreign.test", 403),
        ("host", "foreign.test", 403),
        ("cookie", "a=b", 401),
    ] {
        let url = format!("{}/ws", army.url.replacen("http", "ws", 1));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("cookie", cookie.parse().unwrap());
        request.headers_mut().insert(name, value.parse().unwrap());
        let seen = match connect_async(request).await {
            Ok((_, response)) => response.status(),
            Err(Error::Http(response)) => response.status(),
            Err(error) => panic!("{error}"),
        };
        assert_eq!(seen, status, "{name}: {value}");
    }
}

#[tokio::test]
async fn listed_hosts_and_origins_are_let_in() {
    let server = json!({ "allowedHosts": ["castle.test"], "allowedOrigins": ["https://app.test"] });
    let army = Workspace::drill().configure(json!({ "server": server })).up().await;

    let proxied = army.request(Method::GET, "/api/agents").header("host", "castle.test:8080");
    assert_eq!(proxied.send().await.unwrap().status(), 200);

    let preflight = army
        .http
        .request(Method::OPTIONS, format!("{}/api/stop", army.url))
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "authorization");
    for request in [preflight, army.request(Method::POST, "/api/stop")] {
        let response = request.header("origin", "https://app.test").send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["access-control-allow-origin"], "https://app.test");
    }
}
