//! Distributions, and the text forms of the model.

use delay_proxy::model::{Bandwidth, Delay, Event, parse_duration};
use proptest::prelude::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::support::ms;

const DRAWS: usize = 100_000;

/// In milliseconds.
fn draws(delay: &Delay, seed: u64, count: usize) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| delay.sample(&mut rng).as_secs_f64() * 1e3).collect()
}

fn share(draws: &[f64], counts: impl Fn(f64) -> bool) -> f64 {
    draws.iter().filter(|&&draw| counts(draw)).count() as f64 / draws.len() as f64
}

/// Probabilities, with the standard normal's quantiles and those of a gamma of shape 4 and scale 1
/// (half those of chi-squared with 8 degrees of freedom).
const TABLE: [(f64, f64, f64); 5] = [
    (0.01, -2.326348, 0.823249),
    (0.10, -1.281552, 1.744770),
    (0.50, 0.0, 3.672061),
    (0.90, 1.281552, 6.680783),
    (0.99, 2.326348, 10.045118),
];

#[test]
fn quantiles_match_the_definitions() {
    let sigma = 1.25f64.ln().sqrt();
    for text in [
        "uniform:10ms:30ms",
        "normal:50ms:5ms",
        "lognormal:20ms:10ms",
        "45ms+exponential:5ms",
        "gamma:20ms:10ms",
        "pareto:10ms:2.5",
    ] {
        let delay: Delay = text.parse().unwrap();
        let draws = draws(&delay, 1, DRAWS);
        for (p, normal, gamma) in TABLE {
            let quantile = match text.split(':').next().unwrap() {
                "uniform" => 10.0 + 20.0 * p,
                "normal" => 50.0 + 5.0 * normal,
                "lognormal" => 20.0 * (sigma * normal - sigma * sigma / 2.0).exp(),
                "45ms+exponential" => 45.0 - 5.0 * (1.0 - p).ln(),
                "gamma" => 5.0 * gamma,
                _ => 10.0 * (1.0 - p).powf(-1.0 / 2.5),
            };
            let below = share(&draws, |draw| draw <= quantile);
            let four_sigma = 4.0 * (p * (1.0 - p) / DRAWS as f64).sqrt();
            assert!((below - p).abs() < four_sigma, "{text}: {below} below its {p} quantile");
        }
        let mean = draws.iter().sum::<f64>() / DRAWS as f64;
        assert!((mean / (delay.mean().as_secs_f64() * 1e3) - 1.0).abs() < 0.01, "{text}: {mean}");
    }
}

#[test]
fn draws_stay_between_zero_and_an_hour() {
    // Such a normal is refused as new input, but an old result may hold one.
    let stored = serde_json::from_value("normal:1ms:1ms".into()).unwrap();
    let at_zero = share(&draws(&stored, 1, DRAWS), |draw| draw == 0.0);
    assert!((at_zero - 0.1587).abs() < 0.005, "{at_zero}");
    let wild = draws(&"pareto:1s:0.001".parse().unwrap(), 1, 1000);
    assert_eq!(wild.into_iter().reduce(f64::max), Some(3.6e6));
}

#[test]
fn a_normal_is_refused_once_its_mean_is_off_by_a_hundredth() {
    for text in ["normal:100ms:57ms", "50ms+normal:0ms:10ms", "normal:0ms:0ms"] {
        text.parse::<Delay>().unwrap();
    }
    for text in ["normal:100ms:59ms", "normal:0ms:1ms", "normal:1h:10m", "1% normal:1s:1s else 0"] {
        text.parse::<Delay>().unwrap_err();
    }
    let error = "normal:10ms:20ms".parse::<Delay>().unwrap_err().to_string();
    assert!(error.contains("14.0ms") && error.contains("lognormal:10ms:20ms or gamma"), "{error}");
}

#[test]
fn a_mixture_draws_from_each_part_by_its_share() {
    let delay: Delay = " 20 % 1ms ELSE 25% 10ms+uniform:0ms:2ms else 100ms".parse().unwrap();
    assert_eq!(delay.to_string(), "20% 1ms else 25% 10ms+uniform:0ms:2ms else 100ms");
    let drawn = draws(&delay, 1, DRAWS);
    for (range, expected) in [(1.0..=1.0, 0.2), (10.0..=12.0, 0.2), (100.0..=100.0, 0.6)] {
        assert!((share(&drawn, |draw| range.contains(&draw)) - expected).abs() < 0.01);
    }
    assert_eq!(delay.mean().as_micros(), 62_400);
}

