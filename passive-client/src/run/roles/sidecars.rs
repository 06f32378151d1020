//! The roles beside the clients: proxies, monitors and the owner.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use monitor::{Monitor, Test};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Address, Listener};

use super::{Follower, Presence, Report, Role, Roster};
use crate::run::{Run, RunError};

/// What a machine's program traffic passes through.
pub trait Relay: Send {
    /// Opens the link to a node of the store, and says where clients dial it.
    fn link_to_node(&mut self, node: u16, upstream: &Address) -> io::Result<Address>;

    /// The same for a monitor. It is called again when the monitor has moved.
    fn link_to_monitor(&mut self, monitor: u32, upstream: &Address) -> io::Result<Address>;

    /// Says once what the run's time is, when its clock has started.
    fn start_clock(&mut self, elapsed: Duration);

    /// The counters to store for [`Run::collect`].
    fn counters(&mut self) -> serde_json::Value;
}

/// Where the clients of one machine dial, as `host:port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// Empty without a proxy.
    pub nodes: BTreeMap<u16, String>,
    pub monitors: BTreeMap<u32, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProxyReport {
    pub links: Links,
    pub counters: serde_json::Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MonitorReport {
    pub address: String,
    pub stats: monitor::Stats,
}

/// What a proxy or a monitor does between polls.
trait Duty {
    fn work(&mut self, follower: &Follower) -> impl Future<Output = Result<bool, RunError>> + Send;
    fn report(&mut self) -> Report;
}

impl Run {
    /// Serves as the proxy of `machine` until the run has ended and that machine's clients have
    /// left, or until `stop`. `ready` is told each node's link once the role is taken.
    pub async fn serve_proxy(
        &self,
        machine: u32,
        relay: &mut impl Relay,
        stop: &CancellationToken,
        ready: impl FnOnce(&[(u16, Address)]),
    ) -> Result<(), RunError> {
        let (run, role) = (self.counted_apart(), Role::Proxy(machine));
        run.expect_role(role)?;
        let mut opened = Vec::new();
        for (node, upstream) in run.lab.node_addresses() {
            let link = relay.link_to_node(node, &upstream);
            opened.push((node, link.map_err(|source| RunError::Listen { role, source })?));
        }
        let nodes = opened.iter().map(|(node, link)| (*node, link.to_string())).collect();
        let mut duty = ProxyDuty {
            links: Links { nodes, ..Links::default() },
            roster: Roster::new(&run),
            upstreams: BTreeMap::new(),
            next_look: Duration::ZERO,
            has_clock: false,
            run: run.clone(),
            role,
            relay,
        };
        let follower = Follower::new(&run, true).await?;
        let claim = Presence::claim(&run, role, |_| duty.report());
        let Some(presence) = stop.run_until_cancelled(claim).await.transpose()? else {
            return Ok(());
        };
        ready(&opened);
        let clients = run.settings().clients_on(machine).into_iter().map(Role::Client).collect();
        run.attend(presence, follower, duty, clients, stop).await
    }

    /// Serves as monitor `id` on `listener`, which the clients' machines reach at `advertised`,
    /// until the run has ended and its clients have left, or until `stop`.
    pub async fn serve_monitor(
        &self,
        id: u32,
        listener: Listener,
        advertised: &Address,
        stop: &CancellationToken,
        ready: impl FnOnce(),
    ) -> Result<(), RunError> {
        let run = self.counted_apart();
        let follower = Follower::new(&run, false).await?;
        let unmeasured = MonitorReport { address: advertised.to_string(), ..Default::default() };
        let claim =
            Presence::claim(&run, Role::Monitor(id), |_| Report::Monitor(unmeasured.into()));
        let Some(presence) = stop.run_until_cancelled(claim).await.transpose()? else {
            return Ok(());
        };

        let mut settings = monitor::Settings::new(run.id());
        (settings.shard, settings.shards) = (id, run.settings().monitors);
        settings.generation = presence.incarnation().into();
        if run.settings().clock_test {
            settings.test = Test::Clock { skew: run.settings().skew_bound };
        }
        let (monitor, env) = (Monitor::new(settings), run.env());
        let _serving =
            env.start(monitor.clone().serve(env.clone(), listener, CancellationToken::new()));
        ready();
        let clients = (0..run.settings().clients).map(Role::Client).collect();
        let duty = MonitorDuty { monitor, address: advertised.to_string() };
        run.attend(presence, follower, duty, clients, stop).await
    }

    /// Runs `work` while showing signs of life as the run's owner, so that nobody takes the run
    /// for abandoned. `work` must not clean the run.
    pub async fn own<T>(&self, work: impl Future<Output = T>) -> Result<T, RunError> {
        let mut presence =
            Presence::claim(&self.counted_apart(), Role::Owner, |_| Report::Owner).await?;
        let (env, heartbeat) = (self.env().clone(), self.settings().heartbeat);
        let done = CancellationToken::new();
        let stopped = done.clone();
        // A task of its own keeps beating while `work` computes.
        let beating = self.env().start(async move {
            while stopped.run_until_cancelled(env.sleep(heartbeat)).await.is_some() {
                if let Err(error) = presence.beat(Report::Owner).await {
                    return tracing::warn!("{error}");
                }
            }
            if let Err(error) = presence.leave(Report::Owner, Ok(())).await {
                tracing::debug!("the owner could not sign off: {error}");
            }
        });
        let output = work.await;
        done.cancel();
        beating.await;
        Ok(output)
    }

    async fn attend(
        &self,
        mut presence: Presence,
        mut follower: Follower,
        mut duty: impl Duty,
        clients: Vec<Role>,
        stop: &CancellationToken,
    ) -> Result<(), RunError> {
        let (env, heartbeat) = (self.env(), self.settings().heartbeat);
        let serve = async {
            let (mut roster, mut next_beat) = (Roster::new(self), env.now() + heartbeat);
            while !follower.cleaned {
                if duty.work(&follower).await? || env.now() >= next_beat {
                    next_beat = env.now() + heartbeat / 2;
                    presence.beat(duty.report()).await?;
                }
                if follower.command.ending.is_none() {
                    follower.poll().await?;
                    continue;
                }
                // The clients' last writes and reports still pass through here.
                let is_read = roster.refresh(self, &clients).await.is_ok();
                if !is_read
                    || roster.is_cleaned
                    || !clients.iter().any(|&role| roster.is_live(role))
                {
                    break;
                }
                env.sleep(self.settings().poll_interval(Duration::ZERO)).await;
            }
            Ok(())
        };
        let outcome = stop.run_until_cancelled(serve).await.unwrap_or(Ok(()));
        presence.leave(duty.report(), outcome).await
    }
}

struct ProxyDuty<'a, R> {
    run: Run,
    role: Role,
    relay: &'a mut R,
    links: Links,
    roster: Roster,
    upstreams: BTreeMap<u32, String>,
    next_look: Duration,
    has_clock: bool,
}

