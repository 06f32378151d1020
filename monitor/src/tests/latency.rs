use std::time::Duration;

use crate::Latency;
use proptest::collection::vec;
use proptest::prelude::*;

proptest! {
    #[test]
    fn merged_quantiles_are_close_to_exact(parts in vec(vec(0..10_000_000u64, 1..100), 1..4)) {
        let mut merged = Latency::default();
        for part in &parts {
            let mut latency = Latency::default();
            part.iter().for_each(|&micros| latency.record(Duration::from_micros(micros)));
            let text = serde_json::to_string(&latency).unwrap();
            merged.merge(&serde_json::from_str(&text).unwrap());
        }
        let mut all = parts.concat();
        all.sort_unstable();
        prop_assert_eq!(merged.count(), all.len() as u64);
        for (share, found) in [(0.5, merged.quantile(0.5)), (0.99, merged.quantile(0.99)), (1.0, merged.quantile(1.0))] {
            let exact = all[(share * all.len() as f64).ceil() as usize - 1];
            let found = found.unwrap().as_micros() as u64;
            prop_assert!((exact..=exact + exact / 64).contains(&found), "{found} for {exact}");
        }
    }
}

#[test]
fn no_samples_give_no_figure() {
    assert_eq!(Latency::default().quantile(0.99), None);
    assert_eq!(serde_json::from_str::<Latency>("[[5,0]]").unwrap().quantile(0.5), None);
}
