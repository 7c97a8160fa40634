//! REST, WebSocket and gRPC clients of a gateway.

use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use shogun_proto::v1::agent_service_client::AgentServiceClient;
use shogun_proto::v1::event_service_client::EventServiceClient;
use shogun_proto::v1::system_service_client::SystemServiceClient;
use shogun_proto::v1::thread_service_client::ThreadServiceClient;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{self, client::IntoClientRequest};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};

use crate::wait::{DEADLINE, within};

/// A gRPC channel that sends the token.
pub type Authorized = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(String);

#[derive(Clone)]
pub struct Gateway {
    /// `http://HOST:PORT`.
    pub url: String,
    pub token: String,
    /// Sends no token and follows no redirect.
    pub http: reqwest::Client,
}

/// A connection to `/ws`.
pub struct Socket(pub WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Gateway {
    pub fn new(url: &str, token: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .timeout(DEADLINE)
            .build()
            .expect("an HTTP client");
        Self { url: url.to_owned(), token: token.to_owned(), http }
    }

    /// A request that carries the token.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// The JSON of a GET that must succeed.
    pub async fn get(&self, path: &str) -> Value {
        successful_json(self.request(Method::GET, path)).await
    }

    /// The JSON of a POST that must succeed.
    pub async fn post(&self, path: &str, body: Value) -> Value {
        successful_json(self.request(Method::POST, path).json(&body)).await
    }

    /// Opens `path`, such as `/ws?after=0`.
    pub async fn socket(&self, path: &str) -> Socket {
        within("a WebSocket", self.try_socket(path)).await.expect("the WebSocket opens")
    }

    /// Opens `/ws`, and reads what it says before the first event.
    pub async fn greeted_socket(&self) -> Socket {
        let mut socket = self.socket("/ws").await;
        socket.until("the greeting's end", |event| event["type"] == "synced").await;
        socket
    }

    pub(crate) async fn try_socket(&self, path: &str) -> tungstenite::Result<Socket> {
        let url = format!("{}{path}", self.url.replacen("http", "ws", 1));
        let mut request = url.into_client_request().expect("a WebSocket URL");
        let bearer = format!("Bearer {}", self.token).parse().expect("a token fit for a header");
        request.headers_mut().insert("authorization", bearer);
        Ok(Socket(tokio_tungstenite::connect_async(request).await?.0))
    }

    /// A new connection, made at its first call, so none is left over from a killed gateway.
    pub fn channel(&self) -> Authorized {
        let endpoint = Endpoint::from_shared(self.url.clone()).expect("a gRPC URL");
        InterceptedService::new(endpoint.connect_lazy(), Bearer(self.token.clone()))
    }

    pub fn thread_service(&self) -> ThreadServiceClient<Authorized> {
        ThreadServiceClient::new(self.channel()).max_decoding_message_size(usize::MAX)
    }

    pub fn agent_service(&self) -> AgentServiceClient<Authorized> {
        AgentServiceClient::new(self.channel()).max_decoding_message_size(usize::MAX)
    }

    pub fn event_service(&self) -> EventServiceClient<Authorized> {
        EventServiceClient::new(self.channel()).max_decoding_message_size(usize::MAX)
    }

    pub fn system_service(&self) -> SystemServiceClient<Authorized> {
        SystemServiceClient::new(self.channel())
    }
}

impl Socket {
    /// The next JSON event.
    pub async fn next(&mut self) -> Value {
        self.until("a WebSocket event", |_| true).await
    }

    /// Skips events until one matches.
    pub async fn until(&mut self, what: &str, mut matches: impl FnMut(&Value) -> bool) -> Value {
        within(what, async {
            while let Some(Ok(frame)) = self.0.next().await {
                if frame.is_text() {
                    let event = serde_json::from_slice(&frame.into_data()).expect("a JSON event");
                    if matches(&event) {
                        return event;
                    }
                }
            }
            panic!("the WebSocket closed before {what}");
        })
        .await
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> tonic::Result<tonic::Request<()>> {
        let bearer = format!("Bearer {}", self.0).parse().expect("a token fit for a header");
        request.metadata_mut().insert("authorization", bearer);
        Ok(request)
    }
}

async fn successful_json(request: RequestBuilder) -> Value {
    let response = request.send().await.expect("the gateway answers");
    let (status, url) = (response.status(), response.url().clone());
    let body = response.text().await.expect("the answer has a body");
    assert!(status.is_success(), "{url} answered {status}: {body}");
    serde_json::from_str(&body).unwrap_or_else(|error| panic!("{url}: {error}: {body}"))
}
