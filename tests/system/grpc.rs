//! What every process serves.

use shogun_tests::{Gateway, SERVICES, TOKEN, Workspace};
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

#[tokio::test]
async fn every_process_serves_health_and_reflection_on_loopback_behind_the_token() {
    let army = Workspace::drill().up().await;
    let mut pids = std::collections::HashSet::from([army.up.pid()]);

    for name in SERVICES {
        let service = army.service(name).await;
        assert!(pids.insert(service.pid), "{name} is a process of its own");
        assert!(service.address.starts_with("127.0.0.1:"), "{name}: {service:?}");
        let url = format!("http://{}", service.address);
        let port = Gateway::new(&url, TOKEN);

        let health = HealthClient::new(port.channel()).check(HealthCheckRequest::default()).await;
        assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving, "{name}");

        let list = || MessageRequest::ListServices(String::new());
        let MessageResponse::ListServicesResponse(listed) = reflect(&port, list()).await.unwrap()
        else {
            panic!("{name} does not list its services");
        };
        let names: Vec<_> = listed.service.into_iter().map(|service| service.name).collect();
        let serves = |service: &str| names.iter().any(|name| name == service);
        assert!(serves("grpc.health.v1.Health"), "{name}: {names:?}");
        assert_eq!(
            serves("shogun.v1.ThreadService"),
            ["thread-registry", "gateway"].contains(&name)
        );
        assert_eq!(serves("shogun.v1.RunnerService"), name == "thread-registry");
        for symbol in &names {
            let described =
                reflect(&port, MessageRequest::FileContainingSymbol(symbol.clone())).await;
            let is_described = matches!(described, Ok(MessageResponse::FileDescriptorResponse(_)));
            assert!(is_described, "{name} lists {symbol} but answers {described:?}");
        }

        let refused = reflect(&Gateway::new(&url, "wrong"), list()).await.unwrap_err();
        assert_eq!(refused.code(), Code::Unauthenticated, "{name}");
    }
}

async fn reflect(port: &Gateway, question: MessageRequest) -> tonic::Result<MessageResponse> {
    let request = ServerReflectionRequest { host: String::new(), message_request: Some(question) };
    let mut client = ServerReflectionClient::new(port.channel());
    let mut answers = client.server_reflection_info(futures::stream::iter([request])).await?;
    Ok(answers.get_mut().message().await?.unwrap().message_response.unwrap())
}
