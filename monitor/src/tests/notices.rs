//! From reports to notices.

use crate::{Section, Stats, Test, shard_of};
use voldemort_proto::env::sim::{Direction, crash};

use super::support::*;

#[test]
fn both_sides_of_an_overlap_are_notified_and_a_hand_over_is_not() {
    simulate(async |lab| {
        let ([server], a, b) = lab.pair(Test::Counter).await;
        a.enter(1, &section(0, 1, 0));
        a.exit(1);
        b.enter(1, &section(1, 1, 1));
        lab.pause().await;
        assert!(!b.noticed_since(1));
        a.enter(2, &section(0, 2, 0));
        tokio::join!(a.wait_noticed(2), b.wait_noticed(1));
        assert!(a.flush(LONG).await);

        let stats = server.monitor.stats();
        assert_eq!((stats.events, stats.overlaps, stats.notices), (4, 1, 2));
        assert_eq!((stats.open_sections, stats.clients), (2, 2));
        assert_eq!((stats.detection.count(), b.stats().detection.count()), (1, 0));
        let text = serde_json::to_string(&stats).unwrap();
        assert_eq!(serde_json::from_str::<Stats>(&text).unwrap(), stats);
    });
}

#[test]
fn a_notice_for_an_old_attempt_is_measured_on_one_clock_and_aborts_nothing() {
    simulate(async |lab| {
        let (servers, a, _) = lab.pair(Test::Counter).await;
        let env = lab.process(2);
        env.skew_clock(3_600_000_000);
        let b = connect(env, 2, 0, &servers).await;
        a.enter(1, &section(0, 1, 0));
        lab.pause().await;
        b.enter(1, &section(1, 1, 0));
        b.exit(1);
        b.enter(2, &section(1, 2, 1));
        assert!(b.flush(LONG).await);

        assert!(b.noticed_since(1) && !b.noticed_since(2));
        assert_eq!((b.stats().notices, b.stats().late_notices), (1, 1));
        assert_eq!(b.stats().detection.quantile(0.99), Some(2 * ONE_WAY));
        assert_eq!(servers[0].monitor.stats().detection, b.stats().detection);
    });
}

#[test]
fn the_clock_test_allows_for_the_skew() {
    simulate(async |lab| {
        let (_servers, a, b) = lab.pair(Test::Clock { skew: ms(50) }).await;
        for (n, gap, noticed) in [(1, 49, true), (2, 50, false)] {
            a.enter(n, &section(0, n, n - 1));
            a.exit(n);
            lab.env.sleep(ms(gap)).await;
            b.enter(n, &section(1, n, n));
            lab.pause().await;
            assert_eq!(b.noticed_since(n), noticed);
            b.exit(n);
            lab.env.sleep(ms(100)).await;
        }
    });
}

#[test]
fn each_monitor_gets_its_own_edges_in_one_frame() {
    simulate(async |lab| {
        let servers = lab.monitors(3).await;
        let a = lab.client(0, 0, &servers).await;
        let b = lab.client(1, 0, &servers).await;
        let hub =
            |side| (2..302).map(move |other| Section { edge: (1, other), side, n: 1, seen: 0 });
        a.enter(1, &hub(0).collect::<Vec<_>>());
        b.enter(1, &hub(1).collect::<Vec<_>>());
        lab.pause().await;
        for (shard, server) in (0..).zip(&servers) {
            let share = hub(0).filter(|it| shard_of(it.edge, 3) == shard).count() as u64;
            assert!((75..125).contains(&share));
            assert_eq!(server.monitor.stats().overlaps, share);
        }
        assert_eq!((a.stats().notices, b.stats().notices), (3, 3));
    });
}

#[test]
fn the_hash_is_fixed() {
    let edges = [(0, 1), (1, 2), (7, 9), (1000, 70_000)];
    assert_eq!(edges.map(|edge| shard_of(edge, 1000)), [668, 466, 851, 282]);
}

#[test]
fn a_notice_lost_with_its_connection_is_sent_again_and_counted_once() {
    simulate(async |lab| {
        let ([server], a, b) = lab.pair(Test::Counter).await;
        a.enter(1, &section(0, 1, 0));
        lab.pause().await;
        lab.disturb(0, Direction::ToClient, Trouble::Reset);
        b.enter(1, &section(1, 1, 0));
        b.wait_noticed(1).await;
        assert!(!a.noticed_since(1));
        lab.heal();
        a.wait_noticed(1).await;
        let stats = server.monitor.stats();
        assert_eq!((stats.events, stats.overlaps), (2, 1));
    });
}

#[test]
fn an_exit_lost_with_its_connection_is_made_up_for() {
    simulate(async |lab| {
        let ([server], a, _b) = lab.pair(Test::Counter).await;
        a.enter(1, &section(0, 1, 0));
        lab.pause().await;
        lab.disturb(0, Direction::ToServer, Trouble::Reset);
        a.exit(1);
        lab.pause().await;
        assert_eq!(server.monitor.stats().open_sections, 1);
        lab.heal();
        assert!(a.wait_connected(LONG).await && a.flush(LONG).await);
        assert_eq!(server.monitor.stats().open_sections, 0);
    });
}

#[test]
fn a_dead_clients_section_ends_at_its_restart_and_its_notices_go_nowhere() {
    simulate(async |lab| {
        let servers = lab.monitors(1).await;
        let doomed = lab.process(0);
        let b = lab.client(1, 0, &servers).await;
        let a = connect(doomed.clone(), 0, 0, &servers).await;
        a.enter(1, &section(0, 1, 0));
        lab.pause().await;
        crash(&doomed);
        lab.pause().await;
        assert_eq!(servers[0].monitor.stats().open_sections, 1);

        let a = lab.client(0, 1, &servers).await;
        a.enter(1, &[Section { edge: (1, 3), side: 0, n: 1 << 32 | 1, seen: 0 }]);
        lab.pause().await;
        assert_eq!(servers[0].monitor.stats().open_sections, 1);
        b.enter(1, &section(1, 1, 0));
        lab.pause().await;
        assert!(b.noticed_since(1) && !a.noticed_since(1));
    });
}

#[test]
fn a_hand_over_raises_a_false_alarm_only_while_the_marker_out_is_under_way() {
    for is_under_way in [true, false] {
        simulate(async |lab| {
            let ([server], a, b) = lab.pair(Test::Markers).await;
            a.enter(1, &section(0, 1, 0));
            if !is_under_way {
                a.exit(1);
            }
            lab.pause().await;
            b.enter(1, &section(1, 1, 1));
            lab.pause().await;
            a.exit(1);
            lab.pause().await;
            let stats = server.monitor.stats();
            assert_eq!((stats.overlaps, stats.false_alarms), (0, is_under_way.into()));
            assert_eq!([a.noticed_since(1), b.noticed_since(1)], [is_under_way; 2]);
        });
    }
}