#[test]
fn the_header_of_pandas_is_never_a_delay() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, content: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        format!("file:{}/{name}", folder.path().display()).parse::<Delay>()
    };
    for name in ["series.csv", "series.TSV"] {
        let error = read(name, "0\n20.1\n22.3\n21.0\n").unwrap_err().to_string();
        assert!(error.contains("header=False"), "{error}");
    }
    assert_eq!(read("zero.csv", "0.0\n20\n").unwrap().mean(), ms(10));
    assert_eq!(read("list.txt", "0\n20\n").unwrap().mean(), ms(10));
}

#[test]
fn a_seed_repeats_its_draws() {
    let delay = "gamma:20ms:10ms".parse().unwrap();
    assert_eq!(draws(&delay, 7, 100), draws(&delay, 7, 100));
    assert_ne!(draws(&delay, 7, 100), draws(&delay, 8, 100));
}

#[test]
fn a_file_is_drawn_from_and_stored_as_its_samples() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!("file:{}", file.path().display());
    std::fs::write(&file, "# measured\n0.25\r\n\n2ms\n2000us # again\n1s\n").unwrap();
    let delay: Delay = text.parse().unwrap();
    let drawn = draws(&delay, 1, DRAWS);
    for (value, expected) in [(0.25, 0.25), (2.0, 0.5), (1000.0, 0.25)] {
        assert!((share(&drawn, |draw| draw == value) - expected).abs() < 0.01);
    }
    assert_eq!(serde_json::to_value(&delay).unwrap(), "samples:0.25ms:2ms:2ms:1s");
    assert!(serde_json::from_value::<Delay>(text.as_str().into()).is_err());

    for (content, why) in
        [("1\n-2\n", "line 2: `-2` is negative"), ("nan", "line 1"), ("#\n", "no delays")]
    {
        std::fs::write(&file, content).unwrap();
        let error = text.parse::<Delay>().unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

/// The samples in a file, as they are stored, or why it is refused.
fn samples_in(content: impl AsRef<[u8]>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    match format!("file:{}", file.path().display()).parse::<Delay>() {
        Ok(delay) => serde_json::to_value(delay).unwrap().as_str().unwrap().to_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn the_output_of_ping_gives_the_times_of_its_replies() {
    let linux = "PING far (192.0.2.7) 56(84) bytes of data.\n\
        64 bytes from 192.0.2.7: icmp_seq=1 ttl=57 time=20.5 ms\n\
        64 bytes from 192.0.2.7: icmp_seq=1 ttl=57 time=99.0 ms (DUP!)\n\
        From 192.0.2.1 icmp_seq=2 Destination Host Unreachable\n\
        [1700000000.123456] 64 bytes from 192.0.2.7: icmp_seq=3 ttl=57 time=22 ms\n\n\
        --- far ping statistics ---\n\
        3 packets transmitted, 2 received, 33% packet loss, time 2003ms\n\
        rtt min/avg/max/mdev = 20.500/21.250/22.000/0.750 ms\n";
    assert_eq!(samples_in(linux), "samples:20.5ms:22ms");

    let windows = "\u{feff}\r\nPinging 192.0.2.7 with 32 bytes of data:\r\n\
        Reply from 192.0.2.7: bytes=32 time=14ms TTL=57\r\nRequest timed out.\r\n\
        Reply from 192.0.2.7: bytes=32 time=16ms TTL=57\r\n\
        Minimum = 14ms, Maximum = 16ms, Average = 15ms\r\n";
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(samples_in(utf16), "samples:14ms:16ms");

    let german = b"Ping wird ausgef\x81hrt\nAntwort von 192.0.2.7: Bytes=32 Zeit=1,5 ms TTL=57\n";
    assert_eq!(samples_in(german), "samples:1.5ms");
    assert_eq!(samples_in("seq=1 time=10.0 ms\rseq=2 time=90.0 ms\r"), "samples:10ms:90ms");
    assert_eq!(samples_in("# measured\r1\r2"), "samples:1ms:2ms");
    assert!(samples_in("Reply: time=2ms\nReply: time<1ms\n").contains("line 2: ping gives only"));
}

#[test]
fn a_line_of_several_times_is_refused() {
    for line in ["20ms 22ms 21ms", "1s 22ms", "20 22ms", "20\t22", "20ms,22ms", "1,5", "20ms22ms"] {
        let error = samples_in(format!("5ms\n{line}\n"));
        assert!(error.contains("line 2") && error.contains("one time a line"), "{error}");
    }
}

#[test]
fn the_terms_of_a_duration_add_up_only_if_their_units_fall() {
    for (text, millis) in [("1m 30s", 90_000), ("1s500ms", 1500), (" 10 s ", 10_000), ("0", 0)] {
        assert_eq!(parse_duration(text), Ok(ms(millis)));
    }
    for text in ["10s 10s", "30s 1m", "1 0s", "1sec 2s"] {
        assert!(parse_duration(text).unwrap_err().to_string().contains("several"), "{text}");
    }
}

#[test]
fn bad_text_is_explained() {
    let delay = |text: &str| text.parse::<Delay>().unwrap_err().to_string();
    let event = |text: &str| text.parse::<Event>().unwrap_err().to_string();
    let bandwidth = |text: &str| text.parse::<Bandwidth>().unwrap_err().to_string();
    for (error, why) in [
        (delay("-5ms"), "`-5ms` is negative"),
        (delay("normal:5ms:-1ms"), "`-1ms` is negative"),
        (delay("50"), "a number and a unit"),
        (delay("100ms 10ms"), "uniform:90ms:110ms"),
        (delay("1s 100ms"), "uniform:900ms:1.1s"),
        (delay("delay 100ms 10ms 25% distribution normal"), "normal:100ms:10ms"),
        (delay("100 ms 10 ms"), "several times"),
        (delay("100 10ms"), "several times"),
        (delay("100ms10ms"), "several durations"),
        (delay("1s 5ms+exponential:5ms"), "several times"),
        (delay("samples:20ms 22ms"), "several times"),
        (delay("2h"), "longest delay"),
        (delay("uniform:2ms:1ms"), "minimum is above"),
        (delay("gamma:0ms:1ms"), "above zero"),
        (delay("pareto:1ms:0"), "shape"),
        (delay("normal:5ms"), "normal:MEAN:SD"),
        (delay("101% 1ms else 2ms"), "from 0 to 100"),
        (delay("50% 1ms"), "needs `else`"),
        (delay("1ms else 2ms"), "lacks its share"),
        (delay(&("1% 1ms else ".repeat(16) + "2ms")), "at most 16 parts"),
        (bandwidth("10Mb"), "10Mbit"),
        (bandwidth("0kB"), "between"),
        (event("30s"), "nothing to change"),
        (event("30s snip"), "`snip`"),
        (event("30s cut node"), "`node` needs a value"),
        (event("30s cut node 1 node 2"), "two events"),
        (event("30s reset for 1s"), "takes no time"),
    ] {
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn events_and_bandwidths_read_as_they_are_said() {
    let event: Event = "at 30 s cut node 2 for 10 s".parse().unwrap();
    assert_eq!(
        (event.at, event.link.as_deref(), event.lasting),
        (ms(30_000), Some("2"), Some(ms(10_000)))
    );
    assert_eq!(event.to_string(), "at 30s cut node 2 for 10s");
    for (text, bytes) in [("10Mbit", 1_250_000), ("1.5MB/s", 1_500_000), ("2KiB", 2048)] {
        assert_eq!(text.parse::<Bandwidth>().unwrap().bytes_per_second(), Some(bytes));
    }
}

proptest! {
    #[test]
    fn an_event_survives_text_and_json(
        delay in "(12\\.5% (@|exponential:@) else ){0,2}((@\\+)?(uniform:0ms:@|normal:@:1ns|lognormal:@:@|gamma:@:@|exponential:@|pareto:@:1\\.5|samples:@:@)|@)",
        nanos in 2..1_800_000_000_000u64,
        rate in 1..1_000_000_000u64,
    ) {
        let delay = delay.replace('@', &format!("{nanos}ns"));
        let event: Event = format!("{nanos}ns stall up {delay} bandwidth {rate}B for 1m").parse()?;
        prop_assert_eq!(&event.to_string().parse::<Event>()?, &event);
        prop_assert_eq!(serde_json::from_value::<Event>(serde_json::to_value(&event)?)?, event);
    }

    #[test]
    fn odd_text_never_panics(text in "(pareto:|gamma:|lognormal:|samples:|1s )?([0-9]{1,22}|[-+:. e]|ms|ns|y|inf|é){0,6}") {
        let _ = (text.parse::<Event>(), text.parse::<Bandwidth>());
        if let Ok(delay) = text.parse::<Delay>() {
            prop_assert!(draws(&delay, 1, 3).iter().all(|&draw| draw <= 3.6e6));
        }
    }
}
