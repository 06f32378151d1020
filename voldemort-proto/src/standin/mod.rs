//! A small in-memory server.
