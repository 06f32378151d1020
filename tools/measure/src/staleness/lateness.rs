//! Whether the proxy kept its delays well enough for a row to count.

use delay_proxy::Proxy;
use vlab_console::exit::{Failure, Outcome};

/// How late a message may be on average: so many milliseconds, and this share of its delay.
const ALLOWED_MS: f64 = 0.5;
const ALLOWED_SHARE: f64 = 0.1;

/// Sums over all that the proxy has relayed.
#[derive(Default)]
pub struct Lateness {
    messages: f64,
    asked_ms: f64,
    late_ms: f64,
}

impl Lateness {
    /// Virtual time has no proxy, and is never late.
    pub fn of(proxy: Option<&Proxy>) -> Outcome<Self> {
        let links = proxy.map(Proxy::stats).transpose()?.unwrap_or_default().links;
        let mut sums = Self::default();
        for direction in links.iter().flat_map(|link| [&link.up, &link.down]) {
            let messages = direction.chunks as f64;
            sums.messages += messages;
            sums.asked_ms += messages * direction.asked_ms.mean;
            sums.late_ms += messages * direction.late_ms.mean;
        }
        Ok(sums)
    }

    /// Lateness blurs near and far, and so makes stale reads look fresh.
    pub fn check_since(&self, before: &Self) -> Outcome<()> {
        let messages = (self.messages - before.messages).max(1.0);
        let asked = (self.asked_ms - before.asked_ms) / messages;
        let late = (self.late_ms - before.late_ms) / messages;
        if late <= ALLOWED_MS + ALLOWED_SHARE * asked {
            return Ok(());
        }
        Err(Failure::failed(format_args!(
            "this host was too busy to keep the delays: on {asked:.1} ms each way, messages were \
             {late:.1} ms late on average, so the row is left out. Lower --rate, or free a core"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_judged_by_its_own_messages() {
        let before = Lateness { messages: 1000.0, asked_ms: 20_000.0, late_ms: 0.0 };
        let after = |late_ms| Lateness { messages: 1010.0, asked_ms: 20_200.0, late_ms };
        assert!(after(24.0).check_since(&before).is_ok());
        let refusal = after(26.0).check_since(&before).unwrap_err().error.to_string();
        assert!(refusal.contains("2.6 ms late"), "{refusal}");
    }
}
