//! gRPC reflection. Its decoded descriptors would be most of an idle service's heap, and few
//! services are ever asked, so they are decoded for each call.

use std::{
    convert::Infallible,
    future,
    task::{Context, Poll},
};

use futures::{FutureExt as _, future::BoxFuture};
use http::{Request, Response};
use tonic::{Status, body::Body, server::NamedService, service::Routes};
use tonic_reflection::{
    pb::{v1, v1alpha},
    server::{Builder, Error},
};
use tower::{Service, ServiceExt as _};

const STANDARD_SERVICES: [&str; 3] = [
    tonic_health::pb::health_server::SERVICE_NAME,
    v1::server_reflection_server::SERVICE_NAME,
    v1alpha::server_reflection_server::SERVICE_NAME,
];

/// Adds both versions of it, listing `services` and the standard ones.
pub(crate) fn add(routes: Routes, services: &'static [&'static str]) -> Routes {
    let builder = move || {
        let builder = Builder::configure()
            .register_encoded_file_descriptor_set(shogun_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(v1::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(v1alpha::FILE_DESCRIPTOR_SET);
        let names = services.iter().chain(&STANDARD_SERVICES);
        names.fold(builder, |builder, name| builder.with_service_name(*name))
    };
    routes
        .add_service(PerCall(move || builder().build_v1()))
        .add_service(PerCall(move || builder().build_v1alpha()))
}

/// Builds a service for each call.
#[derive(Clone)]
struct PerCall<F>(F);

impl<F: Fn() -> Result<S, Error>, S: NamedService> NamedService for PerCall<F> {
    const NAME: &'static str = S::NAME;
}

impl<F, S> Service<Request<Body>> for PerCall<F>
where
    F: Fn() -> Result<S, Error>,
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible> + Send + 'static,
    S::Future: Send,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match (self.0)() {
            Ok(service) => service.oneshot(request).boxed(),
            Err(error) => {
                let status = Status::internal(format!("cannot describe the services: {error}"));
                future::ready(Ok(status.into_http())).boxed()
            }
        }
    }
}
