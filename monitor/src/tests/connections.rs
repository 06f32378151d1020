//! Monitors that are late, gone, silent or not ours.

use crate::{Reporter, ReporterSettings, Test};
use voldemort_proto::env::sim::{Direction, crash};

use super::support::*;

#[test]
fn a_late_monitor_hears_of_open_attempts_and_the_rest_is_counted() {
    simulate(async |lab| {
        let a = Reporter::new(lab.process(0), ReporterSettings::new(RUN, 0));
        a.enter(1, &section(0, 1, 0));
        a.exit(1);
        a.enter(2, &section(0, 2, 0));
        assert!(!a.wait_connected(ms(100)).await && !a.flush(ms(100)).await);
        assert_eq!((a.stats().unreachable(), a.stats().monitors[0].dropped), (vec![0], 2));

        let servers = lab.monitors(1).await;
        a.set_address(0, servers[0].address.clone());
        let b = lab.client(1, 0, &servers).await;
        b.enter(1, &section(1, 1, 1));
        a.wait_noticed(2).await;
        a.exit(2);
        assert_eq!((a.stats().unreachable(), a.stats().monitors[0].dropped), (vec![], 2));
    });
}

#[test]
fn a_monitor_that_restarts_on_a_new_port_is_reported_and_rejoined() {
    simulate(async |lab| {
        let ([old], a, b) = lab.pair(Test::Counter).await;
        a.set_address(0, old.address.clone());
        assert!(a.is_connected() && a.stats().lost().is_empty());
        a.enter(1, &section(0, 1, 0));
        crash(&old.env);
        lab.env.sleep(LONG).await;
        let link = &a.stats().monitors[0];
        assert_eq!((link.connected, link.losses), (false, 1));
        assert!((50..80).contains(&link.failures), "{} tries in a minute", link.failures);
        assert!(link.last_error.as_ref().unwrap().contains("refused"));

        let new = lab.monitor(|_| {}).await;
        b.enter(1, &section(1, 1, 0));
        [&a, &b].iter().for_each(|client| client.set_address(0, new.address.clone()));
        tokio::join!(a.wait_noticed(1), b.wait_noticed(1));
        assert_eq!(a.stats().lost(), [0]);
    });
}

#[test]
fn a_cut_link_is_found_by_its_silence_and_an_idle_one_is_kept() {
    simulate(async |lab| {
        let (_servers, a, b) = lab.pair(Test::Counter).await;
        lab.env.sleep(LONG).await;
        lab.disturb(0, Direction::ToServer, Trouble::Lose);
        a.enter(1, &section(0, 1, 0));
        assert!(!a.flush(LONG).await);
        let link = &a.stats().monitors[0];
        assert_eq!((link.losses, link.unconfirmed), (1, 1));
        lab.heal();
        assert!(a.wait_connected(LONG).await);
        assert!(b.stats().lost().is_empty());
    });
}

#[test]
fn another_run_another_shard_and_a_dead_incarnation_are_turned_away() {
    simulate(async |lab| {
        let strangers = [lab.monitor(|it| it.run = "other".into()).await];
        let halves = [lab.monitor(|it| it.shards = 2).await];
        let ours = lab.monitors(1).await;
        let successor = lab.client(0, 1, &ours).await;
        for (servers, why) in
            [(&strangers[..], "another run"), (&halves, "monitor 0 of 2"), (&ours, "incarnation")]
        {
            let client = reporter(lab.process(0), 0, 0, servers);
            assert!(!client.wait_connected(LONG).await);
            assert!(client.stats().monitors[0].last_error.as_ref().unwrap().contains(why));
            assert!(servers[0].monitor.stats().rejected > 0);
        }
        assert!(successor.stats().lost().is_empty());
    });
}

#[test]
fn a_full_queue_costs_the_connection_and_is_counted() {
    simulate(async |lab| {
        let ([server], a, _b) = lab.pair(Test::Counter).await;
        assert!(a.flush(LONG).await);
        for n in 1..=30_000 {
            a.enter(n, &section(0, n, 0));
            a.exit(n);
        }
        lab.pause().await;
        let link = &a.stats().monitors[0];
        assert!(link.dropped > 0 && link.last_error.as_ref().unwrap().contains("queue is full"));
        assert_eq!(link.dropped + link.unconfirmed, 60_000);
        assert!(a.wait_connected(LONG).await);
        assert_eq!(server.monitor.stats().open_sections, 0);
    });
}

#[test]
fn attempts_that_never_exit_are_bounded() {
    simulate(async |lab| {
        let ([server], a, _b) = lab.pair(Test::Counter).await;
        let most = crate::wire::MAX_OPEN_ATTEMPTS as u64;
        for n in 1..=most + 6 {
            a.enter(n, &section(0, n, 0));
            if n % 1000 == 0 {
                lab.pause().await;
            }
        }
        assert!(a.flush(LONG).await);
        assert_eq!(
            (server.monitor.stats().open_sections, a.stats().monitors[0].dropped),
            (most, 6)
        );
    });
}

#[test]
fn either_end_can_stop() {
    simulate(async |lab| {
        let ([server], a, b) = lab.pair(Test::Counter).await;
        drop(b);
        lab.pause().await;
        assert_eq!(server.monitor.stats().clients, 1);
        server.stop.cancel();
        lab.pause().await;
        assert_eq!((server.monitor.stats().clients, a.stats().lost()), (0, vec![0]));
        assert!(lab.env.dial(&server.address).await.is_err());
    });
}
