//! The ids that runs get.
//!
//! An id is part of every key, and so decides which server comes first for each. That can change a
//! time by half, so the runs of one seed must agree in it. Yet runs that share a store need
//! different keys. Both hold if their ids differ but have the same hash: Voldemort hashes a key
//! from left to right, so keys that go on alike from there end with the same hash too.

use std::collections::HashMap;

use voldemort_proto::Ring;

/// Each step of the hash multiplies by 0x0100_0193, and this factor undoes that.
const INVERSE_PRIME: u32 = 0x359c_449b;
const LETTERS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";

pub fn simulated(seed: u64) -> String {
    format!("sim-{seed}")
}

/// The date and enough randomness that no two runs meet, with the keys of [`simulated`] in effect.
pub fn real(seed: u64) -> String {
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
    let date = &now.to_string().replace('-', "")[..8];
    let unique = voldemort_proto::env::Env::real().unique() as u32;
    placed_like(&simulated(seed), &format!("{date}-{unique:08x}-"))
}

/// `start` and a few more letters, which give it the hash of `model`. The search goes forwards over
/// three letters and backwards over the rest until the two meet, in about 130,000 steps.
fn placed_like(model: &str, start: &str) -> String {
    let ids = (0..1 << 15).map(|number| start.to_owned() + &spell(number, 3));
    let by_hash: HashMap<u32, String> = ids.map(|id| (hash(&id), id)).collect();
    let wanted = hash(model);
    let meeting = (0..).find_map(|number| {
        let end = spell(number, 5);
        let before_end = end.bytes().rfold(wanted, undo_step);
        by_hash.get(&before_end).map(|id| id.clone() + &end)
    });
    meeting.expect("the search has no end")
}

fn hash(id: &str) -> u32 {
    Ring::hash(format!("vlab/{id}").as_bytes()).cast_unsigned()
}

fn undo_step(hash: u32, byte: u8) -> u32 {
    hash.wrapping_mul(INVERSE_PRIME) ^ u32::from(byte)
}

fn spell(number: usize, length: usize) -> String {
    (0..length).map(|place| char::from(LETTERS[number >> (5 * place) & 31])).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4))]
        #[test]
        fn ids_differ_but_place_every_key_alike(seed: u64, node: u32) {
            let ids = [real(seed), real(seed), simulated(seed)];
            prop_assert_ne!(&ids[0], &ids[1]);
            let hashes = ids.map(|id| Ring::hash(format!("vlab/{id}/node/{node}").as_bytes()));
            prop_assert_eq!(hashes, [hashes[2]; 3]);
        }
    }
}
