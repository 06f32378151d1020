//! Grants, one situation at a time. Client 0 owns node 1, and client 1 owns node 2.

use crate::{Answer, Intent, OwnNode, Refusal, Reporter, Test};
use voldemort_proto::env::sim::{Direction, crash};

use super::support::*;

const UNANNOUNCED: Answer = Answer::Refused(Refusal::Unannounced { edge: EDGE });

fn stale(announced: u64) -> Answer {
    Answer::Refused(Refusal::Stale { edge: EDGE, announced })
}

fn own(client: &Reporter, id: u32, version: u64) {
    client.announce([OwnNode { id, version, foreign_neighbours: vec![3 - id] }]);
}

fn intent(side: u8, write: u64, read: u64) -> [Intent; 1] {
    [Intent { edge: EDGE, side, write, read }]
}

async fn ask(client: &Reporter, side: u8, write: u64, read: u64) -> Answer {
    client.request_grant(&intent(side, write, read), ms(1000)).await
}

async fn announced_pair(lab: &Lab) -> ([Server; 1], Reporter, Reporter) {
    let (servers, a, b) = lab.pair(Test::Counter).await;
    own(&a, 1, 0);
    own(&b, 2, 0);
    lab.pause().await;
    (servers, a, b)
}

async fn move_to(lab: &Lab, client: &Reporter, server: &Server) {
    client.set_address(0, server.address.clone());
    lab.pause().await;
}

#[test]
fn nothing_is_granted_until_both_sides_have_announced() {
    simulate(async |lab| {
        let ([server], a, b) = lab.pair(Test::Counter).await;
        assert_eq!(a.request_grant(&[], ms(0)).await, Answer::Granted);
        own(&a, 1, 0);
        assert_eq!(ask(&a, 0, 1, 7).await, UNANNOUNCED);
        assert_eq!(ask(&b, 1, 7, 1).await, UNANNOUNCED);
        own(&b, 2, 0);
        lab.pause().await;
        assert_eq!(ask(&a, 0, 2, 6).await, stale(7));
        assert_eq!(ask(&a, 0, 3, 7).await, Answer::Granted);

        let served = server.monitor.stats();
        let seen = a.stats();
        assert_eq!((served.grants, served.refusals, served.refusals_unannounced), (1, 3, 2));
        assert_eq!((seen.granted, seen.refused_stale, seen.refused_unannounced), (2, 1, 1));
    });
}

#[test]
fn neighbours_in_lockstep_that_both_rewrite_do_not_starve() {
    simulate(async |lab| {
        let (_servers, a, b) = announced_pair(&lab).await;
        assert_eq!(ask(&a, 0, 1, 0).await, Answer::Granted);
        assert_eq!(ask(&b, 1, 1, 1).await, Answer::Granted);
        assert_eq!(tokio::join!(ask(&a, 0, 2, 0), ask(&b, 1, 2, 0)), (stale(1), stale(1)));
        // Each now rewrites under version 2, but reads the other before that lands.
        assert_eq!(tokio::join!(ask(&a, 0, 3, 1), ask(&b, 1, 3, 1)), (Answer::Granted, stale(3)));
        assert_eq!(ask(&b, 1, 4, 3).await, Answer::Granted);
    });
}

#[test]
fn all_monitors_are_asked_at_once_and_all_must_agree() {
    simulate(async |lab| {
        let servers = lab.monitors(3).await;
        let a = lab.client(0, 0, &servers).await;
        let b = lab.client(1, 0, &servers).await;
        let edges = [0, 1, 2].map(|shard| edges_of(shard, 3).next().unwrap());
        a.announce([OwnNode { id: 1, version: 0, foreign_neighbours: edges.map(|e| e.1).into() }]);
        b.announce(edges.map(|e| OwnNode { id: e.1, version: 5, foreign_neighbours: vec![1] }));
        lab.pause().await;
        let intents = edges.map(|edge| Intent { edge, side: 0, write: 1, read: 5 });

        let before = lab.env.now();
        assert_eq!(a.request_grant(&intents, LONG).await, Answer::Granted);
        assert_eq!(lab.env.now() - before, 2 * ONE_WAY);
        for shard in 0..3 {
            let mut intents = intents;
            intents[shard].read = 4;
            let refusal = Refusal::Stale { edge: edges[shard], announced: 5 };
            assert_eq!(a.request_grant(&intents, LONG).await, Answer::Refused(refusal));
        }
        crash(&servers[2].env);
        assert_eq!(a.request_grant(&intents, 100 * LONG).await, Answer::NoAnswer);
        lab.pause().await;
        let grants = servers[0].monitor.stats().grants;
        assert_eq!(a.request_grant(&intents, 100 * LONG).await, Answer::NoAnswer);
        lab.pause().await;
        assert_eq!(servers[0].monitor.stats().grants, grants);
    });
}

