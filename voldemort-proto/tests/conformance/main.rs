//! One suite, run against the stand-in and against real Voldemort.
//!
//! The ignored tests need `VOLDEMORT_URL` to name a cluster of at least three nodes. Each adds a
//! store of its own and deletes it afterwards.

mod suite;

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::FutureExt;
use voldemort_proto::admin::Admin;
use voldemort_proto::env::Env;
use voldemort_proto::standin::StandIn;
use voldemort_proto::{Client, ClientConfig, RawStore, StoreDefinition};

/// The tests share the real cluster, and each changes its list of stores.
static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone, Copy)]
enum Target {
    StandIn,
    Voldemort(&'static str),
}

async fn run(
    target: Target,
    adjust: fn(&mut StoreDefinition),
    test: impl AsyncFnOnce(&Client, RawStore),
) {
    let env = Env::real();
    let mut store =
        StoreDefinition::new(format!("conformance-{:x}", env.unique()), 3).with_quorum(1, 1);
    adjust(&mut store);
    let (config, _standin, _turn) = match target {
        Target::StandIn => {
            let standin = StandIn::start(&env, 3).await.unwrap();
            (ClientConfig::new(standin.bootstrap()), Some(standin), None)
        }
        Target::Voldemort(persistence) => {
            store.persistence = persistence.to_owned();
            let url = std::env::var("VOLDEMORT_URL").expect("VOLDEMORT_URL must name a cluster");
            (url.parse().unwrap(), None, Some(ONE_AT_A_TIME.lock().await))
        }
    };
    let client = Client::connect(config).await.unwrap();
    assert_eq!(client.is_standin().await.unwrap(), matches!(target, Target::StandIn));
    let admin = Admin::from(&client);
    let added = admin.add_store(&store).await.unwrap();
    let tested = AssertUnwindSafe(async {
        added.into_iter().for_each(|report| report.outcome.unwrap());
        client.refresh().await.unwrap();
        test(&client, client.raw_store(&store.name).unwrap()).await;
        client.flush().await;
        assert_eq!(client.stats().failed_writes, 0);
    });
    let outcome = tested.catch_unwind().await;
    let deleted = admin.delete_store(&store.name).await;
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
    deleted.into_iter().for_each(|report| report.outcome.unwrap());
}

macro_rules! conformance {
    ($($test:ident $(on $adjust:ident)?,)*) => {$(
        mod $test {
            use super::{StoreDefinition, Target, run, suite};

            fn adjust(_store: &mut StoreDefinition) {
                $(suite::$adjust(_store);)?
            }

            #[tokio::test]
            async fn standin() {
                run(Target::StandIn, adjust, suite::$test).await;
            }

            #[tokio::test]
            #[ignore = "needs VOLDEMORT_URL"]
            async fn voldemort_memory() {
                run(Target::Voldemort("memory"), adjust, suite::$test).await;
            }

            #[tokio::test]
            #[ignore = "needs VOLDEMORT_URL"]
            async fn voldemort_bdb() {
                run(Target::Voldemort("bdb"), adjust, suite::$test).await;
            }
        }
    )*};
}

conformance! {
    every_call_on_every_route_and_quorum,
    obsolete_versions_are_refused,
    siblings_resolve_alike_on_every_replica,
    a_delete_removes_only_what_its_clock_covers,
    sizes_and_clocks_at_their_limits,
    concurrent_updates_lose_nothing,
    trailing_puts_do_not_revive_a_deleted_key,
    an_update_drops_no_sibling,
    a_program_that_puts_and_ends_reaches_every_replica,
    reads_repair_and_coalesce,
    the_ring_agrees_with_the_servers on two_replicas,
    all_routing_reaches_every_node on all_routing,
    a_server_routed_store_works on server_routing,
    typed_values_come_back on compressed_json,
    an_exact_put_is_dated_unless_it_has_a_time,
    a_typed_store_learns_a_new_schema on small_numbers,
}
