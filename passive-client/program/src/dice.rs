//! Seeded randomness.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A stream of random choices that derives from the run's seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Dice {
    stream: Xoshiro256PlusPlus,
    /// Under [`Falls`], it dictates the throws.
    fall: Option<Box<Fall>>,
}

impl Dice {
    /// The stream for one purpose and one node or client. Different streams are independent.
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let mut hash = Fingerprint::default();
        hash.add(&seed.to_le_bytes());
        hash.add(purpose.as_bytes());
        hash.add(&index.to_le_bytes());
        Self { stream: Xoshiro256PlusPlus::seed_from_u64(hash.0), fall: None }
    }

    /// A number from 0 to `bound` less one; 0 if `bound` is 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        let faces = bound.max(1);
        let dictated =
            self.fall.as_mut().and_then(|fall| fall.throw(faces, |_| 1.0 / faces as f64));
        dictated.unwrap_or_else(|| self.stream.random_range(0..faces))
    }

    /// True one time in `times`.
    pub fn one_in(&mut self, times: u64) -> bool {
        self.below(times) == 0
    }

    /// True with the given probability, from 0 to 1.
    pub fn chance(&mut self, probability: f64) -> bool {
        if let Some(fall) = &mut self.fall
            && probability > 0.0
            && probability < 1.0
            && let Some(face) =
                fall.throw(2, |face| [probability, 1.0 - probability][face as usize])
        {
            return face == 0;
        }
        self.stream.random::<f64>() < probability
    }

    /// One of `items`, each as likely as the others.
    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }
}

/// After this many throws in one call the dice fall at random, so that a loop which throws until
/// it likes the face still ends.
const MOST_THROWS: usize = 64;

/// One way for the dice to fall in a call.
#[derive(Clone, Debug, Default, PartialEq)]
struct Fall {
    /// The face of each throw, and how many faces it has.
    throws: Vec<(u64, u64)>,
    thrown: usize,
    probability: f64,
    /// Whether some call went past [`MOST_THROWS`].
    was_cut: bool,
}

impl Fall {
    fn throw(&mut self, faces: u64, chance_of: impl Fn(u64) -> f64) -> Option<u64> {
        if self.thrown == MOST_THROWS {
            self.was_cut = true;
            return None;
        }
        if self.thrown == self.throws.len() {
            self.throws.push((0, faces));
        }
        let (face, _) = self.throws[self.thrown];
        self.thrown += 1;
        self.probability *= chance_of(face);
        Some(face)
    }

    /// Turns the last throw that has a face left, like a digit of a counter.
    fn advance(&mut self) -> bool {
        while let Some((face, faces)) = self.throws.pop() {
            if face + 1 < faces {
                self.throws.push((face + 1, faces));
                return true;
            }
        }
        false
    }
}

/// Every way in which the dice can fall in one call of a rule, one after another.
pub(crate) struct Falls {
    dice: Dice,
    calls_left: usize,
    has_more: bool,
}

impl Falls {
    /// It gives up after `most_calls`.
    pub fn new(most_calls: usize) -> Self {
        let dice = Dice { fall: Some(Box::default()), ..Dice::new(0, "falls", 0) };
        Self { dice, calls_left: most_calls, has_more: true }
    }

    /// What `call` gives on the next fall, and that fall's probability. It must be the same call
    /// each time.
    pub fn next<T>(&mut self, call: impl FnOnce(&mut Dice) -> T) -> Option<(T, f64)> {
        if !self.has_more || self.calls_left == 0 {
            return None;
        }
        self.calls_left -= 1;
        let fall = self.dice.fall.as_mut()?;
        (fall.thrown, fall.probability) = (0, 1.0);
        let result = call(&mut self.dice);
        let fall = self.dice.fall.as_mut()?;
        self.has_more = fall.advance();
        Some((result, fall.probability))
    }

    /// Whether no fall was left out.
    pub fn were_all(&self) -> bool {
        !self.has_more && self.dice.fall.as_ref().is_some_and(|fall| !fall.was_cut)
    }
}

/// 64-bit FNV-1a. Stored records depend on it, which rules out the standard library's hasher.
pub struct Fingerprint(pub u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Fingerprint {
    /// Adds one field. Its length goes in too, so that fields cannot run together.
    pub fn add(&mut self, field: &[u8]) {
        for &byte in field.iter().chain(&(field.len() as u32).to_le_bytes()) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
}
