//! What a reader must know of a figure. Caveats travel with it into every table and chart.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Caveats: u32 {
        const SIMULATED = 1;
        const STANDIN = 1 << 1;
        const VOLDEMORT = 1 << 2;
        const ADAPTIVE = 1 << 3;
        const FEW_SEEDS = 1 << 4;
        const BOUND = 1 << 5;
        const PARTIAL = 1 << 6;
        const WARNED = 1 << 7;
        const WHOLE_RUN = 1 << 8;
        const UNKNOWN_FILE = 1 << 9;
        const UNSTABLE = 1 << 10;
        const UNKNOWN_STABILITY = 1 << 11;
        const FIRST_CONVERGENCE = 1 << 12;
        const WITH_FAULTS = 1 << 13;
        const LOOSE_BOUND = 1 << 14;
        const UNCHECKED = 1 << 15;
        const DISTORTED = 1 << 16;
        const DISTORTED_LEFT_OUT = 1 << 17;
    }
}

const BACKENDS: [(Caveats, &str); 3] = [
    (Caveats::SIMULATED, "simulated in virtual time"),
    (Caveats::STANDIN, "measured in real time on the stand-in"),
    (Caveats::VOLDEMORT, "measured in real time on Voldemort"),
];

/// The mark that follows a figure, if any, and what it means.
const MEANINGS: &[(Caveats, &str, &str)] = &[
    (
        Caveats::UNKNOWN_FILE,
        "",
        "An older result names a delay or part file by its path alone, and would not show an edit.",
    ),
    (
        Caveats::ADAPTIVE,
        "",
        "The count of seeds was adaptive, which makes intervals somewhat too narrow.",
    ),
    (Caveats::FEW_SEEDS, "", "Fewer than three seeds give no interval, and single runs mislead."),
    (
        Caveats::FIRST_CONVERGENCE,
        "",
        "With faults, convergence is the first stable state, where the result records it.",
    ),
    (
        Caveats::WITH_FAULTS,
        "",
        "With faults, counts include the recoveries and the waits for them.",
    ),
    (
        Caveats::BOUND,
        "",
        "> and < are bounds, which count a run that timed out up to its last change.",
    ),
    (
        Caveats::LOOSE_BOUND,
        "?",
        "An older result gives only its time limit, and may have been stable sooner.",
    ),
    (
        Caveats::PARTIAL,
        "*",
        "Leaves out runs that did not converge, were distorted, were not measured or have no partner, which may flatter.",
    ),
    (
        Caveats::UNCHECKED,
        "°",
        "The script has no check, so nothing shows that the answer is right.",
    ),
    (
        Caveats::DISTORTED,
        "!",
        "Includes a distorted run, whose delays were far from those asked for.",
    ),
    (
        Caveats::DISTORTED_LEFT_OUT,
        "",
        "A distorted run had delays far from those asked for, and enters no mean. Resuming the study makes it again.",
    ),
    (Caveats::WARNED, "†", "Some run gave a warning."),
    (
        Caveats::WHOLE_RUN,
        "‡",
        "Counted over the whole run, since some result has no count at convergence.",
    ),
    (
        Caveats::UNSTABLE,
        "§",
        "A fault struck before the system was stable, so convergence and recovery overlap.",
    ),
    (
        Caveats::UNKNOWN_STABILITY,
        "¶",
        "Some result does not say whether the system was stable when the fault struck.",
    ),
];

impl Caveats {
    pub const BACKEND: Self = Self::SIMULATED.union(Self::STANDIN).union(Self::VOLDEMORT);

    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::empty() }
    }

    fn meanings(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let present = MEANINGS.iter().copied().filter(move |(caveat, ..)| self.contains(*caveat));
        present.map(|(_, mark, meaning)| (mark, meaning))
    }

    pub fn marks(self) -> String {
        self.meanings().map(|(mark, _)| mark).collect()
    }

    /// A sentence that says where the runs were made.
    pub fn origin(self) -> String {
        let present = BACKENDS.iter().filter(|(backend, _)| self.contains(*backend));
        match &present.map(|(_, words)| *words).collect::<Vec<_>>()[..] {
            [only] => format!("{}{}.", only[..1].to_uppercase(), &only[1..]),
            several => format!("Partly {}.", several.join(", and partly ")),
        }
    }

    /// A sentence for each caveat besides the origin, after its mark.
    pub fn notes(self) -> Vec<String> {
        self.meanings().map(|(mark, meaning)| format!("{mark} {meaning}").trim().into()).collect()
    }

    /// The headings of [`columns`](Self::columns).
    pub const COLUMNS: [&str; 3] = ["Simulated", "Warned", "Caveats"];

    /// For a spreadsheet, whose figures carry no marks.
    pub fn columns(self) -> [String; 3] {
        let simulated = match self & Self::BACKEND {
            Self::SIMULATED => "true",
            _ if self.contains(Self::SIMULATED) => "partly",
            _ => "false",
        };
        let others = (self - Self::BACKEND - Self::WARNED).iter_names();
        let others: Vec<_> = others.map(|(name, _)| name.to_lowercase()).collect();
        [simulated.to_owned(), self.contains(Self::WARNED).to_string(), others.join(" ")]
    }
}
