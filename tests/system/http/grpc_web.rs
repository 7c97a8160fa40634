use prost::Message as _;
use reqwest::{Method, RequestBuilder};
use shogun_proto::v1::{CreateThreadRequest, CreateThreadResponse, WatchRequest};
use shogun_tests::Workspace;

const CREATE: &str = "/shogun.v1.ThreadService/CreateThread";
const TRAILERS: u8 = 0x80;

fn call(request: RequestBuilder, message: &impl prost::Message) -> RequestBuilder {
    let length = u32::try_from(message.encoded_len()).unwrap().to_be_bytes();
    let frame = [&[0][..], &length, &message.encode_to_vec()].concat();
    request.header("content-type", "application/grpc-web+proto").body(frame)
}

/// Takes one frame off the front, and gives its flags and payload.
fn frame<'a>(bytes: &mut &'a [u8]) -> (u8, &'a [u8]) {
    let head = bytes.split_off(..5).unwrap();
    let length = u32::from_be_bytes(head[1..].try_into().unwrap());
    (head[0], bytes.split_off(..length as usize).unwrap())
}

#[tokio::test]
async fn a_browser_can_call_the_public_services_and_no_others() {
    let army = Workspace::drill().up().await;
    let create = CreateThreadRequest { title: Some("陣".to_owned()), isolate: None };

    let answer = call(army.request(Method::POST, CREATE), &create).send().await.unwrap();
    let mut bytes = &*answer.bytes().await.unwrap();
    let created = CreateThreadResponse::decode(frame(&mut bytes).1).unwrap();
    assert_eq!(created.thread.unwrap().title, "陣");
    let (flags, trailers) = frame(&mut bytes);
    assert!(flags == TRAILERS && str::from_utf8(trailers).unwrap().contains("grpc-status:0"));

    let watch = army.request(Method::POST, "/shogun.v1.EventService/Watch");
    let mut stream = call(watch, &WatchRequest::default()).send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap()[0], 0, "a message comes before the end");

    for (request, code) in [
        (army.http.post(format!("{}{CREATE}", army.url)), tonic::Code::Unauthenticated),
        (
            army.request(Method::POST, CREATE).header("origin", "null"),
            tonic::Code::PermissionDenied,
        ),
        (army.request(Method::POST, "/shogun.v1.AgentService/GetTurn"), tonic::Code::NotFound),
        (
            army.request(Method::POST, "/shogun.v1.MailboxService/Accept"),
            tonic::Code::Unimplemented,
        ),
    ] {
        let answer = call(request, &()).send().await.unwrap();
        assert_eq!(answer.status(), 200);
        assert_eq!(answer.headers()["content-type"], "application/grpc-web+proto");
        assert_eq!(tonic::Status::from_header_map(answer.headers()).unwrap().code(), code);
    }
}
