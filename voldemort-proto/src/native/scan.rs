//! Finding where a message ends, as its bytes go by.

use smallvec::{SmallVec, smallvec};

use super::request::takes_transforms;
use super::wire::count;
use super::{Malformed, Operation, Version};

/// One piece of a message: a few leading bytes that say what follows.
#[derive(Clone, Copy, Debug)]
enum Piece {
    Opcode(Version),
    Byte,
    ShortBlob,
    Blob,
    /// A count, then these pieces that many times.
    List(Layout),
    /// These pieces so many more times: the rest of a list.
    Again(Layout, usize),
    /// A flag, then these pieces if it is set.
    Optional(Layout),
    /// An error code, then its message; or 0, then these pieces.
    Status(Layout),
}

type Layout = &'static [Piece];

use Piece::{Again, Blob, Byte, List, Opcode, Optional, ShortBlob, Status};

impl Piece {
    fn leading_bytes(self) -> usize {
        match self {
            Again(..) => 0,
            Opcode(_) | Byte | Optional(_) => 1,
            ShortBlob | Status(_) => 2,
            Blob | List(_) => 4,
        }
    }
}

/// Follows one message through any number of chunks, and keeps none of its bytes.
///
/// ```
/// use voldemort_proto::native::{Scanner, Version};
///
/// let mut scanner = Scanner::request(Version::Vp0);
/// assert_eq!(scanner.feed(b"\x01\0\x04test\0\0"), Ok(None));
/// assert_eq!(scanner.feed(b"\0\x01a and what follows"), Ok(Some(3)));
/// ```
#[derive(Clone, Debug)]
pub struct Scanner {
    operation: Option<Operation>,
    /// The pieces to come, the next one last.
    to_come: SmallVec<[Piece; 6]>,
    /// The leading bytes of the next piece so far, and how many those are.
    lead: (u32, usize),
    skipping: usize,
}

impl Scanner {
    /// A scanner at the start of a request.
    pub fn request(version: Version) -> Self {
        Self::starting_with(Opcode(version), None)
    }

    /// A scanner at the start of the reply to `operation`.
    pub fn reply(operation: Operation) -> Self {
        let body: Layout = match operation {
            Operation::Get | Operation::GetVersion => &[List(&[Blob])],
            Operation::GetAll => &[List(&[Blob, List(&[Blob])])],
            Operation::Put => &[],
            Operation::Delete => &[Byte],
        };
        Self::starting_with(Status(body), Some(operation))
    }

    fn starting_with(piece: Piece, operation: Option<Operation>) -> Self {
        Self { operation, to_come: smallvec![piece], lead: (0, 0), skipping: 0 }
    }

    /// The message's operation; for a request, known from its first byte on.
    pub fn operation(&self) -> Option<Operation> {
        self.operation
    }

    /// How many more bytes the message has promised so far.
    pub fn promised(&self) -> usize {
        self.skipping
    }

    /// Takes the next bytes. `Some(n)` says that the message ends after `n` bytes of `chunk`.
    pub fn feed(&mut self, chunk: &[u8]) -> Result<Option<usize>, Malformed> {
        let mut used = 0;
        loop {
            let skipped = self.skipping.min(chunk.len() - used);
            self.skipping -= skipped;
            used += skipped;
            if self.skipping > 0 {
                return Ok(None);
            }
            let Some(&piece) = self.to_come.last() else { return Ok(Some(used)) };
            while self.lead.1 < piece.leading_bytes() {
                let Some(&byte) = chunk.get(used) else { return Ok(None) };
                self.lead = (self.lead.0 << 8 | u32::from(byte), self.lead.1 + 1);
                used += 1;
            }
            self.to_come.pop();
            let (lead, _) = std::mem::take(&mut self.lead);
            self.enter(piece, lead)?;
        }
    }

    fn enter(&mut self, piece: Piece, lead: u32) -> Result<(), Malformed> {
        match piece {
            Opcode(version) => self.expect_request(version, lead as u8)?,
            Byte => {}
            ShortBlob | Blob => self.skipping = count(lead.to_be_bytes())?,
            List(item) => self.repeat(item, count(lead.to_be_bytes())?),
            Again(item, rounds) => self.repeat(item, rounds),
            Optional(body) => self.expect(if lead == 0 { &[] } else { body }),
            Status(body) => self.expect(if lead == 0 { body } else { &[ShortBlob] }),
        }
        Ok(())
    }

    fn expect_request(&mut self, version: Version, opcode: u8) -> Result<(), Malformed> {
        let operation = Operation::from_opcode(opcode).ok_or(Malformed::Opcode(opcode))?;
        self.operation = Some(operation);
        let (body, transforms): (Layout, Layout) = match operation {
            Operation::Get | Operation::GetVersion => (&[Blob], &[Blob]),
            Operation::GetAll => (&[List(&[Blob])], &[List(&[Blob, Blob])]),
            Operation::Put => (&[Blob, Blob], &[Blob]),
            Operation::Delete => (&[Blob, ShortBlob], &[]),
        };
        if takes_transforms(version, operation) {
            self.expect(&[Optional(transforms)]);
        }
        self.expect(body);
        self.expect(match version {
            Version::Vp0 => &[ShortBlob],
            Version::Vp1 => &[ShortBlob, Byte],
            Version::Vp2 | Version::Vp3 => &[ShortBlob, Byte, Byte],
        });
        Ok(())
    }

    /// Expects `item` once now, and the rest of its `rounds` afterwards.
    fn repeat(&mut self, item: Layout, rounds: usize) {
        if rounds > 1 {
            self.to_come.push(Again(item, rounds - 1));
        }
        if rounds > 0 {
            self.expect(item);
        }
    }

    /// Puts `pieces` ahead of all that is expected already.
    fn expect(&mut self, pieces: &[Piece]) {
        self.to_come.extend(pieces.iter().rev().copied());
    }
}
