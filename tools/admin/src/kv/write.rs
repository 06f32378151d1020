//! `vlab kv put` and `delete`.

use std::io::{IsTerminal, Read};

use bytes::Bytes;
use serde_json::json;
use vlab_console::cluster::explain;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use voldemort_proto::frame::MAX_FRAME;
use voldemort_proto::{Error, Quorum, VectorClock, Versioned};

use super::notation::Origin;
use super::shell::Shell;

impl Shell {
    pub async fn put(&self, text: &str, value: Option<&str>) -> Outcome {
        let (key, value) = self.entry(text, value)?;
        let clock = self.store.put(key, value).await.map_err(explain)?;
        self.print_written(text, &clock)
    }

    pub async fn put_if_absent(
        &self,
        text: &str,
        value: Option<&str>,
        has_quorum: bool,
    ) -> Outcome {
        let (key, value) = self.entry(text, value)?;
        let n = self.store.replicas(&key).len();
        let quorum = self.store.quorum();
        // Any N - W + 1 replicas include one of those that took the last write.
        let sure = (n + 1).saturating_sub(quorum.writes()).max(quorum.reads());
        let reads = if has_quorum { quorum.reads() } else { sure };
        let all_that_are_up = Quorum::new(reads, quorum.writes()).preferring(n, 0);
        let store = self.store.with_quorum(all_that_are_up).map_err(explain)?;
        if store.get_versions(key.clone()).await.map_err(explain)?.is_empty() {
            // The master takes only one of several puts over the empty clock.
            match self.store.put_versioned(key, Versioned::new(value, VectorClock::new())).await {
                Err(error) if error.is_obsolete() && !error.may_have_landed() => {}
                written => return self.print_written(text, &written.map_err(explain)?),
            }
        }
        if self.json {
            output::json(&json!({"key": text, "written": false}))?;
        }
        Err(Failure::failed(format_args!("the key {text:?} is present, and is left as it is")))
    }

    fn entry(&self, key: &str, value: Option<&str>) -> Outcome<(Bytes, Bytes)> {
        let key = self.keys().read(key.as_bytes(), Origin::Argument)?;
        let value = match value {
            Some(value) => self.values().read(value.as_bytes(), Origin::Argument)?,
            None => self.values().read(&read_standard_input()?, Origin::Pipe)?,
        };
        Ok((key, value))
    }

    fn print_written(&self, key: &str, clock: &VectorClock) -> Outcome {
        if self.json {
            output::json(&json!({
                "key": key, "written": true, "clock": clock.entries(), "timestamp": clock.timestamp(),
            }))?;
        }
        Ok(Exit::Done)
    }

    pub async fn delete(&self, key: &str, has_quorum: bool) -> Outcome {
        let stored = self.keys().read(key.as_bytes(), Origin::Argument)?;
        let is_partial =
            has_quorum && self.store.quorum().writes() < self.store.replication_factor();
        let store = if is_partial { self.store.with_partial_deletes() } else { self.store.clone() };
        let deleted = store.delete(stored.clone()).await;
        let mut missed = Vec::new();
        if deleted.as_ref().map_or_else(Error::may_have_landed, |_| is_partial) {
            self.client.flush().await;
            missed = self.warn_of_missed_delete(&stored).await;
        }
        let deleted = deleted.inspect_err(note_unchanged).map_err(explain)?;
        if self.json {
            output::json(&json!({"key": key, "deleted": deleted, "missed": missed}))?;
        } else if !deleted {
            output::note(format_args!("the key {key:?} was absent"));
        }
        Ok(Exit::Done)
    }
}

fn note_unchanged(error: &Error) {
    if !error.failures().is_empty() && !error.may_have_landed() {
        output::note(
            "Nothing was deleted. Unless --quorum is given, a delete needs every replica, since \
             one that keeps the key can bring it back.",
        );
    }
}

fn read_standard_input() -> Outcome<Vec<u8>> {
    /// A value in hex takes two bytes for one.
    const LIMIT: usize = 2 * MAX_FRAME;
    let input = std::io::stdin();
    if input.is_terminal() {
        return Err(Failure::bad_input("give a VALUE, or pipe one in"));
    }
    let mut bytes = Vec::new();
    match input.take(LIMIT as u64 + 1).read_to_end(&mut bytes).or_bad_input()? {
        // More likely a forgotten argument than a wish to wipe the value.
        0 => Err(Failure::bad_input(
            "there is no VALUE and standard input is empty; an empty value is ''",
        )),
        1..=LIMIT => Ok(bytes),
        _ => Err(Failure::bad_input(format_args!(
            "the value is over the server's limit of {MAX_FRAME} bytes"
        ))),
    }
}
