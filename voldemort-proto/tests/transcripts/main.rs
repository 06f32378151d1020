//! The stand-in and the native codec, held to what real Voldemort and its Java client sent.

mod faults;
mod native;
mod recording;
mod replay;
