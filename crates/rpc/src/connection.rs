//! The client side: one lazy, self-mending HTTP/2 connection to the registry.

use std::{io, time::Duration};

use hyper_util::rt::TokioIo;
use shogun_config::Workspace;
use shogun_proto::v1::{
    admin_service_client::AdminServiceClient, agent_service_client::AgentServiceClient,
    channel_service_client::ChannelServiceClient, event_service_client::EventServiceClient,
    import_service_client::ImportServiceClient, isolation_service_client::IsolationServiceClient,
    job_service_client::JobServiceClient, mailbox_service_client::MailboxServiceClient,
    runner_service_client::RunnerServiceClient, system_service_client::SystemServiceClient,
    task_service_client::TaskServiceClient, task_tunnel_service_client::TaskTunnelServiceClient,
    thread_service_client::ThreadServiceClient,
};
use tokio::net::TcpStream;
use tonic::{
    Request, Status,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Channel, Endpoint},
};

use crate::{Claim, MAX_MESSAGE_BYTES, REGISTRY, Token};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// How much an unread stream can hold in memory.
const STREAM_WINDOW: u32 = 1 << 20;
/// The most that HTTP/2 allows, so that streams which nobody reads cannot hold up the others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
/// Pings notice a peer that vanished without closing the connection.
pub(crate) const PING_INTERVAL: Duration = Duration::from_secs(10);
pub(crate) const PING_TIMEOUT: Duration = Duration::from_secs(20);

/// A tower service that carries any gRPC request to the registry, with the token.
pub type Transport = InterceptedService<Channel, Bearer>;

/// Cheap to clone. Calls fail with `UNAVAILABLE` while the registry is down.
#[derive(Clone, Debug)]
pub struct Connection(Transport);

macro_rules! clients {
    ($($method:ident: $client:ident),* $(,)?) => {$(
        pub fn $method(&self) -> $client<Transport> {
            $client::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
        }
    )*};
}

impl Connection {
    /// Connects on first use, to `address` (`HOST:PORT`) or else to the registry that runs in the
    /// workspace. The address is looked up again for each reconnection, as a restart changes it.
    ///
    /// Needs a tokio runtime.
    pub fn new(workspace: &Workspace, address: Option<String>, token: Token) -> Self {
        let workspace = workspace.clone();
        let connector = tower::service_fn(move |_| {
            let address = address.clone().map_or_else(|| published_address(&workspace), Ok);
            async move {
                let stream = TcpStream::connect(address?).await?;
                stream.set_nodelay(true)?;
                io::Result::Ok(TokioIo::new(stream))
            }
        });
        let channel = Endpoint::from_static("http://thread-registry")
            .connect_timeout(CONNECT_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .connect_with_connector_lazy(connector);
        Self(InterceptedService::new(channel, Bearer(token)))
    }

    pub fn transport(&self) -> Transport {
        self.0.clone()
    }

    clients! {
        admin: AdminServiceClient,
        agents: AgentServiceClient,
        channels: ChannelServiceClient,
        events: EventServiceClient,
        import: ImportServiceClient,
        isolation: IsolationServiceClient,
        jobs: JobServiceClient,
        mailbox: MailboxServiceClient,
        runners: RunnerServiceClient,
        system: SystemServiceClient,
        task_tunnel: TaskTunnelServiceClient,
        tasks: TaskServiceClient,
        threads: ThreadServiceClient,
    }
}

fn published_address(workspace: &Workspace) -> io::Result<String> {
    Claim::read(workspace, REGISTRY)?.filter(|address| !address.is_empty()).ok_or_else(|| {
        io::Error::new(io::ErrorKind::NotConnected, "the thread-registry is not running")
    })
}

/// Adds the token to each request.
#[derive(Clone, Debug)]
pub struct Bearer(Token);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let value = format!("Bearer {}", self.0.expose()).parse();
        let value = value.map_err(|_| Status::internal("the token does not fit in a header"))?;
        request.metadata_mut().insert("authorization", value);
        Ok(request)
    }
}
