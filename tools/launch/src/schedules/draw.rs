//! A schedule is the flags of one `vlab run --sim`, drawn from a seed.

use std::collections::BTreeSet;
use std::fmt;

use clap::Parser;
use passive_client::run::{Engine, Mode, Monitoring};
use passive_client::{Dice, Graph, NodeId, Registry};
use vlab_experiment::spec::{Inputs, RunFlags};

/// From this seed on, graphs have 100 to 1,000 nodes.
pub const FIRST_LARGE: u64 = 1_000_000_000;

const NEVER_SILENT: [&str; 3] = ["token-ring", "three-state", "unison"];

pub struct Schedule {
    flags: String,
    faults: Vec<String>,
    /// SEQ promises it while every replica keeps what it acknowledges, and nobody else writes.
    pub expects_exclusion: bool,
    /// The writes of pages and blocks, by their order, at which another such record is damaged.
    pub scribbles: Vec<usize>,
    /// An edge that a fault adds, or removes if the graph has it.
    toggled_edge: Option<(NodeId, NodeId)>,
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    run: RunFlags,
}

struct Drawing {
    dice: Dice,
    clients: u64,
    machines: u64,
    /// 0 in the modes without any.
    monitors: u64,
    is_stabilizing: bool,
    /// If every replica came back empty at once, there would be no run left.
    forgetful_node: u64,
    /// A run on a larger graph takes longer, and its faults come that much later.
    stretch: u64,
}

