use passive_client::run::RunError;
use passive_client::{Graph, Registry};
use voldemort_proto::env::sim::Sim;
use voldemort_proto::standin::StandIn;

use crate::scene::{RUN, lab, ring, settings};

#[test]
fn of_two_simultaneous_loads_with_one_id_one_is_refused() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let standin = StandIn::start(&sim.host("servers"), 3).await.unwrap();
        let (graph, owners) = ring(6);
        let create = async |program| {
            let lab = lab(&sim.host(program), standin.bootstrap()).await;
            lab.create(&Registry::standard(), RUN, settings(program, "seq"), &graph, &owners, &[])
                .await
        };
        let won = match tokio::join!(biased; create("matching"), create("coloring")) {
            (Ok(won), Err(RunError::RunExists(_))) | (Err(RunError::RunExists(_)), Ok(won)) => won,
            both => panic!("{:?}", (both.0.map(drop), both.1.map(drop))),
        };
        assert_eq!(won.lab().open(RUN).await.unwrap().settings(), won.settings());
    });
}

#[test]
fn a_graph_that_the_program_refuses_is_not_loaded_and_leaves_no_key() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let standin = StandIn::start(&sim.host("servers"), 3).await.unwrap();
        let lab = lab(&sim.host("owner"), standin.bootstrap()).await;
        let edges: Vec<_> = (0..8).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
        let clique = Graph::from_edges(8, &edges);
        let spec = settings("planar-coloring", "seq");
        let run =
            lab.create(&Registry::standard(), RUN, spec, &clique, &[0; 8], &[]).await.unwrap();
        let loaded = run.load(&Registry::standard(), &clique, &[0; 8], &[], None).await;
        assert!(matches!(loaded, Err(RunError::GraphRefused(_))), "{loaded:?}");
        assert!(standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
    });
}
