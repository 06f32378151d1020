//! Whole runs on the real cluster that `VOLDEMORT_URL` names, in a store of their own.

use crate::support::{ALL_MODES, Desk, Ran, command};

struct Store(String);

impl Store {
    fn vlab(&self, words: &str) -> Ran {
        let url = std::env::var("VOLDEMORT_URL").expect("VOLDEMORT_URL must name a cluster");
        let mut command = command(words);
        command.env("VLAB_BOOTSTRAP", url).env("VLAB_STORE", &self.0);
        Desk::new().run(command)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.vlab(&format!("store delete {} --yes", self.0));
    }
}

#[test]
#[ignore = "needs VOLDEMORT_URL"]
fn every_program_converges_in_every_mode_on_both_routes_and_engines() {
    for persistence in ["memory", "bdb"] {
        let store = Store(format!("runs-{persistence}-{}", std::process::id()));
        store.vlab(&format!("store add {} --persistence {persistence}", store.0)).exits(0);
        for program in ["coloring", "planar-coloring", "matching"] {
            for route in ["master", "fanout"] {
                let ran = store.vlab(&format!(
                    "run --json --graph planar:90 --program {program} --route {route} --pick coin \
                     --mode {ALL_MODES} --start random --clients 9 --rtt 1ms/3ms --time-limit 5m"
                ));
                let ran = ran.exits(0);
                assert_eq!(ran.column("verdict"), ["converged"; 6]);
                assert_eq!(ran.column("backend"), ["voldemort"; 6]);
            }
        }
        assert_eq!(store.vlab(&format!("store dump {}", store.0)).exits(0).out, "");
    }
}