#[test]
fn a_late_grant_does_not_answer_the_next_request() {
    simulate(async |lab| {
        let (_servers, a, b) = announced_pair(&lab).await;
        lab.disturb(0, Direction::ToClient, Trouble::Slow(ms(500)));
        assert_eq!(a.request_grant(&intent(0, 1, 0), ms(10)).await, Answer::NoAnswer);
        assert!(lab.env.timeout(ms(10), ask(&a, 0, 2, 0)).await.is_err());
        assert_eq!(ask(&b, 1, 1, 2).await, Answer::Granted);
        assert_eq!(ask(&a, 0, 3, 0).await, stale(1));
        assert_eq!(a.stats().unanswered, 2);
    });
}

#[test]
fn a_grant_from_before_a_restart_is_known_to_the_new_monitor() {
    simulate(async |lab| {
        let ([old], a, b) = announced_pair(&lab).await;
        let new = lab.monitor(|_| {}).await;
        lab.disturb(0, Direction::ToClient, Trouble::Slow(ms(500)));
        let restart = async {
            lab.pause().await;
            crash(&old.env);
            move_to(&lab, &b, &new).await;
            assert_eq!(ask(&b, 1, 1, 0).await, UNANNOUNCED);
        };
        assert_eq!(tokio::join!(ask(&a, 0, 1, 0), restart).0, Answer::Granted);
        lab.heal();
        move_to(&lab, &a, &new).await;
        assert_eq!(ask(&b, 1, 2, 0).await, stale(1));
    });
}

#[test]
fn a_grant_from_a_monitor_already_left_is_void() {
    simulate(async |lab| {
        let (_old, a, b) = announced_pair(&lab).await;
        let new = lab.monitor(|_| {}).await;
        lab.disturb(0, Direction::ToClient, Trouble::Slow(ms(500)));
        let leave = async {
            lab.pause().await;
            lab.heal();
            move_to(&lab, &a, &new).await;
            move_to(&lab, &b, &new).await;
        };
        assert_eq!(tokio::join!(ask(&a, 0, 1, 0), leave).0, Answer::NoAnswer);
        assert_eq!(ask(&b, 1, 1, 0).await, stale(1));
    });
}

#[test]
fn a_replaced_monitor_that_lives_on_is_not_trusted_again() {
    simulate(async |lab| {
        let ([old], a, b) = announced_pair(&lab).await;
        let new = lab.monitor(|settings| settings.generation = 1).await;
        a.wrote(1, 4);
        move_to(&lab, &a, &new).await;
        move_to(&lab, &b, &new).await;
        assert_eq!(ask(&b, 1, 1, 3).await, stale(4));
        assert_eq!(ask(&b, 1, 2, 4).await, Answer::Granted);
        // The old monitor still has version 0 for node 2, and would grant this.
        move_to(&lab, &a, &old).await;
        assert_eq!(ask(&a, 0, 5, 0).await, Answer::NoAnswer);
        assert!(a.stats().monitors[0].last_error.as_ref().unwrap().contains("generation"));
    });
}

#[test]
fn frames_of_a_dead_incarnation_change_nothing() {
    simulate(async |lab| {
        let (servers, a, b) = announced_pair(&lab).await;
        lab.disturb(0, Direction::ToServer, Trouble::Slow(ms(500)));
        a.enter(1, &section(0, 1, 0));
        assert_eq!(a.request_grant(&intent(0, 1, 0), ms(10)).await, Answer::NoAnswer);
        drop(a);
        lab.heal();
        let a = lab.client(0, 1, &servers).await;
        own(&a, 1, 1 << 32);
        lab.env.sleep(ms(1000)).await;

        let stats = servers[0].monitor.stats();
        assert_eq!((stats.grants, stats.events, stats.clients), (0, 0, 2));
        assert_eq!(ask(&b, 1, 1, 1).await, stale(1 << 32));
        assert_eq!(ask(&b, 1, 2, 1 << 32).await, Answer::Granted);
    });
}

#[test]
fn frames_of_an_old_connection_change_nothing() {
    simulate(async |lab| {
        let ([server], a, b) = announced_pair(&lab).await;
        lab.disturb(0, Direction::ToServer, Trouble::Slow(LONG));
        assert_eq!(ask(&a, 0, 1, 0).await, Answer::NoAnswer);
        lab.heal();
        lab.env.sleep(2 * LONG).await;
        assert_eq!((a.stats().monitors[0].connections, server.monitor.stats().grants), (2, 0));
        assert_eq!(ask(&b, 1, 1, 0).await, stale(1));
        assert_eq!(ask(&a, 0, 2, 0).await, Answer::Granted);
    });
}

#[test]
fn a_table_larger_than_the_queue_and_a_frame_is_announced() {
    simulate(async |lab| {
        let (_servers, a, b) = announced_pair(&lab).await;
        let foreign_neighbours = (2..300_000).rev().collect();
        a.announce([OwnNode { id: 1, version: 8, foreign_neighbours }]);
        assert!(a.flush(LONG).await);
        assert_eq!(ask(&b, 1, 1, 0).await, stale(8));
    });
}
