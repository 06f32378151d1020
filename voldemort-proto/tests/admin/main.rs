//! The admin client, against the stand-in, broken peers and real Voldemort.

mod conformance;
mod failures;
