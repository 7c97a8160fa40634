//! The server side: a port that is closed by default, with health and reflection.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    process,
};

use shogun_proto::v1::Process;
use tokio::net::TcpListener;
use tonic::{
    Request, Status,
    service::{InterceptorLayer, Routes},
    transport::{Server, server::TcpIncoming},
};
use tonic_health::ServingStatus;

use crate::{
    Context,
    connection::{PING_INTERVAL, PING_TIMEOUT},
    host_name,
};

const STANDARD_SERVICES: [&str; 3] = [
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
];

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error(
        "listening on {0} would send the token over a network unencrypted; \
         listen on 127.0.0.1, or pass --allow-plaintext if the network is private"
    )]
    BeyondLoopback(SocketAddr),
    #[error("cannot listen on {address}: {cause}")]
    Bind { address: SocketAddr, cause: io::Error },
    #[error("cannot describe the services: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("the gRPC server failed: {0}")]
    Serve(#[from] tonic::transport::Error),
}

/// A service's bound port.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    context: Context,
}

impl Listener {
    /// Binds the address in `context`, else a free port on loopback.
    pub async fn bind(context: &Context) -> Result<Self, ListenError> {
        Self::bind_or(context, (Ipv4Addr::LOCALHOST, 0).into()).await
    }

    /// Binds the address in `context`, else `default`.
    pub async fn bind_or(context: &Context, default: SocketAddr) -> Result<Self, ListenError> {
        let address = context.listen.unwrap_or(default);
        if !address.ip().is_loopback() && !context.allow_plaintext {
            return Err(ListenError::BeyondLoopback(address));
        }
        let failed = |cause| ListenError::Bind { address, cause };
        let socket = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: socket.local_addr().map_err(failed)?, socket, context: context.clone() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// This process, as the registry should list it under `name`.
    pub fn process(&self, name: &str) -> Process {
        Process {
            name: name.to_owned(),
            pid: process::id(),
            host: host_name(),
            address: self.address.to_string(),
            healthy: true,
            ..Process::default()
        }
    }

    /// For a service that runs its own server on the port.
    pub fn into_socket(self) -> TcpListener {
        self.socket
    }

    /// Adds health and reflection to `routes`, whose services have the full names in `services`.
    pub async fn describe(routes: Routes, services: &[&str]) -> Result<Routes, ListenError> {
        let (reporter, health) = tonic_health::server::health_reporter();
        for service in services {
            reporter.set_service_status(service, ServingStatus::Serving).await;
        }
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(shogun_proto::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(
                    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
                );
            let names = services.iter().chain(&STANDARD_SERVICES);
            names.fold(builder, |builder, name| builder.with_service_name(*name))
        };
        Ok(routes
            .add_service(health)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?))
    }

    /// Serves `routes`, health and reflection, all behind the token, until shutdown.
    ///
    /// It does not wait for open streams: every client resumes by itself.
    pub async fn serve(self, routes: Routes, services: &[&str]) -> Result<(), ListenError> {
        let token = self.context.token;
        let authenticate = move |request: Request<()>| {
            token.check_bearer(request.metadata().as_ref()).map_err(Status::unauthenticated)?;
            Ok(request)
        };
        let serving = Server::builder()
            .http2_keepalive_interval(Some(PING_INTERVAL))
            .http2_keepalive_timeout(Some(PING_TIMEOUT))
            .layer(InterceptorLayer::new(authenticate))
            .add_routes(Self::describe(routes, services).await?)
            .serve_with_incoming(TcpIncoming::from(self.socket).with_nodelay(Some(true)));
        Ok(self.context.shutdown.run_until_cancelled(serving).await.unwrap_or(Ok(()))?)
    }

    /// As [`Self::serve`], for a process with no gRPC service of its own.
    pub async fn serve_health(self) -> Result<(), ListenError> {
        self.serve(Routes::default(), &[]).await
    }
}