impl<R: Relay> Duty for ProxyDuty<'_, R> {
    /// Starts the relay's clock and follows the monitors. True if a link has changed.
    async fn work(&mut self, follower: &Follower) -> Result<bool, RunError> {
        if let Some(elapsed) = follower.elapsed().filter(|_| !self.has_clock) {
            self.has_clock = true;
            self.relay.start_clock(elapsed);
        }
        let (now, settings) = (self.run.env().now(), self.run.settings());
        let knows_all = self.upstreams.len() == settings.monitor_count() as usize;
        if settings.monitor_count() == 0 || (knows_all && now < self.next_look) {
            return Ok(false);
        }
        self.next_look = now + 2 * settings.heartbeat;
        let before = self.links.clone();
        for (id, upstream) in self.run.find_monitors(&mut self.roster).await {
            if self.upstreams.get(&id) != Some(&upstream) {
                let key = self.run.keys.status(Role::Monitor(id));
                let address = upstream.parse().map_err(|error| RunError::record(&key, error))?;
                let link = self.relay.link_to_monitor(id, &address);
                let link = link.map_err(|source| RunError::Listen { role: self.role, source })?;
                self.links.monitors.insert(id, link.to_string());
                self.upstreams.insert(id, upstream);
            }
        }
        Ok(self.links != before)
    }

    fn report(&mut self) -> Report {
        Report::Proxy(ProxyReport { links: self.links.clone(), counters: self.relay.counters() })
    }
}

struct MonitorDuty {
    monitor: Monitor,
    address: String,
}

impl Duty for MonitorDuty {
    async fn work(&mut self, _: &Follower) -> Result<bool, RunError> {
        Ok(false)
    }

    fn report(&mut self) -> Report {
        let report = MonitorReport { address: self.address.clone(), stats: self.monitor.stats() };
        Report::Monitor(report.into())
    }
}

impl Run {
    /// The monitors' last known addresses.
    async fn find_monitors(&self, roster: &mut Roster) -> BTreeMap<u32, String> {
        let roles: Vec<_> = (0..self.settings().monitor_count()).map(Role::Monitor).collect();
        if let Err(error) = roster.refresh(self, &roles).await {
            tracing::debug!("cannot look for the monitors: {error}");
        }
        let addresses =
            roster.statuses().filter_map(|(role, status)| match (role, &status.report) {
                (Role::Monitor(id), Report::Monitor(report)) => Some((id, report.address.clone())),
                _ => None,
            });
        addresses.collect()
    }

    /// Where the clients of `machine` dial, once every role on the way has registered.
    pub(in crate::run) async fn find_links(
        &self,
        machine: u32,
        roster: &mut Roster,
    ) -> Option<Links> {
        let (settings, proxy) = (self.settings(), Role::Proxy(machine));
        let links = if settings.proxied {
            roster.refresh(self, &[proxy]).await.ok()?;
            let Report::Proxy(report) = &roster.status(proxy)?.report else { return None };
            report.links.clone()
        } else if settings.mode.is_monitored() {
            Links { monitors: self.find_monitors(roster).await, ..Links::default() }
        } else {
            Links::default()
        };
        links.monitors.keys().copied().eq(0..settings.monitor_count()).then_some(links)
    }
}
