//! The native protocols, vp0 to vp3.