impl Schedule {
    pub fn draw(seed: u64) -> Self {
        let mut dice = Dice::new(seed, "schedule", 0);
        // A stream of its own, so that a new variant leaves the rest of each schedule as it is.
        let mut variants = Dice::new(seed, "variants", 0);
        let mode = draw_mode(&mut dice, &mut variants);
        let plan = mode.plan();
        let is_fast = plan.engine == Engine::Fast;
        let is_packed = is_fast && variants.one_in(2);
        let is_sequential = plan.writes_to_all && plan.locks;
        let is_serializable = is_sequential || plan.monitoring == Monitoring::Grants;
        let mut pick = |choices: &[&'static str]| *dice.choose(choices).unwrap();
        let programs = ["coloring", "matching", "planar-coloring", "color-once", "color-once"];
        let program = pick(&programs[..if is_serializable { 5 } else { 3 }]);
        let is_stabilizing = program != "color-once";
        let kinds = ["planar", "social", "regular"];
        let kind = pick(&kinds[..if program == "planar-coloring" { 2 } else { 3 }]);
        let program = match variants.below(8) {
            0 if is_stabilizing => "mis",
            1 if is_stabilizing => "bfs",
            2 if is_stabilizing && !is_fast && seed < FIRST_LARGE => {
                *variants.choose(&NEVER_SILENT).unwrap()
            }
            _ => program,
        };
        let falls_silent = !NEVER_SILENT.contains(&program);
        let kind = if falls_silent || program == "unison" { kind } else { "ring" };
        let start = if is_stabilizing { pick(&["zero", "random"]) } else { "zero" };
        let mut flags = format!(
            "--seed {seed} --mode {mode} --program {program} --start {start} --route {} --rtt {} \
             --partition {}",
            pick(&["master", "fanout"]),
            pick(&["20ms", "5ms/40ms", "10ms/80ms", "uniform:2ms:30ms/uniform:10ms:90ms"]),
            pick(&["sequential", "random"]),
        );
        flags += &match is_fast {
            true => format!(" --layout {}", if is_packed { "packed" } else { "nodes" }),
            false => format!(" --skip {}", pick(&["none", "none", "none", "safe"])),
        };
        if program == "coloring" {
            flags += " --pick coin";
        }
        if seed % 2 == 1 {
            flags += " --server-threads unlimited";
        }
        // A client whose write is held does nothing else. Only if it has no other work can the
        // rest look finished, which is what the detector's barrier is for.
        let tempts_detector = dice.one_in(8);
        let (nodes, clients) =
            if tempts_detector { (8, 8) } else { (8 + dice.below(13), 2 + dice.below(5)) };
        let (nodes, clients) = match seed {
            FIRST_LARGE.. => (100 + variants.below(901) / (1 + variants.below(3)), 4 * clients),
            _ => (nodes, clients),
        };
        let stretch = nodes.div_ceil(20);
        let machines = 1 + dice.below(clients.min(3));
        let monitors = 1 + dice.below(3);
        flags += &format!(" --graph {kind}:{nodes} --clients {clients} --machines {machines}");
        flags += &match falls_silent {
            true => format!(" --time-limit {}m", 20 * stretch),
            false => " --observe 25s".to_owned(),
        };
        if plan.is_monitored() {
            flags += &format!(" --monitors {monitors}");
        }

        let monitors = if plan.is_monitored() { monitors } else { 0 };
        let forgetful_node = dice.below(3);
        let count = 1 + dice.below(6);
        let mut drawing =
            Drawing { dice, clients, machines, monitors, is_stabilizing, forgetful_node, stretch };
        let mut faults: Vec<_> = (0..count).map(|_| drawing.fault()).collect();
        if tempts_detector {
            let by = 2000 + drawing.dice.below(3000);
            let lasting = drawing.millis() / 8 + 1;
            faults = vec![format!("at 0ms hold 30% by {by}ms for {lasting}ms")];
        }
        let loses_data =
            |fault: &String| ["lose", "empty", "corrupt"].iter().any(|w| fault.contains(w));
        // SEQ promises a right answer from `color-once` only while replicas keep their data.
        if is_sequential && !is_stabilizing {
            faults.retain(|fault| !loses_data(fault));
        }
        let scribbles = if is_packed { variants.below(4) } else { 0 };
        let mut schedule = Self {
            flags,
            expects_exclusion: is_sequential && !faults.iter().any(loses_data),
            faults,
            scribbles: (0..scribbles).map(|_| 1 + variants.below(30) as usize).collect(),
            toggled_edge: None,
        };
        if is_stabilizing && kind != "ring" && variants.one_in(5) {
            schedule.toggle_an_edge(program != "planar-coloring", stretch, &mut variants);
        }
        if seed % 4 < 2 {
            schedule.take_the_view_of_the_replicas(&mut variants);
        }
        schedule
    }

    /// There a notice aborts a client that is taking its locks, so a crash can meet such an abort.
    fn take_the_view_of_the_replicas(&mut self, dice: &mut Dice) {
        let plan = self.parse().mode[0].plan();
        if plan.is_monitored() {
            self.flags += " --monitor-view replicas";
        }
        if plan.may_switch() {
            self.flags += dice.choose(&[" --switch-after 1", " --switch-after never"]).unwrap();
        }
    }

    fn toggle_an_edge(&mut self, may_add: bool, stretch: u64, dice: &mut Dice) {
        let flags = self.parse();
        let input = Inputs::default().get(&flags, flags.seed, &Registry::standard()).unwrap();
        let graph = &input.source.graph;
        let nodes = graph.node_count() as u64;
        let (a, b) = if may_add && dice.one_in(2) {
            let low = dice.below(nodes - 1);
            (low as NodeId, (low + 1 + dice.below(nodes - 1 - low)) as NodeId)
        } else {
            *dice.choose(&graph.edges().collect::<Vec<_>>()).unwrap()
        };
        let when = match dice.one_in(2) && !self.flags.contains("--observe") {
            true => "converged".to_owned(),
            false => format!("{}ms", stretch * dice.below(4000)),
        };
        let verb = if graph.neighbours(a).contains(&b) { "remove" } else { "add" };
        self.faults.push(format!("at {when} {verb} edge {a} {b}"));
        self.toggled_edge = Some((a, b));
        self.expects_exclusion = false;
    }

    pub fn final_graph(&self, first: &Graph) -> Graph {
        let edges = &BTreeSet::from_iter(first.edges()) ^ &BTreeSet::from_iter(self.toggled_edge);
        Graph::from_edges(first.node_count(), &Vec::from_iter(edges))
    }

    pub fn without_faults(flags: &str) -> Self {
        Self {
            flags: flags.to_owned(),
            faults: Vec::new(),
            expects_exclusion: true,
            scribbles: Vec::new(),
            toggled_edge: None,
        }
    }

    pub fn parse(&self) -> RunFlags {
        let faults = self.faults.iter().flat_map(|fault| ["--fault", fault]);
        Flags::try_parse_from(["vlab"].into_iter().chain(self.flags.split(' ')).chain(faults))
            .unwrap()
            .run
    }
}

/// Any mode can come. One that switches is a kind of rollback, and shares rollback's schedules.
fn draw_mode(dice: &mut Dice, variants: &mut Dice) -> Mode {
    let (switching, others): (Vec<Mode>, Vec<Mode>) =
        Mode::ALL.iter().partition(|mode| mode.plan().monitoring == Monitoring::Switches);
    let mode = *dice.choose(&others).unwrap();
    if mode.plan().monitoring != Monitoring::Notices {
        return mode;
    }
    let place = variants.below(switching.len() as u64 + 1) as usize;
    switching.get(place).copied().unwrap_or(mode)
}

#[test]
fn every_mode_is_in_the_quick_sample() {
    let commands: Vec<_> = super::QUICK_SAMPLE.map(|seed| Schedule::draw(seed).flags).collect();
    for mode in Mode::ALL {
        assert!(commands.iter().any(|flags| flags.contains(&format!("--mode {mode} "))), "{mode}");
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "vlab run --sim {}", self.flags)?;
        self.faults.iter().try_for_each(|fault| write!(f, " --fault '{fault}'"))
    }
}

