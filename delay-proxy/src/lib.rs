//! A TCP relay that adds delays.
