//! Stands between a gateway and the registry, and holds the gateway still at a chosen write.

use std::future::{self, poll_fn};
use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use shogun_tests::within;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::codegen::Service as _;
use tonic::transport::{Channel, Endpoint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    /// The registry never hears of the write.
    Before,
    /// The registry stores it, and the gateway never hears of that.
    After,
}

#[derive(Clone, Copy, Default)]
enum Setting {
    #[default]
    Slack,
    /// Lets this many more writes pass.
    Set(usize, Side),
    Tripped,
}

#[derive(Clone)]
pub(super) struct Tripwire {
    pub(super) address: SocketAddr,
    registry: Channel,
    setting: watch::Sender<Setting>,
}

impl Tripwire {
    pub(super) async fn before(registry: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let registry = Endpoint::from_shared(format!("http://{registry}")).unwrap().connect_lazy();
        let address = listener.local_addr().unwrap();
        let wire = Self { address, registry, setting: watch::Sender::default() };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(relay).with_state(wire.clone()))
                .into_future(),
        );
        wire
    }

    pub(super) fn set(&self, writes_to_pass: usize, side: Side) {
        self.setting.send_replace(Setting::Set(writes_to_pass, side));
    }

    pub(super) async fn tripped(&self) {
        let mut setting = self.setting.subscribe();
        within("the write", setting.wait_for(|now| matches!(now, Setting::Tripped))).await.unwrap();
    }
}

async fn relay(State(mut wire): State<Tripwire>, call: Request) -> Response {
    let is_write =
        ["/UpdateChannel", "/SendMessage"].iter().any(|m| call.uri().path().ends_with(m));
    let mut trips = None;
    wire.setting.send_modify(|setting| match *setting {
        Setting::Set(0, side) if is_write => (trips, *setting) = (Some(side), Setting::Slack),
        Setting::Set(left, side) if is_write => *setting = Setting::Set(left - 1, side),
        _ => {}
    });
    if trips != Some(Side::Before) {
        poll_fn(|context| wire.registry.poll_ready(context)).await.unwrap();
        match wire.registry.call(call.map(tonic::body::Body::new)).await {
            Ok(answer) if trips.is_none() => return answer.map(Body::new),
            Ok(_) => {}
            Err(error) => return tonic::Status::unavailable(error.to_string()).into_http(),
        }
    }
    wire.setting.send_replace(Setting::Tripped);
    future::pending().await
}
