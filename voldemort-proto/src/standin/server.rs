//! A node's two ports.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::oneshot;

use super::connection::{self, Port};
use super::{StandInNode, StartError};
use crate::env::{Address, Env, Listener, Task};

/// An accept fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A node while it listens. Dropping this closes its ports and connections, and forgets the
/// requests that it was holding.
#[derive(Debug)]
#[must_use = "dropping a server stops it"]
pub struct Server {
    task: Task<()>,
    stop: oneshot::Sender<()>,
}

/// Binds a socket port and an admin port.
pub async fn bind(env: &Env, [socket, admin]: [Address; 2]) -> Result<[Listener; 2], StartError> {
    let listen = async |address| {
        env.listen(&address).await.map_err(|source| StartError::Listen { address, source })
    };
    Ok([listen(socket).await?, listen(admin).await?])
}

impl StandInNode {
    /// Listens on the node's advertised addresses, with its tasks under `env`.
    pub async fn serve(&self, env: &Env) -> Result<Server, StartError> {
        self.serve_on(env, self.advertised().address().host()).await
    }

    /// Listens on the node's ports of another local address, such as `0.0.0.0`.
    pub async fn serve_on(&self, env: &Env, host: &str) -> Result<Server, StartError> {
        let local = |advertised: &Address| Address::new(host, advertised.port());
        let node = self.advertised();
        let ports = bind(env, [node.address(), node.admin_address()].map(local));
        Ok(Server::start(env, self, ports.await?))
    }
}

impl Server {
    pub(super) fn start(env: &Env, node: &StandInNode, ports: [Listener; 2]) -> Self {
        let (stop, stopped) = oneshot::channel();
        Self { task: env.start(accept(env.clone(), node.clone(), ports, stopped)), stop }
    }

    /// Stops as dropping does, and waits until the ports are free.
    pub async fn stop(self) {
        if self.stop.send(()).is_ok() {
            self.task.await;
        }
    }
}

async fn accept(
    env: Env,
    node: StandInNode,
    [socket, admin]: [Listener; 2],
    mut stopped: oneshot::Receiver<()>,
) {
    let mut connections = FuturesUnordered::new();
    loop {
        let (accepted, port) = tokio::select! {
            biased;
            _ = &mut stopped => return,
            Some(()) = connections.next() => continue,
            accepted = admin.accept() => (accepted, Port::Admin),
            accepted = socket.accept() => (accepted, Port::Socket),
        };
        match accepted {
            Ok(stream) => connections.push(env.start(connection::serve(
                env.clone(),
                node.clone(),
                stream,
                port,
            ))),
            Err(error) => {
                tracing::warn!("{} cannot accept a connection: {error}", socket.address());
                env.sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
