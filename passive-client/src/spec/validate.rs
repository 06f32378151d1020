//! Settings that no run can have.

use std::time::Duration;

use super::{Engine, MonitorView, Predicate, RunSpec};

/// A setting that no run can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} {problem}")]
#[non_exhaustive]
pub struct InvalidSetting {
    /// The name of the field of [`RunSpec`].
    pub setting: &'static str,
    /// What is wrong with it, as the rest of a sentence.
    pub problem: String,
}

impl RunSpec {
    /// Refuses settings that no run can have, on a store with `replicas` copies of each key.
    pub fn validate(&self, replicas: usize) -> Result<(), InvalidSetting> {
        let refuse = |setting, problem| Err(InvalidSetting { setting, problem });
        let counts = [
            ("clients", self.clients as usize),
            ("machines", self.machines as usize),
            ("monitors", self.monitors as usize),
            ("in_flight", self.in_flight),
        ];
        for (setting, count) in counts {
            if !(1..=Self::MAX_ROLES as usize).contains(&count) {
                return refuse(setting, format!("is {count}; it must be 1 to {}", Self::MAX_ROLES));
            }
        }
        let intervals = [
            ("far_rtt", self.far_rtt),
            ("near_rtt", self.near_rtt),
            ("timeout", self.timeout),
            ("skew_bound", self.skew_bound),
            ("heartbeat", self.heartbeat),
        ];
        if let Some((setting, _)) = intervals.iter().find(|(_, time)| *time > Self::MAX_INTERVAL) {
            return refuse(setting, "must be at most 1h".to_owned());
        }
        if self.heartbeat < Duration::from_millis(20) {
            return refuse("heartbeat", "must be at least 20ms".to_owned());
        }
        if self.machines > self.clients {
            let problem = format!("is {}, with only {} clients", self.machines, self.clients);
            return refuse("machines", problem);
        }
        for (setting, is_set) in [("audit", self.audit), ("trace", self.trace)] {
            if is_set && self.changes_graph {
                return refuse(setting, "needs a graph that does not change".to_owned());
            }
        }
        if self.observe.is_some() && self.plan().engine == Engine::Fast {
            let problem = format!(
                "fast cannot run {}, which never falls silent: fast makes many moves for one \
                 write, so it cannot tell when the states were legitimate",
                self.program
            );
            return refuse("mode", problem);
        }
        if self.lock_uncolored && (self.program != "color-once" || self.script.is_some()) {
            return refuse(
                "lock_uncolored",
                "needs color-once, whose colours are final".to_owned(),
            );
        }
        if self.monitor_view == MonitorView::Replicas && (self.clock_test || !self.markers) {
            let problem = "replicas judges the markers, so it needs them and excludes --clock-test";
            return refuse("monitor_view", problem.to_owned());
        }
        if self.predicates.len() > Predicate::MAX_PER_RUN {
            return refuse("predicates", format!("may list at most {}", Predicate::MAX_PER_RUN));
        }
        // A script's answer may depend on the node's edges.
        if !self.predicates.is_empty() && self.script.is_some() && self.changes_graph {
            return refuse(
                "predicates",
                "with a script needs a graph that does not change".to_owned(),
            );
        }
        let (reads, writes) = self.quorum_for(replicas);
        if ![reads, writes].iter().all(|count| (1..=replicas).contains(count)) {
            let problem = format!(
                "is {reads},{writes}; each must be 1 to {replicas}, the store's replica count"
            );
            return refuse("quorum", problem);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Mode;

    #[test]
    fn a_refusal_names_the_field() {
        let spec = RunSpec { in_flight: 0, ..RunSpec::default() };
        let message = spec.validate(3).unwrap_err().to_string();
        assert_eq!(message, "in_flight is 0; it must be 1 to 4096");
    }

    #[test]
    fn every_mode_has_one_row() {
        for name in Mode::NAMES {
            assert_eq!(Mode::ALL.iter().filter(|mode| mode.to_string() == *name).count(), 1);
        }
    }
}