impl Drawing {
    /// Up to 16 s, with every order of magnitude about as likely: some modes are done in a blink.
    fn millis(&mut self) -> u64 {
        let bits = 6 + self.dice.below(9);
        1 + self.dice.below(1 << bits)
    }

    fn sometimes(&mut self, word: &str, count: u64) -> String {
        if self.dice.one_in(2) {
            format!(" {word} {}", self.dice.below(count))
        } else {
            String::new()
        }
    }

    fn link(&mut self) -> String {
        let to_monitor = self.monitors > 0 && self.dice.one_in(3);
        let to = if to_monitor {
            self.sometimes("monitor", self.monitors)
        } else {
            self.sometimes("node", 3)
        };
        to + &self.sometimes("machine", self.machines)
    }

    fn fault(&mut self) -> String {
        let at = self.stretch * self.millis();
        let lasting = self.millis();
        let share = *self.dice.choose(&[2, 10, 30, 100]).unwrap();
        let node = self.dice.below(3);
        let machine = self.dice.below(self.machines);
        let what = match self.dice.below(18) {
            0 if self.is_stabilizing => return format!("at {at}ms corrupt {share}%"),
            1 => return format!("at {at}ms reset{}", self.link()),
            0 | 2 => format!("lose {share}%{}", self.sometimes("node", 3)),
            3 | 4 => {
                let by = 1 + self.dice.below(8000);
                format!("hold {share}% by {by}ms{}", self.sometimes("node", 3))
            }
            5 => format!("freeze node {node}"),
            6 => format!("cut{}", self.link()),
            7 => format!("stall{}", self.link()),
            8 => format!("blackhole{}", self.link()),
            9 => format!(
                "skew machine {machine} by {}",
                self.dice.choose(&["1h", "-1h", "30ms"]).unwrap()
            ),
            10 => format!("crash machine {machine}"),
            11 => format!("crash proxy {machine}"),
            12 => "crash detector".to_owned(),
            13 => format!("crash node {node}"),
            14 => format!("crash node {} empty", self.forgetful_node),
            15 | 16 if self.monitors > 0 => {
                format!("crash monitor {}", self.dice.below(self.monitors))
            }
            _ => format!("crash client {}", self.dice.below(self.clients)),
        };
        format!("at {at}ms {what} for {lasting}ms")
    }
}
